"""The order book of a `market-making` model: simulation without the maker, and calibration."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import check_counts
from ._results import Figures
from ._solve import ModelLike, open_model
from ._tables import Floats


class BookPaths(NamedTuple):
    """How paths ended: the mid price's rise in ticks, the lots by path and level, and the orders on all paths."""

    moves: Floats
    ask: NDArray[np.int64]
    bid: NDArray[np.int64]
    events: int


class Calibration(Figures):
    """The figures of `retrograde calibrate`. `model` is the text of the fitted model, which `solve` takes."""

    events: dict[str, int]
    duration: float
    levels: int
    tick: float
    lot: float
    spectral_radius: float | None
    flows: list[dict[str, Any]]
    shapes: list[dict[str, Any]]
    notes: list[str]
    seed: int
    seconds: float

    def __init__(self, figures: str, model: str) -> None:
        super().__init__(figures)
        self.model = model

    def __repr__(self) -> str:
        return self.model


def simulate_book(
    model: ModelLike,
    paths: int,
    *,
    horizon: float | None = None,
    set: Mapping[str, object] | None = None,
    seed: int = 0,
) -> BookPaths:
    """Runs the book without the maker, to the model's horizon unless another is given."""
    check_counts(paths=paths, seed=seed)
    moves, queues, events = _native.simulate_book(open_model(model, set=set), paths, horizon, seed)
    ask, bid = np.split(queues.T.astype(np.int64), 2, axis=1)
    return BookPaths(moves, ask, bid, events)


def write_lobster(
    model: ModelLike, messages: str | os.PathLike[str], book: str | os.PathLike[str], rows: int, *, seed: int = 0
) -> None:
    """Writes one path of the book, order by order, as a pair of LOBSTER files."""
    check_counts(rows=rows, seed=seed)
    _native.write_lobster(open_model(model), messages, book, rows, seed)


def calibrate(
    messages: str | os.PathLike[str],
    book: str | os.PathLike[str],
    *,
    flows: str = "queue-reactive",
    levels: int | None = None,
    tick: float | None = None,
    lot: float | None = None,
    seed: int = 0,
) -> Calibration:
    """Fits a model to a pair of LOBSTER files. The keywords are the options of `retrograde calibrate`."""
    check_counts(levels=levels, seed=seed)
    request = {"flows": flows, "levels": levels, "tick": tick, "lot": lot, "seed": seed}
    return Calibration(*_native.calibrate(messages, book, request))
