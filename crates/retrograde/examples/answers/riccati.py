"""Answers to the linear-quadratic models. Matrices act on the state with the controls appended."""

from types import SimpleNamespace

import numpy as np
from common import Array, report


def least_cost(move: Array, shocks: Array, running: Array, terminal: Array, start: Array, steps: int) -> float:
    """`shocks` has a column for each standard normal. The costs are quadratic forms."""
    form, constant, size = terminal, 0.0, len(start)
    for _ in range(steps):
        constant += np.trace(shocks.T @ form @ shocks)
        joint = running + move.T @ form @ move
        form = joint[:size, :size] - joint[:size, size:] @ np.linalg.solve(joint[size:, size:], joint[size:, :size])
    return float(start @ form @ start + constant)


def crane(p: SimpleNamespace) -> float:
    dt, (position, speed, angle, swing, acceleration) = p.horizon / p.steps, np.eye(5)
    new_speed, new_swing = speed + acceleration * dt, swing - (p.gravity * angle + acceleration) / p.rope * dt
    move = np.array([position + new_speed * dt, new_speed, angle + new_swing * dt, new_swing])
    shocks = np.kron(np.diag([p.slip_sd, p.gust_sd]), [[dt], [1]])
    costs = np.diag([1, 1, p.swing_cost, p.swing_cost, p.effort_cost])
    start = np.array([-p.distance, 0, 0, 0])
    return least_cost(move, shocks, costs * dt, p.arrival_weight * costs[:4, :4], start, p.steps)


def currency_desk(p: SimpleNamespace) -> float:
    forecast, position, trade = np.eye(3)
    held = position + trade
    gain = (np.outer(forecast, held) + np.outer(held, forecast)) / 2
    running = p.risk_cost * np.outer(held, held) + p.trading_cost * np.outer(trade, trade) - gain
    move, shocks = np.array([p.persistence * forecast, held]), np.array([[p.forecast_sd], [0]])
    start = np.array([p.initial_forecast, p.initial_position])
    return -least_cost(move, shocks, running, np.diag([0, p.trading_cost]), start, p.steps)


def heated_ring(p: SimpleNamespace) -> float:
    rooms, own = np.arange(p.rooms), np.eye(p.rooms)
    drift = (1 - p.leak - 2 * p.mixing) * own + p.mixing * (np.roll(own, 1, 0) + np.roll(own, -1, 0))
    warmth = np.eye(5)[rooms // 6] * 0.6 ** (rooms % 6)[:, None]
    running = np.diag([1] * p.rooms + [p.energy_cost] * 5)
    return least_cost(np.hstack([drift, warmth]), p.draught * own, running, own, 1 + 2 * np.sin(rooms / 2), p.steps)


if __name__ == "__main__":
    report(crane, currency_desk, heated_ring)
