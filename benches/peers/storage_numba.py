"""Gas storage (thesis, section 6.3.3) by a hand-written grid DP, then a forward simulation."""

import argparse
import json
import math
import time

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
STEPS, CAPACITY, STOCK0, PRICE0, A_OUT = 30, 8.0, 4.0, 4.0, 0.25
MEAN, PERSISTENCE, SD, HOLDING, PENALTY = 5.0, 0.5, math.sqrt(0.05), 0.01, 2.0
LOW, HIGH, BLOCK = 3.6, 6.2, 1024


def expectation_matrix(prices: Array, nodes: int) -> Array:
    """Gauss-Hermite quadrature of a cubic interpolant, folded into one matrix for all steps."""
    shocks, weights = np.polynomial.hermite_e.hermegauss(nodes)
    ahead = np.clip(MEAN + PERSISTENCE * (prices[:, None] - MEAN) + SD * shocks, LOW, HIGH)
    position = (ahead - LOW) / (prices[1] - LOW)
    first = np.clip(position.astype(int) - 1, 0, len(prices) - 4)
    matrix, columns = np.zeros((len(prices), len(prices))), np.arange(len(prices))[:, None]
    for k in range(4):
        lagrange = math.prod((position - first - m) / (k - m) for m in range(4) if m != k)
        np.add.at(matrix, (first + k, columns), lagrange * weights / weights.sum())
    return matrix


@numba.njit(fastmath=True)
def optimise(prices: Array, matrix: Array, unit: float, up: int, down: int) -> tuple[Array, NDArray[np.int8]]:
    """Initial values and the best move in stock levels. Too little work per step to gain from threads."""
    levels = round(CAPACITY / unit) + 1
    value = -PENALTY * np.outer(np.maximum(STOCK0 - unit * np.arange(levels), 0.0), prices)
    policy = np.empty((STEPS, levels, len(prices)), np.int8)
    for n in range(STEPS - 1, -1, -1):
        ahead = value @ matrix
        for c in range(levels):
            buy, sell = up if c + up < levels else 0, down if c >= down else 0
            for i, price in enumerate(prices):
                inject, withdraw = ahead[c + buy, i] - buy * unit * price, ahead[c - sell, i] + sell * unit * price
                best = max(ahead[c, i], inject, withdraw)
                policy[n, c, i] = buy if best == inject else -sell if best == withdraw else 0
                value[c, i] = best - HOLDING * c * unit
    return value, policy


@numba.njit(parallel=True, fastmath=True)
def simulate(policy: NDArray[np.int8], unit: float, pairs: int, streams: list[np.random.Generator]) -> Array:
    """Mean profit of each antithetic pair of paths, acting as at the nearest grid price."""
    profit, last = np.zeros(pairs), policy.shape[2] - 1
    for b in numba.prange(len(streams)):
        stream, out = streams[np.int64(b)], profit[b * BLOCK : (b + 1) * BLOCK]
        level, noise = np.full((len(out), 2), round(STOCK0 / unit)), np.zeros(len(out))
        for n in range(STEPS):
            trend, shocks = MEAN + (PRICE0 - MEAN) * PERSISTENCE**n, stream.standard_normal(len(out))
            for p in range(len(out)):
                for side in range(2):
                    price, c = trend + (1 - 2 * side) * noise[p], level[p, side]
                    move = policy[n, c, min(max(int((price - LOW) * (last / (HIGH - LOW)) + 0.5), 0), last)]
                    out[p] -= unit * (move * price + HOLDING * c) / 2
                    level[p, side] = c + move
                noise[p] = PERSISTENCE * noise[p] + SD * shocks[p]
        for p in range(len(out)):
            for side in range(2):
                price = MEAN + (PRICE0 - MEAN) * PERSISTENCE**STEPS + (1 - 2 * side) * noise[p]
                out[p] -= PENALTY * price * max(STOCK0 - unit * level[p, side], 0.0) / 2
    return profit


def run(o: argparse.Namespace) -> dict[str, float]:
    start = time.perf_counter()
    unit = math.gcd(round(100 * o.a_in), round(100 * A_OUT)) / 100  # the stock stays on this lattice
    prices, pairs = np.linspace(LOW, HIGH, o.prices), o.paths // 2
    up, down = round(o.a_in / unit), round(A_OUT / unit)
    value, policy = optimise(prices, expectation_matrix(prices, o.nodes), unit, up, down)
    solved = time.perf_counter()
    profit = simulate(policy, unit, pairs, numba.typed.List(np.random.default_rng(o.seed).spawn(-(-pairs // BLOCK))))
    return {"value": profit.mean(), "stderr": profit.std() / math.sqrt(pairs), "seconds": time.perf_counter() - start,
            "grid_value": np.interp(PRICE0, prices, value[round(STOCK0 / unit)]), "seconds_solve": solved - start}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"a-in": 0.1, "prices": 79, "nodes": 64, "paths": 100_000, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help="default: %(default)s")
    options = parser.parse_args()
    compiling = run(argparse.Namespace(**vars(options) | {"prices": 4, "paths": 4}))["seconds"]
    result = run(options)
    head = {key: result.pop(key) for key in ("value", "stderr", "seconds")}
    print(json.dumps({"peer": "numba", "case": "gas-storage", **head, "seconds_compile": compiling,
                      "settings": vars(options) | result}))
