"""Answers to the models of a stock traded at a random price, by dynamic programming on a fine grid of prices.

The stock needs no interpolation. Either the controls keep it on a lattice, or the value is concave and piecewise
linear with its kinks on a lattice, so that some best policy stays on it.
"""

from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
from common import MODELS, Array, autoregression, report_refined

Profit = Callable[[int, Array, int], Array]
FORBIDDEN = -1e30


def trade(p: SimpleNamespace, fineness: int, terminal: Array, moves: list[list[int]], profit: Profit) -> Array:
    """The value at each level of stock. `moves` lists each level's choices; `profit` takes step, factor and move."""
    reach = 8 * p.volatility / np.sqrt(1 - p.persistence**2)
    factor, chances = autoregression(p.persistence, p.volatility, reach, fineness)
    value = np.outer(terminal, np.ones(len(factor)))
    for n in reversed(range(p.steps)):
        ahead = value @ chances.T
        for level, choices in enumerate(moves):
            allowed = [move for move in choices if 0 <= level + move < len(moves)]
            value[level] = np.max([profit(n, factor, move) + ahead[level + move] for move in allowed], 0)
    return value[:, len(factor) // 2]


def take_or_pay(p: SimpleNamespace, fineness: int) -> float:
    unit = np.gcd.reduce([p.daily_limit, p.least_total, p.most_total])
    taken = np.arange(0, p.most_total + 1, unit)
    moves = [list(range(p.daily_limit // unit + 1))] * len(taken)

    def profit(_: int, factor: Array, move: int) -> Array:
        return move * unit * (p.usual_price * np.exp(factor) - p.contract_price)

    return trade(p, fineness, np.where(taken < p.least_total, FORBIDDEN, 0), moves, profit)[0]


def battery(p: SimpleNamespace, fineness: int) -> float:
    forecast = np.loadtxt(MODELS / p.forecast["csv"], delimiter=",", skiprows=1, usecols=1)
    moves = [list(range(-p.power, p.power + 1))] * (p.capacity + 1)

    def profit(n: int, factor: Array, move: int) -> Array:
        price = forecast[n] * np.exp(factor)
        return -move * (price / p.efficiency if move > 0 else price * p.efficiency - p.wear_cost)

    return trade(p, fineness, p.leftover_value * np.arange(p.capacity + 1), moves, profit)[p.initial["charge"]]


def ratchet_storage(p: SimpleNamespace, fineness: int) -> float:
    unit = np.gcd.reduce([p.capacity, *p.injection, *p.withdrawal])
    levels = np.arange(0, p.capacity + 1, unit)
    band = np.searchsorted(p.bands, levels, side="right") - 1
    flows = [-np.minimum(p.withdrawal[band], levels), 0 * levels, np.minimum(p.injection[band], p.capacity - levels)]

    def profit(n: int, factor: Array, move: int) -> Array:
        price = p.usual_price * np.exp(factor - p.seasonality * np.sin(2 * np.pi * n / p.steps))
        return unit * (-move * price - p.fee * abs(move))

    return trade(p, fineness, np.zeros(len(levels)), (np.transpose(flows) // unit).tolist(), profit)[0]


if __name__ == "__main__":
    report_refined(take_or_pay, battery, ratchet_storage)
