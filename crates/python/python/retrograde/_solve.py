"""Opening and solving models."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from . import _native
from ._errors import AccuracyWarning, ModelError, check_counts
from ._model import Model
from ._native import ModelFile
from ._progress import Progress, listener
from ._solution import Solution
from ._toml import overrides

ModelLike: TypeAlias = str | os.PathLike[str] | Model | ModelFile


def open_model(model: ModelLike, *, set: Mapping[str, object] | None = None) -> ModelFile:
    """Reads and checks a model, with its CSV files. The result needs no file, so it can go to another machine."""
    if isinstance(model, ModelFile):
        return model._with(overrides(set)) if set else model
    if isinstance(model, Model):
        return ModelFile._parse(model.to_toml(), model.name, overrides(set))
    if isinstance(model, str) and "\n" in model:
        return ModelFile._parse(model, "model", overrides(set))
    if isinstance(model, str | os.PathLike):
        return ModelFile._open(model, overrides(set))
    raise TypeError(f"a model is a path, the name of a built-in one, a text or a retrograde.Model, not {model!r}")


def solve(
    model: ModelLike,
    *,
    set: Mapping[str, object] | None = None,
    tolerance: float | None = None,
    absolute_tolerance: float | None = None,
    time_limit: float | None = None,
    method: str | None = None,
    options: Mapping[str, object] | None = None,
    intrinsic: bool = False,
    sensitivities: str | Iterable[str] = (),
    start_step: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    backend: str = "cpu",
    progress: bool | Callable[[Progress], object] | None = None,
    warn: bool = True,
) -> Solution:
    """Solves a model: a path, the name of a built-in one, the text of a model file, or a `Model`.

    The keywords are the options of `retrograde solve`. `set` replaces parameters, `steps` or `horizon`. `tolerance` is
    relative, and 0.002 by default; `time_limit` is 300 seconds. An answer that misses the tolerance comes with an
    `AccuracyWarning`, unless `warn` is false. Ctrl-C raises `KeyboardInterrupt`, whose `solution` is the best answer
    so far, or `None`.
    """
    if tolerance is not None and absolute_tolerance is not None:
        raise ModelError("give `tolerance` or `absolute_tolerance`, not both")
    if time_limit is not None and not time_limit > 0:
        raise ModelError(f"`time_limit` must be a number of seconds above 0, not {time_limit}")
    check_counts(start_step=start_step, seed=seed, threads=threads)
    file = open_model(model, set=set)
    chosen = {**(options or {}), **({} if method is None else {"method": method})}
    request = {
        "options": [
            (name, str(value).lower() if isinstance(value, bool) else str(value)) for name, value in chosen.items()
        ],
        "tolerance": tolerance,
        "absolute_tolerance": absolute_tolerance,
        "time_limit": time_limit,
        "seed": seed,
        "backend": backend,
        "intrinsic": intrinsic,
        "sensitivities": [sensitivities] if isinstance(sensitivities, str) else list(sensitivities),
        "threads": threads,
    }
    try:
        with listener(progress) as report:
            solved = _native.solve(file if start_step is None else file._starting_at(start_step), request, report)
    except BaseException as interruption:
        if isinstance(best := getattr(interruption, "solution", None), _native.Solved):
            vars(interruption)["solution"] = Solution(best)
        raise
    if warn and (shortfall := solved.shortfall()):
        warnings.warn(shortfall, AccuracyWarning, stacklevel=2)
    return Solution(solved)


def load(path: str | os.PathLike[str]) -> Solution:
    """Reads a solution that `Solution.save` or `retrograde solve --save` wrote."""
    return Solution(_native.Solved.load(path))


def models() -> dict[str, str]:
    """The text of each built-in model, by name."""
    return dict(_native.models())
