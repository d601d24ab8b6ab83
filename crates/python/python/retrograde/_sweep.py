"""Many solves of one model, on any executor."""

from __future__ import annotations

import inspect
import itertools
import os
from collections.abc import Hashable, Iterable, Mapping
from concurrent.futures import Executor, Future
from contextlib import suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from ._errors import Error
from ._native import ModelFile
from ._progress import QUIET_SECONDS, is_wanted
from ._solve import ModelLike, open_model, solve

if TYPE_CHECKING:
    import pandas

Case = Mapping[str, object]
Row = dict[str, object]

# How often a case is sent out if the executor itself fails, as when a worker dies.
ATTEMPTS = 3
FIRST_COLUMNS = ["value", "value_error", "policy_value", "policy_stderr", "accurate", "error"]


def grid(**axes: Iterable[object]) -> list[dict[str, object]]:
    """Every combination of the given values, as cases for `sweep`. The last name varies fastest."""
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def sweep(
    model: ModelLike,
    cases: Iterable[Case] | Mapping[Any, Case] | pandas.DataFrame,
    executor: Executor | None = None,
    *,
    set: Case | None = None,
    progress: bool | None = None,
    **settings: Any,  # noqa: ANN401
) -> pandas.DataFrame:
    """Solves `model` once for each case, and returns a row for each, in order: the case, its figures and `error`.

    A case maps parameters to values, on top of `set`. A dictionary of cases, or a table with a row for each, labels
    the rows. A case that fails has its message in `error`. The other keywords are those of `solve`. Workers need this
    package and nothing else, as a model travels with its CSV data.
    """
    import pandas
    from tqdm import tqdm

    labels, listed = labelled(cases)
    if executor is not None:
        # The executor already spreads the cases over the cores.
        settings.setdefault("threads", 1)
    inspect.signature(solve).bind(model, **settings)
    with tqdm(total=len(listed), disable=not is_wanted(progress), leave=False, delay=QUIET_SECONDS) as bar:
        rows: dict[int, Row] = {}
        for index, row in outcomes(model, [{**(set or {}), **case} for case in listed], executor, settings):
            rows[index] = row
            bar.update()
    results = pandas.DataFrame([rows[index] for index in range(len(listed))], index=labels)
    results = results.reindex(columns=list(dict.fromkeys([*FIRST_COLUMNS, *results.columns])))
    inputs = pandas.DataFrame([dict(case) for case in listed], index=labels)
    inputs = inputs.rename(columns={name: f"set_{name}" for name in results.columns})
    return pandas.concat([inputs, results], axis="columns")


def labelled(cases: Iterable[Case] | Mapping[Any, Case] | pandas.DataFrame) -> tuple[pandas.Index, list[Case]]:
    import pandas

    labels: Iterable[Hashable]
    listed: list[Any]
    if isinstance(cases, pandas.DataFrame):
        labels, listed = cases.index, list(cases.to_dict("records"))
    elif isinstance(cases, Mapping):
        labels, listed = list(cases), list(cases.values())
    else:
        listed = list(cases)
        labels = range(len(listed))
    for case in listed:
        if not isinstance(case, Mapping):
            raise TypeError(
                f"a case is a dictionary of parameters, not {case!r}; retrograde.grid makes them from lists"
            )
    return labels if isinstance(labels, pandas.Index) else pandas.Index(labels), listed


def outcomes(
    model: ModelLike, cases: list[Case], executor: Executor | None, settings: dict[str, Any]
) -> Iterable[tuple[int, Row]]:
    """The number and the row of each case, as they finish."""
    running: dict[Future[Row], tuple[int, ModelFile, int]] = {}
    finished: SimpleQueue[Future[Row]] = SimpleQueue()

    def send(pool: Executor, index: int, file: ModelFile, attempt: int) -> None:
        future = pool.submit(solve_case, file, settings, (index, attempt))
        running[future] = index, file, attempt
        future.add_done_callback(finished.put)

    try:
        for index, case in enumerate(cases):
            try:
                file = open_model(model, set=case)
                if executor is not None:
                    send(executor, index, file, 1)
                    continue
            except Exception as error:
                yield index, failure(error)
            else:
                yield index, solve_case(file, settings)
        while running and executor is not None:
            future = finished.get()
            index, file, attempt = running.pop(future)
            try:
                row = future.result()
            except Exception as error:
                row = failure(error)
                if attempt < ATTEMPTS:
                    with suppress(Exception):
                        send(executor, index, file, attempt + 1)
                        continue
            yield index, row
    finally:
        for future in running:
            future.cancel()


def solve_case(file: ModelFile, settings: dict[str, Any], _attempt: object = None) -> Row:
    """Runs on a worker. `_attempt` keeps an executor that remembers calls from answering a retry with its failure."""
    try:
        solution = solve(file, **{**settings, "progress": False, "warn": False})
    except Exception as error:
        # A model that has travelled no longer knows its folder, and the row must not depend on that.
        return failure(error) | {"error": describe(error).replace(file.name, os.path.basename(file.name))}
    return {**solution.to_dict(), "error": None}


def failure(error: Exception) -> Row:
    return {"accurate": False, "error": describe(error)}


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, Error) else repr(error)
