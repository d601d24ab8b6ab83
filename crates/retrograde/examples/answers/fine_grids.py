"""Answers to the remaining models, by dynamic programming on even grids so fine that rounding to a node is harmless."""

from types import SimpleNamespace

import numpy as np
from common import Array, autoregression, report_refined
from scipy import ndimage, signal, stats


def gamma_rise(nodes: Array, shape: float, scale: float) -> Array:
    """The chances of moving from each node to the nearest to it plus a gamma draw, stopping at the last."""
    edges = np.r_[-np.inf, (nodes[1:] + nodes[:-1]) / 2, np.inf]
    return np.diff(stats.gamma.cdf(edges - nodes[:, None], shape, scale=scale))


def reservoir(p: SimpleNamespace, fineness: int) -> float:
    levels = np.linspace(0, p.capacity, 40 * fineness + 1)
    rises = [gamma_rise(levels, p.inflow_shape, mean / p.inflow_shape) for mean in p.mean_inflow]
    release = levels[:, None] - levels
    cost = np.where((release >= 0) & (release <= p.demand), p.shortage_cost * (p.demand - release) ** 2, np.inf)
    value = np.tile(p.leftover_value * (p.capacity - levels), (len(rises), 1))
    for _ in range(p.steps):
        ahead = p.discount * p.transitions @ value
        value = np.array([(cost + rise @ ahead[spell]).min(1) for spell, rise in enumerate(rises)])
    return np.interp(p.initial["level"], levels, value[p.initial["spell"]])


def pump_overhaul(p: SimpleNamespace, fineness: int) -> float:
    wear = np.linspace(0, p.lifetime_wear, 60 * fineness + 1)
    rise, fails = gamma_rise(wear, p.wear_shape, p.wear_scale), 1 - np.exp(-((wear / p.lifetime_wear) ** 3))
    value = np.zeros(len(wear))
    for _ in range(p.steps):
        ahead = p.discount * (fails * value[0] + (1 - fails) * (rise @ value))
        keep = p.energy_cost * wear + p.failure_cost * fails + ahead
        value = np.minimum(keep, p.overhaul_cost + keep[0])
    return value[0]


def gas_plant(p: SimpleNamespace, fineness: int) -> float:
    """Nodes are in units of each shock's deviation. An expectation is a convolution, read where the factors drift."""
    per_sd = fineness // 4
    half = np.rint(6 * per_sd / np.sqrt(1 - p.persistence**2)).astype(int)
    nodes = np.mgrid[-half[0] : half[0] + 1, -half[1] : half[1] + 1]
    power, gas = (p.usual_prices[i] * np.exp(p.volatility[i] * nodes[i] / per_sd) for i in range(2))
    drifted = [p.persistence[i] * nodes[i] + half[i] for i in range(2)]
    u, v = np.mgrid[-6 * per_sd : 6 * per_sd + 1, -6 * per_sd : 6 * per_sd + 1] / per_sd
    kernel = np.exp(-(u**2 - 2 * p.link * u * v + v**2) / (2 - 2 * p.link**2))

    def expect(value: Array) -> Array:
        blurred = signal.fftconvolve(np.pad(value, 6 * per_sd, "edge"), kernel / kernel.sum(), "valid")
        return ndimage.map_coordinates(blurred, drifted, mode="nearest")

    off = on = np.zeros(power.shape)
    for _ in range(p.steps):
        idle, run = expect(off), p.output * (power - p.heat_rate * gas - p.running_cost) + expect(on)
        off, on = np.maximum(idle, run - p.start_cost), np.maximum(idle, run)
    return off[half[0], half[1]]


def export_terminal(p: SimpleNamespace, fineness: int) -> float:
    """The product of the three factors is itself lognormal, which leaves one dimension."""
    dt, volatility = p.horizon / p.steps, np.sqrt(p.volatility @ p.links @ p.volatility)
    walk, chances = autoregression(1, volatility * np.sqrt(dt), 8 * volatility * np.sqrt(p.horizon), fineness)
    trend, value = (p.drift - p.volatility**2 / 2).sum() * dt, np.zeros(len(walk))
    for n in reversed(range(p.steps + 1)):
        worth = p.years_of_revenue * p.start.prod() * np.exp(trend * n + walk)
        value = np.maximum(worth - p.building_cost, np.exp(-p.rate * dt) * (chances @ value))
    return value[len(walk) // 2]


if __name__ == "__main__":
    report_refined(reservoir, pump_overhaul, gas_plant, export_terminal)
