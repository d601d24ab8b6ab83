"""Exceptions and warnings."""

import numbers


class Error(Exception):
    """What the package's own exceptions have in common."""


class ModelError(Error, ValueError):
    """The model, a file or an argument is wrong."""


class NoAnswerError(Error, RuntimeError):
    """The request was sound, but the method diverged or ran out of time before it had an answer."""


class AccuracyWarning(UserWarning):
    """An answer is less accurate than was asked, or a policy was used where it was not trained."""


def check_counts(**counts: object) -> None:
    """Names the keyword that the extension could not take as an unsigned integer."""
    for name, count in counts.items():
        if count is not None and not (isinstance(count, numbers.Integral) and 0 <= int(count) < 2**64):
            raise ModelError(f"`{name}` must be a whole number that is not negative, not {count!r}")
