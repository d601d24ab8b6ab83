"""The order book."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import retrograde as rg


def test_a_book_with_no_trades_settles_at_its_poisson_law() -> None:
    model = rg.Model("market-making", horizon=30)
    model.table("book", levels=2, beyond=20)
    model.table("ask", market=0, limit=[20, 10], cancel="0.5*ask")
    model.table("bid", market=0, limit=[15, 25], cancel="0.5*bid")
    paths = rg.simulate_book(model, 1000)
    assert not paths.moves.any()
    np.testing.assert_allclose([paths.ask.mean(axis=0), paths.bid.mean(axis=0)], [[40, 20], [30, 50]], rtol=0.03)


def test_more_buyers_raise_the_price() -> None:
    assert rg.simulate_book("book-symmetric", 500, set={"buyers": 5}, horizon=20).moves.mean() > 1


def test_a_calibration_is_that_of_the_command(command: Callable[..., Any], tmp_path: Path) -> None:
    messages, book, model = (tmp_path / name for name in ("messages.csv", "book.csv", "model.toml"))
    rg.write_lobster("book-asymmetric", messages, book, 5000)
    fitted, printed = rg.calibrate(messages, book), command("calibrate", messages, book, "--output", model)
    assert fitted.to_dict() == printed | {"seconds": fitted.seconds} and sum(fitted.events.values()) == 5000
    assert set(printed) <= set(rg.Calibration.__annotations__)
    assert fitted.model == model.read_text() and rg.simulate_book(fitted.model, 500).moves.mean() > 0


def test_wrong_requests_are_named(tmp_path: Path) -> None:
    with pytest.raises(rg.ModelError, match="market-making"):
        rg.simulate_book("gas-storage", 10)
    with pytest.raises(rg.ModelError, match="a file each"):
        rg.write_lobster("book-symmetric", tmp_path / "one.csv", tmp_path / "one.csv", 10)
    with pytest.raises(rg.ModelError, match="missing.csv"):
        rg.calibrate(tmp_path / "missing.csv", tmp_path / "book.csv")
