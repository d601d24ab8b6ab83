"""Y(0) of the example BSDEs, each reduced by hand to one dimension."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.integrate import solve_ivp
from scipy.special import log_ndtr, ndtr

Array = NDArray[np.float64]


def numbers(name: str) -> dict[str, Any]:
    """The parameters of a model, with its horizon."""
    model = tomllib.loads((Path(__file__).parent.parent / "bsde" / f"{name}.toml").read_text())
    return {**model["parameters"], "horizon": model["horizon"]}


def allen_cahn() -> float:
    """In r = |x|^2 the Laplacian is 4 r u'' + 2 d u'. Central differences, one-sided at r = 0."""
    p, size, gap = numbers("allen-cahn"), 8001, 0.025
    r = gap * np.arange(size)
    curvature, slope = 4 * r / gap**2, p["d"] / gap
    laplacian = sparse.diags([curvature[1:] - slope, -2 * curvature, curvature[:-1] + slope], [-1, 0, 1]).tolil()
    laplacian[0, :3], laplacian[-1, -2:] = [-3 * slope, 4 * slope, -slope], 0
    matrix = laplacian.tocsc()
    start, span = 1 / (2 + 0.4 * r), (0, p["horizon"])
    solution = solve_ivp(lambda _, u: matrix @ u + u - u**3, span, start, "BDF", jac=matrix, rtol=1e-8, atol=1e-11)
    return float(solution.y[0, -1])


def american_put(steps: int = 20_000) -> float:
    """A binomial tree for the logarithm of the product."""
    p = numbers("american-put")
    dt = p["horizon"] / steps
    drift, jump = p["d"] * (p["rate"] - p["volatility"] ** 2 / 2) * dt, p["volatility"] * np.sqrt(p["d"] * dt)
    value = np.zeros(steps + 2)
    for n in range(steps, -1, -1):
        exercise = 1 - np.exp(n * drift + jump * (2 * np.arange(n + 1) - n))
        value = np.maximum(exercise, np.exp(-p["rate"] * dt) * (value[1:] + value[:-1]) / 2)
    return float(value[0])


def borrowed_call() -> float:
    p = numbers("borrowed-call")
    variance = p["volatility"] ** 2 * (1 + (p["d"] - 1) * p["correlation"]) / p["d"] * p["horizon"]
    mean, spread = (p["borrowing"] - p["volatility"] ** 2 / 2) * p["horizon"], np.sqrt(variance)
    payoff = np.exp(mean + variance / 2) * ndtr(mean / spread + spread) - ndtr(mean / spread)
    return float(100 * np.exp(-p["borrowing"] * p["horizon"]) * payoff)


def entropic() -> float:
    p = numbers("entropic")
    speeds = 4 * np.arange(p["d"]) / p["d"] + 1e-12
    mean = 0.05 * np.exp(-speeds * p["horizon"]).sum()
    variance = (-np.expm1(-2 * speeds * p["horizon"]) / (2 * speeds)).mean()
    scores = np.linspace(-8, 8, 200_001)
    claim = 1 + np.clip(mean + np.sqrt(variance) * scores, -0.5, 1)
    return float(-np.log(np.average(np.exp(-p["aversion"] * claim), weights=np.exp(-(scores**2) / 2))) / p["aversion"])


def manufactured() -> float:
    p = numbers("manufactured")
    weights = np.exp(-2 * np.arange(p["d"]) / p["d"] * p["horizon"]) * 2 / np.sqrt(p["d"])
    return float(2 + np.sin(0.2 * weights.sum()))


def two_rates(dates: int = 10, paths: int = 400) -> float:
    """At one rate the price is an integral over strikes. Lending's effect is simulated, and good to about 0.01."""
    p, rng = numbers("two-rates"), np.random.default_rng(0)
    rate, volatility, horizon = p["borrowing"], p["volatility"], p["horizon"]
    strikes = np.concatenate([np.arange(120.5, 150), np.arange(151, 250, 2)])
    weights, drift = np.where(strikes < 150, 1, -2), rate - volatility**2 / 2

    def price(logs: Array, left: float) -> Array:
        scores = (np.log(strikes)[:, None] - logs[:, None, :] - drift * left) / (volatility * np.sqrt(left))
        return np.asarray(np.exp(-rate * left) * (1 - np.exp(log_ndtr(scores).sum(2))) @ weights)

    start = np.full((1, p["d"]), np.log(100))
    total = price(start, horizon)[0]
    for time in (np.arange(dates) + 0.5) * horizon / dates:
        logs = start + drift * time + volatility * np.sqrt(time) * rng.standard_normal((paths, p["d"]))
        up, down = price(logs + 1e-3, horizon - time), price(logs - 1e-3, horizon - time)
        lent = np.maximum((up + down) / 2 - (up - down) / 2e-3, 0).mean()
        total += (rate - p["lending"]) * lent * np.exp(-rate * time) * horizon / dates
    return float(total)


if __name__ == "__main__":
    for answer in (allen_cahn, american_put, borrowed_call, entropic, manufactured, two_rates):
        print(f"{answer.__name__.replace('_', '-'):<14} {answer():.7g}")
