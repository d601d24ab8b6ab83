"""Models built from operators."""

import math
import operator
import pickle
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import retrograde as rg


def worth(build: Callable[..., Any], **parameters: Any) -> float:  # noqa: ANN401
    """What the solver makes of an expression of parameters."""
    model = rg.Model(objective="maximize", steps=1)
    model.state("idle", initial=0, next=0)
    model.control("nothing", values=[0])
    model.payoff(terminal=build(*(model.parameter(name, value) for name, value in parameters.items())))
    return rg.solve(model).value


def inventory() -> rg.Model:
    model = rg.Model(objective="minimize", steps=6)
    shelf = model.parameter("shelf", 8)
    demand = model.noise("demand", rg.binomial(5, 0.5))
    stock = model.state("stock", initial=0, range=(0, shelf), integer=True)
    order = model.control("order", range=(0, shelf), integer=True)
    left = model.define("left", stock + order - demand)
    stock.next = rg.max(left, 0)
    model.require(stock + order <= shelf)
    model.payoff(running=5 * (order > 0) + rg.where(left > 0, 0.5 * left, -8 * left))
    return model


@pytest.mark.parametrize("shelf", [8, 3])
def test_an_inventory_agrees_with_brute_force(shelf: int) -> None:
    def cost(stock: int, order: int, ahead: list[float]) -> float:
        outcomes = [(math.comb(5, demand) / 32, stock + order - demand) for demand in range(6)]
        return 5 * (order > 0) + sum(p * (max(0.5 * left, -8 * left) + ahead[max(left, 0)]) for p, left in outcomes)

    values = [0.0] * (shelf + 1)
    for _ in range(6):
        values = [min(cost(stock, order, values) for order in range(shelf - stock + 1)) for stock in range(shelf + 1)]
    assert rg.solve(inventory(), set={"shelf": shelf}).value == pytest.approx(values[0], rel=1e-9)


def test_random_expressions_mean_what_they_mean_in_python() -> None:
    def condition(draw: random.Random, depth: int, leaves: tuple[Any, ...]) -> Any:  # noqa: ANN401
        if depth > 1 and draw.random() < 0.5:
            a, b = condition(draw, depth - 1, leaves), condition(draw, depth - 1, leaves)
            return draw.choice([a & b, a | b, ~a, a == b, a & ~b])
        compare = draw.choice([operator.lt, operator.le, operator.gt, operator.ge, operator.ne])
        return compare(draw.choice(leaves), number(draw, depth - 1, leaves))

    def number(draw: random.Random, depth: int, leaves: tuple[Any, ...]) -> Any:  # noqa: ANN401
        if depth <= 0:
            return draw.choice(leaves)
        a, b = number(draw, depth - 1, leaves), number(draw, depth - 1, leaves)
        c, divisor = draw.choice([-2, -0.75, 3]), 1.5 + abs(b)
        arithmetic = [a + b, a - b, c - a, a * b, a / divisor, c / divisor, -a, a * c, a**2, (-a) ** 3, divisor**c]
        others = [2 ** np.sin(a), a % c, a // divisor, a * condition(draw, depth - 1, leaves), np.maximum(a, c)]
        return draw.choice(arithmetic + others)

    def total(*leaves: Any) -> Any:  # noqa: ANN401
        return sum(np.tanh(number(random.Random(seed), 4, leaves) / 10) for seed in range(300))

    numbers = {"a": np.float64(0.7123), "b": np.float64(-1.3377), "c": np.float64(2.0931)}
    assert worth(total, **numbers) == pytest.approx(total(*numbers.values()), rel=1e-9)


def test_numpy_and_pandas_mix_with_symbols() -> None:
    matrix, vector = np.arange(6.0).reshape(2, 3), np.array([0.5, -1, 2], dtype=np.float32)

    def build(v: Any, m: Any) -> Any:  # noqa: ANN401
        weighted = np.sum(matrix @ np.exp(v)) + np.dot(vector * v, np.clip(v, 0, 1)) + m[1, 2] + np.sum(m[0][1:])
        return weighted + np.sum(np.where(v > 0, v, [7, 8, 9])) + np.interp(v[0], [0, 1], [2, 4])

    assert worth(build, v=pd.Series(vector), m=matrix) == pytest.approx(build(vector.astype(float), matrix))


def test_long_loops_stay_small() -> None:
    def logistic(x: Any) -> Any:  # noqa: ANN401
        for _ in range(200):
            x = 2.5 * x * (1 - x)
        return x

    assert worth(logistic, x=0.1) == pytest.approx(0.6)
    assert worth(lambda x: sum(x * k for k in range(3000)), x=2) == 2999 * 3000


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (lambda x: 1 if x > 0 else 0, r"`x > 0` is symbolic.*retrograde\.where"),
        (lambda x: 0 < x < 1, r"\(a < b\) & \(b < c\)"),
        (lambda x: max(x, 0), r"retrograde\.max"),
        (math.exp, r"retrograde\.exp"),
        (sum, r"retrograde\.sum"),
        (lambda x: [1, 2][x], "index a parameter"),
        (np.arctan, r"numpy\.arctan"),
        (lambda x: np.sum(x, axis=0), r"numpy\.sum"),
        (lambda x: x + "1", "not of '1'"),
    ],
)
def test_python_that_cannot_be_symbolic_says_what_to_write(slip: Callable[..., Any], advice: str) -> None:
    with pytest.raises(TypeError, match=advice):
        slip(rg.Model().state("x", initial=0))


def test_slips_in_a_model_are_named() -> None:
    model = inventory()
    with pytest.raises(ValueError, match="already has something named `stock`"):
        model.parameter("stock", 1)
    with pytest.raises(AttributeError):
        model.discuont = 0.9  # type: ignore[attr-defined]
    with pytest.raises(rg.ModelError, match="did you mean `shelf`"):
        rg.solve(model, set={"shelv": 3})
    model.state("forgotten", initial=0)
    with pytest.raises(rg.ModelError, match=r"(?s)`next` is missing.*state\.forgotten"):
        rg.solve(model)


def test_a_model_survives_a_pickle_and_a_file(tmp_path: Path) -> None:
    model = inventory()
    (tmp_path / "model.toml").write_text(model.to_toml())
    value = rg.solve(model).value
    assert rg.solve(pickle.loads(pickle.dumps(model))).value == value
    assert rg.solve(tmp_path / "model.toml").value == value


def test_a_stopping_model_has_its_known_price() -> None:
    model = rg.Model("stopping", steps=50, horizon=1, discount=rg.exp(-0.06 * rg.dt))
    price = model.state("price", initial=36)
    price.next = price * rg.exp(0.04 * rg.dt + 0.2 * model.noise("dW", rg.brownian))
    model.payoff(stop=rg.max(40 - price, 0))
    assert rg.solve(model).value == pytest.approx(4.478, rel=0.002)  # Longstaff and Schwartz (2001), table 1


def test_a_bsde_has_its_closed_form() -> None:
    model = rg.Model("bsde", steps=10, horizon=1)
    x = model.state("x", initial=0)
    x.next = x + model.noise("dW", rg.brownian)
    model.payoff(driver=-0.5 * rg.y + 0.3 * rg.z, terminal=x**2)
    assert rg.solve(model).value == pytest.approx(math.exp(-0.5) * 1.09, rel=0.002)
