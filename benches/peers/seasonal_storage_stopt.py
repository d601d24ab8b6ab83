"""The three-factor `seasonal-storage` by StOpt's local linear regression, then a forward simulation."""

import argparse
import json
import math
import time

import numpy as np
from numpy.typing import NDArray
from pystopt import regression

Array = NDArray[np.float64]
STEPS, CAPACITY, DT, DISCOUNT = 365, 1000.0, 1 / 365, math.exp(-0.03 / 365)
FILL, MOST_IN, MOST_OUT = CAPACITY * np.array([0, 0.3, 0.7, 1]), [14, 12, 9, 6], [8, 14, 20, 22]
REVERSION, VOLATILITY = np.array([[25], [0.1], [1]]), np.array([[18], [5], [2]])
PERSISTENCE = np.exp(-REVERSION * DT)
SD = VOLATILITY * np.sqrt((1 - PERSISTENCE**2) / (2 * REVERSION))


def floors() -> Array:
    """The least stock on each day from which every later minimum can be met."""
    days = np.searchsorted([0.58, 0.67, 0.84], np.arange(STEPS + 1) * DT, side="right")
    least = CAPACITY * np.array([0, 0.7, 0.3, 0])[days]
    for n in range(STEPS - 1, -1, -1):
        least[n] = max(least[n], np.interp(least[n + 1], FILL + MOST_IN, FILL))
    return least


def advance(factors: Array, rng: np.random.Generator) -> Array:
    """One day on; the second half of the paths mirrors the first."""
    shocks = SD * rng.standard_normal((3, factors.shape[1] // 2))
    return np.asarray(PERSISTENCE * factors + np.hstack([shocks, -shocks]))


def price_of(n: int, factors: Array) -> Array:
    return np.asarray(30 + factors[0] + factors[1] - (3 + factors[2]) * math.sin(2 * math.pi * n * DT))


def choices(stock: Array, floor: float) -> tuple[Array, Array, Array]:
    """The next stocks from withdrawing, holding and injecting; their flows; and what those cost beyond the price."""
    moved = [stock - np.interp(stock, FILL, MOST_OUT), stock, stock + np.interp(stock, FILL, MOST_IN)]
    after = np.clip(moved, floor, CAPACITY)
    flow = after - stock
    return after, flow, 0.1 * abs(flow) + 0.2 * np.maximum(flow, 0)


def locate(stock: Array, floor: float, levels: int) -> tuple[NDArray[np.intp], Array]:
    place = (stock - floor) * ((levels - 1) / (CAPACITY - floor))
    below = np.minimum(place.astype(np.intp), levels - 2)
    return below, place - below


def optimise(o: argparse.Namespace, least: Array, rng: np.random.Generator) -> list[tuple[object, Array]]:
    """For each day, the regressor and its coefficients by stock level. All levels are regressed in one call."""
    paths = [np.zeros((3, o.train))]
    for _ in range(STEPS - 1):
        paths.append(advance(paths[-1], rng))
    value, fits = np.zeros((o.levels, o.train)), []
    for n in range(STEPS - 1, -1, -1):
        regressor = regression.LocalLinearRegression(n == 0, paths[n], np.array([o.cells, 1, 1], np.int32))
        coefficients = DISCOUNT * regressor.getCoordBasisFunctionMultiple(value)
        fits.append((regressor, coefficients))
        after, flow, fee = choices(np.linspace(least[n], CAPACITY, o.levels), least[n + 1])
        below, share = locate(after, least[n + 1], o.levels)
        ahead, price = regressor.reconstructionMultiple(coefficients), price_of(n, paths[n])
        later = ahead[below] + share[..., None] * (ahead[below + 1] - ahead[below])
        value = (later - flow[..., None] * price - fee[..., None]).max(0)
    return fits[::-1]


def simulate(o: argparse.Namespace, least: Array, fits: list[tuple[object, Array]], rng: np.random.Generator) -> Array:
    """The mean profit of each antithetic pair of paths."""
    factors, stock, profit, lanes = np.zeros((3, o.paths)), np.zeros(o.paths), np.zeros(o.paths), np.arange(o.paths)
    for n, (regressor, coefficients) in enumerate(fits):
        read = regressor.getValues  # type: ignore[attr-defined]
        basis = np.array([read(factors, row) for row in np.eye(coefficients.shape[1])])
        ahead = coefficients @ basis
        after, flow, fee = choices(stock, least[n + 1])
        below, share = locate(after, least[n + 1], o.levels)
        paid = -flow * price_of(n, factors) - fee
        best = (paid + (1 - share) * ahead[below, lanes] + share * ahead[below + 1, lanes]).argmax(0)
        profit += DISCOUNT**n * paid[best, lanes]
        stock, factors = after[best, lanes], advance(factors, rng)
    return np.asarray(profit.reshape(2, -1).mean(0))


def run(o: argparse.Namespace) -> dict[str, object]:
    start, rng, least = time.perf_counter(), np.random.default_rng(o.seed), floors()
    fits = optimise(o, least, rng)
    solved = time.perf_counter()
    profit = simulate(o, least, fits, rng)
    return {
        "peer": "stopt",
        "case": "seasonal-storage",
        "value": profit.mean(),
        "stderr": profit.std() / math.sqrt(len(profit)),
        "seconds": time.perf_counter() - start,
        "seconds_compile": None,
        "settings": vars(o) | {"seconds_solve": solved - start},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"train": 4000, "cells": 3, "levels": 51, "paths": 10_000, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    print(json.dumps(run(parser.parse_args())))
