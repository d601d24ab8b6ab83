"""Arrays by name, to and from the extension's matrices, whose columns are single components such as `x[0]`."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ModelError

if TYPE_CHECKING:
    import pandas

Floats: TypeAlias = NDArray[np.float64]
Table: TypeAlias = "str | os.PathLike[str] | Mapping[str, ArrayLike] | pandas.DataFrame | pandas.Series"
NativeTable: TypeAlias = str | os.PathLike[str] | tuple[list[str], Floats, list[str], str | None]


def is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def floats(values: object, name: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError(f"`{name}` must be numbers: {error}") from None


def by_name(names: Sequence[str], values: NDArray[Any]) -> dict[str, Any]:
    """Splits the last axis of `values`, and keeps it for the components of a vector."""
    places: dict[str, int | slice] = {}
    for place, name in enumerate(names):
        stem, _, index = name.rpartition("[")
        if stem and index[:-1].isdigit():
            places[stem] = slice(place - int(index[:-1]), place + 1)
        else:
            places[name] = place
    return {name: values[..., place][()] for name, place in places.items()}


def components(named: Mapping[str, ArrayLike], known: Sequence[str]) -> dict[str, Floats]:
    """The reverse of `by_name`. A name that is not known stays, for the extension to complain of."""
    sizes = {name: np.size(places) for name, places in by_name(known, np.arange(len(known))).items() if np.ndim(places)}
    columns: dict[str, Floats] = {}
    for name, given in named.items():
        values = floats(given, name)
        if name not in sizes:
            columns[name] = values
        elif values.shape[-1:] in [(), (sizes[name],)]:
            columns |= {
                f"{name}[{index}]": values[..., index] if values.ndim else values for index in range(sizes[name])
            }
        else:
            raise ModelError(f"`{name}` has {sizes[name]} components, but the last axis given has {values.shape[-1]}")
    return columns


def native(table: Table, known: Sequence[str]) -> tuple[NativeTable, tuple[int, ...]]:
    """A table as the extension takes it, and the shape to which its arrays broadcast."""
    if isinstance(table, str | os.PathLike):
        return table, (-1,)
    others: list[str] = []
    disordered = None
    if is_pandas(table):
        table, others, disordered = of_pandas(table, known)
    if not isinstance(table, Mapping):
        raise TypeError(f"expected a file, a dictionary of arrays or a pandas table, not {type(table).__name__}")
    columns = components(table, known)
    if not columns:
        raise ModelError(f"nothing here is named as in the model, which has `{'`, `'.join(known[:20])}`")
    try:
        arrays = np.broadcast_arrays(*columns.values())
    except ValueError:
        shapes = ", ".join(f"`{name}` has {values.shape}" for name, values in columns.items())
        raise ModelError(f"the shapes do not fit together: {shapes}") from None
    return (list(columns), np.stack(arrays, axis=-1).reshape(-1, len(arrays)), others, disordered), arrays[0].shape


def of_pandas(table: Any, known: Sequence[str]) -> tuple[dict[str, Any], list[str], str | None]:  # noqa: ANN401
    """The columns that the model knows, the other headings, and the heading of any dates that do not rise."""
    frame = table.to_frame() if table.ndim == 1 else table
    if not frame.columns.is_unique:
        raise ModelError(f"the table has two columns named `{frame.columns[frame.columns.duplicated()][0]}`")
    clocks = [(frame.index.name or "index", frame.index), *frame.items()]
    disordered = (str(name) for name, dates in clocks if dates.dtype.kind == "M" and not dates.is_monotonic_increasing)
    named = {name: frame[name] for name in frame.columns if name in known}
    return named, [str(name) for name in frame.columns if name not in named], next(disordered, None)
