"""The progress of a solve, and the bar that shows it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

# A job that is over by then would only make a bar flicker.
QUIET_SECONDS = 0.3


class Progress(NamedTuple):
    """Where a solve stands: its task, the units done and in all, and its latest estimate."""

    task: str
    done: int
    total: int
    value: float | None
    error: float | None


def is_wanted(progress: bool | None) -> bool:
    """By default there is a bar where somebody is watching: on a terminal, or in a notebook."""
    if progress is not None:
        return progress
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def listener(progress: bool | Callable[[Progress], object] | None) -> Iterator[Callable[..., object] | None]:
    """What the extension calls, ten times a second, with the fields of a `Progress`."""
    if callable(progress):
        yield lambda *fields: progress(Progress(*fields))
    elif not is_wanted(progress):
        yield None
    else:
        from tqdm import tqdm

        layout = "{elapsed} [{bar:20}] {desc}"
        with tqdm(total=1.0, bar_format=layout, leave=False, delay=QUIET_SECONDS, miniters=0, mininterval=0) as bar:

            def show(task: str, done: int, total: int, value: float | None, error: float | None) -> None:
                estimate = (
                    "" if value is None else f"{value:.6g}  " if error is None else f"{value:.6g} ± {error:.2g}  "
                )
                bar.set_description_str(estimate + task, refresh=False)
                bar.n = min(done / max(total, 1), 1.0)
                bar.update(0)

            yield show
