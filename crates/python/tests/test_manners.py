"""A solve shares the interpreter: other threads run, Ctrl-C works, and progress shows."""

import _thread
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

import retrograde as rg

# This solve does not end by itself while a test waits.
ENDLESS: dict[str, Any] = {"model": "seasonal-storage", "tolerance": 1e-12, "time_limit": 120}


class EnoughError(Exception):
    pass


def test_ctrl_c_from_another_thread_stops_a_solve_and_keeps_its_best_answer() -> None:
    # A background job starts with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    has_estimate = threading.Event()

    def press() -> None:
        has_estimate.wait()
        _thread.interrupt_main()

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        rg.solve(**ENDLESS, progress=lambda progress: None if progress.value is None else has_estimate.set())
    best = vars(caught.value)["solution"]
    assert isinstance(best, rg.Solution) and best.ending == "cancelled" and best.value > 0


def test_python_runs_while_another_thread_solves() -> None:
    beats, seen = 0, list[int]()

    def listen(_: rg.Progress) -> None:
        seen.append(beats)
        if len(set(seen)) == 4:
            raise EnoughError

    with ThreadPoolExecutor(1) as pool:
        solving = pool.submit(rg.solve, **ENDLESS, progress=listen)
        while not solving.done():
            beats += 1
    assert isinstance(solving.exception(), EnoughError)


def test_the_bar_shows_only_when_wanted(capsys: pytest.CaptureFixture[str]) -> None:
    rg.solve("gas-storage")
    assert capsys.readouterr() == ("", "")
    rg.solve("gas-storage", tolerance=1e-12, time_limit=3, warn=False, progress=True)
    shown = capsys.readouterr()
    assert shown.out == "" and "-0." in shown.err
