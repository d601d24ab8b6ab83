"""Solving, asking, simulating and saving."""

import math
import pickle
from collections.abc import Callable
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
import pytest

import retrograde as rg


@pytest.fixture(scope="module")
def regulator() -> rg.Solution:
    """One step of two states: the best control is -x/2, and the value is |x|²/2."""
    model = rg.Model(objective="minimize", steps=1)
    x = model.state("x", initial=[1, -1])
    u = model.control("u", size=2, range=(-3, 3))
    x.next = x + u
    model.payoff(running=rg.dot(u, u), terminal=rg.dot(x, x))
    return rg.solve(model)


def test_the_attributes_are_the_json_of_the_command(command: Callable[..., Any]) -> None:
    printed = command("solve", "gas-storage", "--set=a_in=0.1", "--seed=3", "--tolerance=0.005", "--intrinsic")
    solution = rg.solve("gas-storage", set={"a_in": np.float64(0.1)}, seed=3, tolerance=0.005, intrinsic=True)
    assert solution.to_dict() == printed | {"seconds": solution.seconds}
    assert all(np.array_equal(getattr(solution, key), value) for key, value in solution.to_dict().items())
    assert set(printed) <= set(rg.Solution.__annotations__)


def test_threads_do_not_change_the_answer(storage: rg.Solution) -> None:
    assert {rg.solve("gas-storage", threads=threads).policy_value for threads in (1, 3)} == {storage.policy_value}


def test_options_reach_the_method() -> None:
    solution = rg.solve(rg.models()["gas-storage"], method="regress-later", options={"bound": False}, tolerance=0.05)
    assert (solution.method, solution.bound) == ("regress-later", None)


def test_a_missed_tolerance_is_a_warning() -> None:
    with pytest.warns(rg.AccuracyWarning, match="not known to be within the tolerance"):
        assert not rg.solve("gas-storage", tolerance=1e-9, options={"points": 8}).accurate


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "qnkk"}, "unknown method"),
        ({"tolerance": -1}, "above 0"),
        ({"tolerance": 0.1, "absolute_tolerance": 0.1}, "not both"),
        ({"time_limit": math.nan}, "time_limit"),
        ({"threads": 0}, "threads"),
        ({"seed": -1}, "seed"),
        ({"backend": "abacus"}, "abacus"),
        ({"set": {"capacity": math.nan}}, "nan"),
    ],
)
def test_wrong_arguments_are_named(keywords: dict[str, Any], message: str) -> None:
    with pytest.raises(rg.ModelError, match=message):
        rg.solve("gas-storage", **keywords)


def test_batches_keep_their_shape_and_their_vectors(regulator: rg.Solution) -> None:
    x = np.random.default_rng(0).uniform(-1.5, 1.5, (5, 7, 2))
    with pytest.warns(rg.AccuracyWarning, match="outside"):
        action = regulator.act(x=x)
    np.testing.assert_allclose(action.control["u"], -x / 2, atol=0.02)
    np.testing.assert_allclose(action.value, (x**2).sum(axis=-1) / 2, atol=0.02)
    np.testing.assert_allclose(action.slope["x"], x, atol=0.1)
    assert action.outside.shape == (5, 7)
    assert regulator.act(x=np.empty((0, 2))).control["u"].shape == (0, 2)


def test_every_form_of_states_means_the_same(storage: rg.Solution, tmp_path: Path) -> None:
    prices, stocks = np.linspace(4.5, 5.5, 9), np.linspace(2, 4.5, 9)
    frame = pd.DataFrame({"note": "text", "stock": stocks, "price": prices})
    frame.to_csv(tmp_path / "states.csv", index=False)
    singly = [storage.act(step=10, price=p, stock=s).control["flow"] for p, s in zip(prices, stocks, strict=True)]
    assert set(singly) >= {-0.25, 0.06} and isinstance(singly[0], float)
    array = np.array([prices, stocks]).T
    for states in (frame, {"stock": stocks, "price": prices}, array, array.tolist(), tmp_path / "states.csv"):
        assert list(storage.decide(states, step=10)["flow"]) == singly
    assert list(storage.decide(array[::-1], step=10)["flow"]) == singly[::-1]
    mesh = storage.value_at(step=10, price=prices[:, None], stock=stocks)
    assert list(mesh.diagonal()) == list(storage.act(array, step=10).value)


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ({"price": 4, "stok": 4}, "did you mean `stock`"),
        ({"price": 4}, "no value for the state `stock`"),
        ({"price": 4, "stock": [4, 9]}, "row 2.*outside its range"),
        ({"price": [4, 5], "stock": [1, 2, 3]}, "shapes"),
        ({"price": "cheap", "stock": 4}, "`price` must be numbers"),
        ({"price": 4, "stock": 4, "step": 31}, "no step 31"),
    ],
)
def test_wrong_states_are_named(storage: rg.Solution, states: dict[str, Any], message: str) -> None:
    with pytest.raises(rg.ModelError, match=message):
        storage.act(**states)


def test_the_initial_state_is_the_default(storage: rg.Solution) -> None:
    assert storage.act() == storage.act(price=4, stock=4)


def test_a_sensitivity_has_the_shape_of_its_parameter() -> None:
    model = rg.Model("stopping", steps=2)
    model.state("idle", initial=0, next=0)
    model.payoff(stop=model.parameter("scale", 2) * model.parameter("curve", [1, 4, 2])[rg.n])
    found = rg.solve(model, sensitivities=["scale", "curve"]).sensitivities
    assert found["scale"]["value"] == 4 and list(found["curve"]["value"]) == [0, 2, 0]


def test_a_strange_state_is_said_to_be_so(storage: rg.Solution) -> None:
    with pytest.warns(rg.AccuracyWarning, match="1 of the 2 states are outside"):
        assert list(storage.act(step=10, price=[5, 50], stock=4).outside) == [False, True]


def test_paths_come_back_as_arrays(storage: rg.Solution, tmp_path: Path) -> None:
    run = storage.simulate(300, keep=300, output=tmp_path / "paths.csv")
    assert set(run.to_dict()) <= set(rg.Simulation.__annotations__)
    np.testing.assert_allclose(np.diff(run["stock"]), run["flow"][:, :30], atol=1e-12)
    np.testing.assert_allclose(run["payoff"].sum(axis=1), run.payoffs)
    np.testing.assert_allclose(run["flow"][:, :30].mean(axis=0), run.expected_controls["flow"], atol=1e-12)
    pd.testing.assert_frame_equal(run.to_pandas(), pd.read_csv(tmp_path / "paths.csv", index_col=["path", "n"]))

    prices = pd.Series(run["price"][7], pd.date_range("2025-01-01", periods=31), name="price")
    assert storage.simulate(history=prices).policy_value == pytest.approx(run.payoffs[7])
    with pytest.raises(rg.ModelError, match="oldest first"):
        storage.simulate(history=prices[::-1])


def test_pickles_and_files_decide_as_before(storage: rg.Solution, tmp_path: Path) -> None:
    storage.save(tmp_path / "cave.solution")
    states = np.random.default_rng(0).uniform([4.5, 2], [5.5, 4.5], (2000, 2))
    for copy in (pickle.loads(pickle.dumps(storage)), rg.load(tmp_path / "cave.solution")):
        assert copy.to_dict() == storage.to_dict()
        assert np.array_equal(copy.decide(states, step=10)["flow"], storage.decide(states, step=10)["flow"])
    (tmp_path / "cut").write_bytes((tmp_path / "cave.solution").read_bytes()[:-1])
    with pytest.raises(rg.ModelError, match="damaged"):
        rg.load(tmp_path / "cut")


def test_a_pickled_model_carries_its_data(tmp_path: Path) -> None:
    (curve := tmp_path / "curve.csv").write_text("price\n1\n4\n2\n")
    model = rg.Model("stopping", steps=2)
    model.state("idle", initial=0, next=0)
    model.payoff(stop=model.parameter("curve", {"csv": curve, "column": "price"})[rg.n])
    pickled = pickle.dumps(rg.open_model(model))
    curve.unlink()
    assert rg.solve(pickle.loads(pickled)).value == 4


def test_quantizers_have_their_closed_forms() -> None:
    halves = rg.quantize(rg.normal(0, 1), 2)
    np.testing.assert_allclose(halves.points[:, 0], np.array([-2, 2]) * NormalDist().pdf(0))
    assert halves.distortion == pytest.approx(1 - 2 / math.pi)
    assert rg.quantize("uniform(0, 1)", 4, size=2).points.shape == (4, 2)
    sample = rg.quantize(rg.empirical(np.repeat([1 / 3, 2 / 3], [300, 900])), 2)
    np.testing.assert_allclose(sample.weights, [0.25, 0.75])
