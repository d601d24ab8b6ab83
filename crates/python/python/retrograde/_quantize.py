"""Optimal quantizers."""

from typing import NamedTuple

from . import _native
from ._errors import check_counts
from ._expression import Expr
from ._tables import Floats


class Quantizer(NamedTuple):
    """A row for each point, the chance of each, and the mean squared distance from a draw to the nearest."""

    points: Floats
    weights: Floats
    distortion: float


def quantize(law: Expr | str, points: int, *, size: int | None = None, seed: int = 0) -> Quantizer:
    """At most `points` weighted points that stand best for `law`, or for a vector of `size` independent copies."""
    check_counts(points=points, size=size, seed=seed)
    return Quantizer(*_native.quantize(written_out(law), points, size, seed))


def written_out(law: Expr | str) -> str:
    """A law outside a model has no definitions to refer to."""
    text = str(law)
    for name, part in reversed(list(law._parts.items())) if isinstance(law, Expr) else ():
        text = text.replace(name, f"({part})")
    return text
