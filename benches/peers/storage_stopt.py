"""Gas storage (thesis, section 6.3.3) by StOpt's local linear regression, then a forward simulation."""

import argparse
import json
import math
import time

import numpy as np
from numpy.typing import NDArray
from pystopt import grids, regression

Array = NDArray[np.float64]
STEPS, CAPACITY, STOCK0, PRICE0, A_OUT = 30, 8.0, 4.0, 4.0, 0.25
MEAN, PERSISTENCE, SD, HOLDING, PENALTY = 5.0, 0.5, math.sqrt(0.05), 0.01, 2.0
TABLE = np.linspace(3.6, 6.2, 131)


def price_paths(rng: np.random.Generator, count: int) -> Array:
    """Prices by step and path; the second half of the paths mirrors the first."""
    prices, noise = np.empty((STEPS + 1, 2, count // 2)), np.zeros(count // 2)
    for n in range(STEPS + 1):
        trend = MEAN + (PRICE0 - MEAN) * PERSISTENCE**n
        prices[n, 0], prices[n, 1] = trend + noise, trend - noise
        noise = PERSISTENCE * noise + SD * rng.standard_normal(count // 2)
    return prices.reshape(STEPS + 1, -1)


def optimise(prices: Array, stocks: Array, moves: tuple[int, int], cells: int) -> NDArray[np.int8]:
    """The best move in stock levels, by step, stock level and price in TABLE.

    All levels are regressed in one call and the policy is tabulated. Both are much faster than
    calling back into Python for each level, or asking the regressor about each simulated path.
    """
    (up, down), unit = moves, stocks[1]
    value = -PENALTY * np.outer(prices[STEPS], np.maximum(STOCK0 - stocks, 0))
    policy = np.empty((STEPS, len(stocks), len(TABLE)), np.int8)
    for n in range(STEPS - 1, -1, -1):
        regressor = regression.LocalLinearRegression(n == 0, prices[n][None], np.array([cells], np.int32))
        coefficients = regressor.getCoordBasisFunctionMultiple(value.T)
        basis = np.eye(coefficients.shape[1])
        ahead = np.array([regressor.getValues(TABLE[None], row) for row in basis]).T @ coefficients.T
        gains = np.full((3, *ahead.shape), -np.inf)
        gains[0] = ahead
        gains[1, :, :-up] = ahead[:, up:] - up * unit * TABLE[:, None]
        gains[2, :, down:] = ahead[:, :-down] + down * unit * TABLE[:, None]
        policy[n] = np.array([0, up, -down])[gains.argmax(0)].T

        ahead, price = regressor.reconstructionMultiple(coefficients).T, prices[n][:, None]
        value = ahead.copy()
        np.maximum(value[:, :-up], ahead[:, up:] - up * unit * price, out=value[:, :-up])
        np.maximum(value[:, down:], ahead[:, :-down] + down * unit * price, out=value[:, down:])
        value -= HOLDING * stocks
    return policy


def simulate(prices: Array, policy: NDArray[np.int8], unit: float) -> Array:
    """Mean profit of each antithetic pair of paths."""
    level, profit = np.full(prices.shape[1], round(STOCK0 / unit)), np.zeros(prices.shape[1])
    for price, table in zip(prices[:-1], policy, strict=True):
        column = ((price - TABLE[0]) / (TABLE[1] - TABLE[0]) + 0.5).astype(int).clip(0, len(TABLE) - 1)
        move = table.take(level * len(TABLE) + column)
        profit -= unit * (move * price + HOLDING * level)
        level += move
    profit -= PENALTY * prices[STEPS] * np.maximum(STOCK0 - unit * level, 0)
    return profit.reshape(2, -1).mean(0)


def run(o: argparse.Namespace) -> dict[str, object]:
    start, rng = time.perf_counter(), np.random.default_rng(o.seed)
    unit = math.gcd(round(100 * o.a_in), round(100 * A_OUT)) / 100  # the stock stays on this lattice
    grid = grids.RegularSpaceGrid(np.zeros(1), np.array([unit]), np.array([round(CAPACITY / unit)], np.int32))
    stocks, point = np.empty(grid.getNbPoints()), grid.getGridIterator()
    while point.isValid():
        stocks[point.getCount()] = point.getCoordinate()[0]
        point.next()
    policy = optimise(price_paths(rng, o.train), stocks, (round(o.a_in / unit), round(A_OUT / unit)), o.cells)
    solved = time.perf_counter()
    profit = np.concatenate([simulate(price_paths(rng, min(10_000, o.paths - done)), policy, unit)
                             for done in range(0, o.paths, 10_000)])
    return {"peer": "stopt", "case": "gas-storage", "value": profit.mean(),
            "stderr": profit.std() / math.sqrt(len(profit)), "seconds": time.perf_counter() - start,
            "seconds_compile": None, "settings": vars(o) | {"seconds_solve": solved - start}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"a-in": 0.1, "train": 2000, "cells": 2, "paths": 100_000, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help="default: %(default)s")
    print(json.dumps(run(parser.parse_args())))
