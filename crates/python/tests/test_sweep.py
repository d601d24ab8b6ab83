"""Sweeps, here and on other processes."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from distributed.diagnostics.plugin import SchedulerPlugin

import retrograde as rg

SMALL = {"steps": 8}
CASES: list[dict[str, Any]] = [*rg.grid(capacity=[5, 6, 7], a_in=[0.06, 0.1]), {"capacity": -1}, {"capacty": 5}]


def same(found: pd.DataFrame, expected: pd.DataFrame) -> None:
    pd.testing.assert_frame_equal(found.drop(columns="seconds"), expected.drop(columns="seconds"), check_exact=True)


@pytest.fixture(scope="module")
def local() -> pd.DataFrame:
    return rg.sweep("gas-storage", CASES, set=SMALL)


def test_each_row_is_a_solve_or_its_error(local: pd.DataFrame) -> None:
    assert list(local["value"][:6]) == [rg.solve("gas-storage", set=SMALL | case).value for case in CASES[:6]]
    assert list(local["capacity"][:6]) == [5, 5, 6, 6, 7, 7]
    assert list(local["accurate"]) == [True] * 6 + [False] * 2
    assert list(local["error"].isna()) == [True] * 6 + [False] * 2
    assert "did you mean `capacity`" in local["error"][7]


def test_a_portfolio_keeps_its_labels(local: pd.DataFrame) -> None:
    book = {"north": CASES[0], "south": CASES[3]}
    for cases in (book, pd.DataFrame.from_dict(book, orient="index")):
        values = rg.sweep("gas-storage", cases, set=SMALL)["value"]
        assert values.to_dict() == {"north": local["value"][0], "south": local["value"][3]}


def test_a_sweep_of_nothing_or_of_failures_has_the_usual_columns() -> None:
    assert list(rg.sweep("gas-storage", [])["value"]) == []
    assert rg.sweep("gas-storage", [{"nothing": 1}])["value"].isna().all()


def test_slips_that_would_fail_every_case_are_raised() -> None:
    with pytest.raises(TypeError, match="retrograde.grid"):
        rg.sweep("gas-storage", {"capacity": [5, 6]})  # type: ignore[arg-type]
    with pytest.raises(TypeError, match="tolerence"):
        rg.sweep("gas-storage", CASES, tolerence=0.1)


def test_threads_give_the_local_table(local: pd.DataFrame) -> None:
    with ThreadPoolExecutor(3) as pool:
        same(rg.sweep("gas-storage", CASES, pool, set=SMALL), local)


@pytest.mark.parametrize(
    "start", [name for name in ("fork", "spawn") if name in multiprocessing.get_all_start_methods()]
)
def test_processes_give_the_local_table_after_a_solve_in_their_parent(local: pd.DataFrame, start: str) -> None:
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) as pool:
        same(rg.sweep("gas-storage", CASES, pool, set=SMALL, threads=None), local)


class Unreliable(Executor):
    """Loses the first calls that it is given."""

    def __init__(self, losses: int) -> None:
        self.losses = losses

    def submit(self, function: Any, /, *arguments: Any, **keywords: Any) -> Future[Any]:  # noqa: ANN401
        future: Future[Any] = Future()
        self.losses -= 1
        if self.losses >= 0:
            future.set_exception(ConnectionError("the worker is gone"))
        else:
            future.set_result(function(*arguments, **keywords))
        return future


def test_a_lost_case_is_sent_again_but_not_for_ever(local: pd.DataFrame) -> None:
    same(rg.sweep("gas-storage", CASES, Unreliable(8), set=SMALL), local)
    assert "the worker is gone" in rg.sweep("gas-storage", CASES[:1], Unreliable(100))["error"][0]


def test_a_cluster_that_loses_a_worker_midway_gives_the_local_table(tmp_path: Path) -> None:
    curve, model = tmp_path / "curve.csv", tmp_path / "cave.toml"
    curve.write_text("day,price\n" + "".join(f"{day},{30 - 5 * (day < 20)}\n" for day in range(40)))
    model.write_text(rg.models()["seasonal-storage"])
    shared = {"steps": 40, "least_fill": [0] * 4, "forward": {"csv": curve, "column": "price"}}
    cases: list[dict[str, Any]] = [*rg.grid(capacity=range(100, 340, 20)), {"capacity": -1}]
    expected = rg.sweep(model, cases, set=shared)

    class Killer(SchedulerPlugin):
        """Once a few cases are done, kills a worker that still has some."""

        done, lost = 0, 0
        gone = threading.Event()

        def transition(self, key: object, start: str, finish: str, *_: object, **details: Any) -> None:  # noqa: ANN401
            self.done += finish == "memory"
            if self.done >= 3 and not self.lost:
                busiest = max(cluster.scheduler.workers.values(), key=lambda worker: len(worker.processing))
                self.lost = len(busiest.processing)
                if self.lost:
                    os.kill(pids[busiest.address], signal.SIGKILL)

        def remove_worker(self, *_: object, **details: Any) -> None:  # noqa: ANN401
            self.gone.set()

    loopback: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        pids, killer = client.run(os.getpid), Killer()
        cluster.scheduler.add_plugin(killer)
        found = rg.sweep(model, cases, client.get_executor(), set=shared)
        assert killer.lost > 0 and killer.gone.wait(120)
        cluster.scheduler.remove_plugin(
            next(name for name, each in cluster.scheduler.plugins.items() if each is killer)
        )
    same(found, expected)
    assert list(found["accurate"]) == [True] * 12 + [False]
