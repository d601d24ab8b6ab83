"""What a policy answers, and what a simulation finds."""

from __future__ import annotations

import copy
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ._tables import Floats, by_name

if TYPE_CHECKING:
    import pandas


def with_arrays(value: object) -> object:
    """JSON with its lists of numbers as arrays, in which null is NaN."""
    if isinstance(value, dict):
        return {key: with_arrays(entry) for key, entry in value.items()}
    if not isinstance(value, list):
        return value
    entries = [with_arrays(entry) for entry in value]
    is_numeric = all(entry is None or isinstance(entry, int | float | np.ndarray) for entry in entries)
    is_even = len({np.shape(entry) for entry in entries if isinstance(entry, np.ndarray)}) <= 1
    return np.array(entries, dtype=np.float64) if entries and is_numeric and is_even else entries


class Figures:
    """Has the keys of a JSON object as attributes."""

    def __init__(self, text: str) -> None:
        self._json: dict[str, Any] = json.loads(text)
        vars(self).update({key: with_arrays(value) for key, value in self._json.items()})

    def to_dict(self) -> dict[str, Any]:
        """The object that the command line prints with `--json`."""
        return copy.deepcopy(self._json)


@dataclass(frozen=True)
class Action:
    """Decisions at a batch of states. Each array has the batch's shape, and one more axis if it is of a vector."""

    control: dict[str, Any]
    """By name: `stop` for a stopping model, `y` and `z` for a BSDE. NaN where no control is admissible."""
    value: Any
    """What is still to be paid, counted at this step."""
    slope: dict[str, Any]
    """The slope of the value in each state."""
    outside: Any
    """Whether the state is outside the region where the policy was trained."""


class Simulation(Figures):
    """The figures of `retrograde simulate`. `simulation["price"]` is a column of the kept paths, by path and step."""

    policy_value: float
    policy_stderr: float
    paths: int
    first_step: int
    steps: int
    seed: int
    standard_deviation: float
    quantiles: dict[str, float]
    expected_shortfall: dict[str, float]
    expected_states: dict[str, Floats]
    expected_controls: dict[str, Floats]
    survival: Floats
    exercise_probabilities: Floats | None
    long_run: dict[str, dict[str, Any]] | None
    outside_share: float
    adjusted_share: float
    notes: list[str]

    def __init__(self, summary: str, payoffs: Floats, columns: list[str], values: Floats) -> None:
        super().__init__(summary)
        self.payoffs = payoffs
        """The discounted total of every path."""
        self.columns = columns
        self._values = values

    def __getitem__(self, name: str) -> Floats:
        if name in self.columns:
            return self._values[..., self.columns.index(name)]
        named = by_name(self.columns, self._values)
        if name not in named:
            raise KeyError(f"no column `{name}`; there are {', '.join(named)}")
        return np.asarray(named[name])

    def to_pandas(self) -> pandas.DataFrame:
        """The kept paths, with a row for each path and step."""
        import pandas

        paths, steps = np.nonzero(~np.isnan(self._values[..., 0]))
        index = pandas.MultiIndex.from_arrays([paths, steps + self.first_step], names=["path", "n"])
        return pandas.DataFrame(self._values[paths, steps, 1:], index, self.columns[1:])

    def __repr__(self) -> str:
        return f"Simulation(policy_value={self.policy_value}, policy_stderr={self.policy_stderr}, paths={self.paths})"


class Report:
    """One self-contained HTML page. A notebook shows it."""

    def __init__(self, html: str) -> None:
        self.html = html

    def _repr_html_(self) -> str:
        from html import escape

        # A frame keeps the page's styles and the notebook's apart.
        style = "width:100%;height:900px;border:0"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return f"<retrograde.Report of {len(self.html) // 1000} kB>"
