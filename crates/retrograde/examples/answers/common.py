"""What the scripts share. They read a model's numbers from its file, and nothing else of retrograde."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
MODELS = Path(__file__).resolve().parent.parent / "models"


def load(name: str) -> SimpleNamespace:
    """A model's top-level keys and parameters, with lists as arrays, and `initial` by the name of the state."""
    model = tomllib.loads((MODELS / f"{name}.toml").read_text())
    entries = model | model["parameters"] | {"initial": {key: s["initial"] for key, s in model["state"].items()}}
    return SimpleNamespace(**{key: np.array(x) if isinstance(x, list) else x for key, x in entries.items()})


def autoregression(persistence: float, sd: float, reach: float, fineness: int) -> tuple[Array, Array]:
    """Nodes around 0, `fineness` to a shock's `sd`, and the chances of moving between them by the trapezoid rule."""
    half = round(reach / sd * fineness)
    nodes = sd / fineness * np.arange(-half, half + 1.0)
    moves = np.exp(-(((nodes - persistence * nodes[:, None]) / sd) ** 2) / 2)
    return nodes, moves / moves.sum(1, keepdims=True)


def report(*answers: Callable[[SimpleNamespace], float]) -> None:
    """Prints the answer of the model that each function is named after."""
    for answer in answers:
        name = answer.__name__.replace("_", "-")
        print(f"{name:<16} {answer(load(name)):.9g}")


def report_refined(*answers: Callable[[SimpleNamespace, int], float]) -> None:
    """Likewise on two grids, the second twice as fine. The change shows how many digits to trust."""
    for answer in answers:
        name = answer.__name__.replace("_", "-")
        coarse, fine = (answer(load(name), fineness) for fineness in (20, 40))
        print(f"{name:<16} {fine:.9g}, a change of {abs(fine / coarse - 1):.0e}")
