"""The examples in the manual run, and the package is described once."""

import re
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def run(page: Path) -> dict[str, Any]:
    names: dict[str, Any] = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    return names


@pytest.fixture(autouse=True)
def elsewhere(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def test_the_tutorial_goes_the_whole_way(root: Path, command: Callable[..., Any]) -> None:
    made = run(root / "docs/tutorial.md")
    assert made["decay"] == pytest.approx(0.985**5, abs=0.04)
    solution, replay = made["solution"], made["replay"]
    assert solution.accurate and solution.value > solution.intrinsic_value > 0

    # The replay is the cash of its own flows at last year's prices.
    prices, flows = made["last_year"].to_numpy()[:52], replay["flow"][0, :52]
    cash = (-flows * prices - 0.03 * abs(flows)) @ np.exp(-0.04 * np.arange(52) / 52)
    assert replay.policy_value == pytest.approx(cash) and abs(flows).sum() > 0
    assert "<svg" in Path("cave.html").read_text(encoding="utf-8")

    lines = blocks(root / "docs/tutorial.md", "sh")[0].splitlines()
    action, calmer, page = (command(*shlex.split(line)[1:]) for line in lines)
    assert action["control"] == solution.decide(step=26, price=3, stock=500)
    assert calmer["policy_value"] == solution.simulate(set={"shock_sd": 0.05}).policy_value
    assert Path(page["output"]).read_text(encoding="utf-8") == solution.report().html


def test_the_python_page_runs(root: Path) -> None:
    assert run(root / "docs/python.md")["table"]["accurate"].all()


def test_the_stubs_describe_the_extension() -> None:
    done = subprocess.run([sys.executable, "-m", "mypy.stubtest", "retrograde._native"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_root_installs_the_same_package(root: Path) -> None:
    top, own = (tomllib.loads((root / folder / "pyproject.toml").read_text()) for folder in (".", "crates/python"))
    moved = {"manifest-path": "crates/python/Cargo.toml", "python-source": "crates/python/python"}
    assert top == {**own, "tool": {"maturin": own["tool"]["maturin"] | moved}}
