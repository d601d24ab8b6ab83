"""A solved model."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._errors import AccuracyWarning, ModelError, check_counts
from ._results import Action, Figures, Report, Simulation
from ._tables import Floats, Table, by_name, floats, is_pandas, native
from ._toml import overrides


class Solution(Figures):
    """A value, its error and a policy. The keys of `retrograde solve --json` are its attributes."""

    value: float
    value_error: float | None
    policy_value: float | None
    policy_stderr: float | None
    bound: float | None
    bound_stderr: float | None
    method: str
    backend: str
    seed: int
    seconds: float
    tolerance: float
    accurate: bool
    paths: int
    reason: str
    effort: str
    ending: str
    levels: Floats
    baseline_value: float | None = None
    baseline_stderr: float | None = None
    policy_profit: dict[str, Any] | None = None
    baseline_profit: dict[str, Any] | None = None
    intrinsic_value: float | None = None
    intrinsic_error: float | None = None
    extrinsic_value: float | None = None
    gains: Floats | list[Floats] | None = None
    feedback: list[str] | None = None
    agents: list[dict[str, Any]] | None = None
    sensitivities: dict[str, dict[str, Any]]

    def __init__(self, solved: _native.Solved) -> None:
        self._solved, self.sensitivities = solved, {}
        super().__init__(solved.figures())

    def __reduce__(self) -> tuple[type[Solution], tuple[_native.Solved]]:
        return Solution, (self._solved,)

    def __repr__(self) -> str:
        return self._solved.text().rstrip()

    @property
    def model(self) -> _native.ModelFile:
        """The model as it was solved, which `solve` and `sweep` take."""
        return self._solved.file()

    @property
    def state_names(self) -> list[str]:
        """The components of the state, in the order that an array of states has them."""
        return self._solved.state_names()

    @property
    def control_names(self) -> list[str]:
        """The components of the control."""
        return self._solved.control_names()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model, the policy and the figures to one file, which `load` and the command line read."""
        self._solved.save(path)

    def act(self, states: Table | ArrayLike | None = None, /, *, step: int | None = None, **named: ArrayLike) -> Action:
        """The decision at each state, with the value and its slopes. `step` is the first by default.

        States come as keywords, whose arrays broadcast together; as a dictionary, a pandas table or a CSV file; or as
        one array whose last axis follows `state_names`. A definition that is monotone in one state may stand for it.
        With no states, it is the initial one.
        """
        step, rows, shape = self._batch(states, named, step)
        controls, values, slopes, outside = self._solved.act(step, rows)
        strays = np.asarray(outside.any(axis=1))
        if strays.any():
            which = "the state is" if len(rows) == 1 else f"{strays.sum()} of the {len(rows)} states are"
            warnings.warn(f"{which} outside the region where the policy was trained", AccuracyWarning, stacklevel=2)
        return Action(
            control=by_name(self.control_names, controls.reshape(*shape, controls.shape[1])),
            value=values.reshape(shape)[()],
            slope=by_name(self.state_names, slopes.reshape(*shape, slopes.shape[1])),
            outside=strays.reshape(shape)[()],
        )

    def decide(
        self, states: Table | ArrayLike | None = None, /, *, step: int | None = None, **named: ArrayLike
    ) -> dict[str, Any]:
        """Only the controls of `act`, which is faster."""
        step, rows, shape = self._batch(states, named, step)
        controls = self._solved.decide(step, rows)
        return by_name(self.control_names, controls.reshape(*shape, controls.shape[1]))

    def value_at(
        self, states: Table | ArrayLike | None = None, /, *, step: int | None = None, **named: ArrayLike
    ) -> Floats:
        """Only the values of `act`."""
        step, rows, shape = self._batch(states, named, step)
        return self._solved.value(step, rows).reshape(shape)[()]

    def _batch(
        self, states: Table | ArrayLike | None, named: Mapping[str, ArrayLike], step: int | None
    ) -> tuple[int, Floats, tuple[int, ...]]:
        """The step, a row for each state, and the shape of the batch."""
        step = self._solved.first_step() if step is None else step
        check_counts(step=step)
        if states is not None and named:
            raise TypeError("give the states as keywords or as one argument, not both")
        if states is None and not named:
            states = self._solved.initial_state()
        if states is None or isinstance(states, str | os.PathLike | Mapping) or is_pandas(states):
            table, shape = native(named if states is None else cast("Table", states), self._solved.column_names())
            return step, self._solved.states_from(step, table), shape
        array = np.atleast_1d(floats(states, "states"))
        return step, np.require(array.reshape(-1, array.shape[-1]), requirements="A"), array.shape[:-1]

    def simulate(
        self,
        paths: int | None = None,
        *,
        set: Mapping[str, object] | None = None,
        history: Table | None = None,
        steps: int | None = None,
        keep: int = 100,
        output: str | os.PathLike[str] | None = None,
        seed: int = 0,
    ) -> Simulation:
        """Runs the policy on fresh paths, or along a `history` with a row for each step and one for the end.

        `set` changes the world and not the policy. `steps` is the length of a path that has no end. The first `keep`
        paths come back whole, and all go to the CSV file `output`.
        """
        check_counts(paths=paths, steps=steps, keep=keep, seed=seed)
        table, shape = (None, (0,)) if history is None else native(history, self._solved.column_names())
        if len(shape) != 1:
            raise ModelError(f"a history has one entry for each step, not the shape {shape}")
        request = {"paths": paths, "steps": steps, "seed": seed, "keep": keep, "output": output}
        simulation = Simulation(*self._solved.simulate({**request, "set": overrides(set), "history": table}))
        for note in simulation.notes:
            warnings.warn(note, AccuracyWarning, stacklevel=2)
        return simulation

    def report(self, path: str | os.PathLike[str] | None = None, *, seed: int = 0) -> Report:
        """The page of figures and plots, written to `path` if there is one. `seed` fixes the paths that it shows."""
        check_counts(seed=seed)
        return Report(self._solved.report(seed, path))
