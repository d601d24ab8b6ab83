"""Models built from Python's operators."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from ._expression import Expr, Operand
from ._toml import Writer

Entry: TypeAlias = "Operand | str | Mapping[str, object]"


class State(Expr):
    """A state of a model. Assign its `next`, or in continuous time its `rate`, once the other names exist."""

    __slots__ = ("next", "rate")

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.next: Entry | None = None
        self.rate: Entry | None = None


class Model:
    """A model under construction. Its methods and keywords are the tables and keys of a model file.

    >>> model = Model("stopping", steps=50, horizon=1, discount=exp(-0.06 * dt))
    >>> price = model.state("price", initial=36)
    >>> price.next = price * exp(0.04 * dt + 0.2 * model.noise("dW", brownian))
    >>> model.payoff(stop=max(40 - price, 0))
    """

    __slots__ = ("_constraints", "_keys", "_names", "_states", "_tables", "discount", "horizon", "name", "steps")

    def __init__(
        self,
        kind: str = "control",
        *,
        name: str = "model",
        description: str | None = None,
        objective: str | None = None,
        steps: Entry | None = None,
        horizon: Entry | None = None,
        discount: Entry | None = None,
        constraints: Iterable[Expr | str] = (),
        **keys: Entry,
    ) -> None:
        """`name` is what errors and reports call it. `steps`, `horizon` and `discount` can also be assigned later."""
        self.name, self.steps, self.horizon, self.discount = name, steps, horizon, discount
        self._keys = {"kind": kind, "description": description, "objective": objective, **keys}
        self._names: set[str] = set()
        self._constraints = list(constraints)
        self._states: list[State] = []
        self._tables: dict[tuple[str, ...], dict[str, object]] = {}

    def parameter(self, name: str, value: Entry) -> Expr:
        """A constant that `set=` can replace: a number, an array, an expression or `{"csv": ..., "column": ...}`."""
        return self._declare(name, ("parameters",), {name: value})

    def define(self, name: str, value: Entry) -> Expr:
        """A named expression, which simulations and reports then show."""
        return self._declare(name, ("define",), {name: value})

    def noise(self, name: str, law: Expr | str, **keys: Entry) -> Expr:
        """A noise, drawn afresh at each step. Keys: `size`, `correlation`, `observed`, `common`."""
        return self._declare(name, ("noise", name), {"law": law, **keys})

    def state(self, name: str, initial: Entry, **keys: Entry) -> State:
        """A state. Keys: `next`, `size`, `range`, `values`, `integer`, `train`."""
        state = State(name)
        state.next, state.rate = keys.pop("next", None), keys.pop("rate", None)
        self._declare(name, ("state", name), {"initial": initial, **keys})
        self._states.append(state)
        return state

    def control(self, name: str, **keys: Entry) -> Expr:
        """A control. Keys: `range`, `values`, `integer`, `size`, `sum`."""
        return self._declare(name, ("control", name), keys)

    def unknown(self, name: str, prior: Expr | str, **keys: Entry) -> Expr:
        """In a mean-field model, a constant that has to be learned."""
        return self._declare(name, ("unknown", name), {"prior": prior, **keys})

    def require(self, *conditions: Expr | str) -> None:
        """Adds constraints."""
        self._constraints.extend(conditions)

    def payoff(self, **keys: Entry) -> None:
        """Sets `running`, `terminal`, `stop`, `allowed`, `until`, `exit`, `driver` or `obstacle`."""
        self.table("payoff", **keys)

    def table(self, *path: str, **keys: Entry) -> None:
        """Sets keys of any other table, such as `solver`."""
        self._tables.setdefault(path, {}).update(keys)

    def _declare(self, name: str, path: tuple[str, ...], keys: Mapping[str, object]) -> Expr:
        if name in self._names:
            raise ValueError(f"this model already has something named `{name}`")
        self._names.add(name)
        self._tables.setdefault(path, {}).update(keys)
        return Expr(name)

    def to_toml(self) -> str:
        """The model file, which the command line takes too."""
        top = {"steps": self.steps, "horizon": self.horizon, "discount": self.discount}
        tables: dict[tuple[str, ...], dict[str, object]]
        tables = {(): {**self._keys, **top, "constraints": self._constraints or None}}
        tables |= {path: dict(keys) for path, keys in self._tables.items()}
        for state in self._states:
            tables["state", str(state)].update(next=state.next, rate=state.rate)
        writer = Writer()
        texts = {path: writer.table(path, keys) for path, keys in tables.items()}
        if writer.parts:
            texts[("define",)] = writer.table(("define",), {**tables.get(("define",), {}), **writer.parts})
        return "\n\n".join(texts.values()) + "\n"

    def __repr__(self) -> str:
        return self.to_toml()
