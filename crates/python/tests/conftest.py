"""What the tests share."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

import retrograde as rg


@pytest.fixture(scope="session")
def root() -> Path:
    return Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def command(root: Path) -> Callable[..., Any]:
    """Runs the command line that Cargo has built, and gives its JSON."""
    target = root / os.environ.get("CARGO_TARGET_DIR", "target")
    binary = shutil.which("retrograde", path=target / "debug")
    assert binary, "run `cargo build` first"

    def run(*arguments: object) -> Any:  # noqa: ANN401
        done = subprocess.run([binary, *map(str, arguments), "--json"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def storage() -> rg.Solution:
    return rg.solve("gas-storage")
