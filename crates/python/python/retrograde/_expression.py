"""Symbolic values. Python's operators write the text of a model file's expressions, and the reader checks it."""

from __future__ import annotations

import hashlib
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Operand: TypeAlias = "Expr | ArrayLike | Iterable[Operand]"

# How tightly an expression binds, as in the model format.
OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(9)

# A longer or deeper operand becomes a definition, so that loops neither double the text nor pass the reader's limits.
LONGEST = 2000
DEEPEST = 30


class Expr:
    """A quantity of a model, which has no value until the model runs."""

    __slots__ = ("_binding", "_depth", "_parts", "_text")

    def __init__(self, text: str, binding: int = ATOM, depth: int = 0, parts: Mapping[str, str] | None = None) -> None:
        self._text, self._binding, self._depth = text, binding, depth
        self._parts = parts or {}

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Expr({self._text!r})"

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"`{self}` is symbolic, so Python cannot tell whether it is true. Write retrograde.where(condition, a, b) "
            "for `if`; &, | and ~ for `and`, `or` and `not`; (a < b) & (b < c) for `a < b < c`; "
            "and retrograde.max and retrograde.min for Python's own"
        )

    def __float__(self) -> NoReturn:
        raise TypeError(f"`{self}` is symbolic, so it is not a number: use retrograde.exp for math.exp, and so on")

    def __index__(self) -> NoReturn:
        raise TypeError(f"`{self}` is symbolic, so Python cannot count or index with it: index a parameter instead")

    def __iter__(self) -> NoReturn:
        raise TypeError(f"`{self}` is symbolic, so Python cannot loop over it: index it, or use retrograde.sum")

    def __getitem__(self, index: Operand | slice | tuple[Operand, ...]) -> Expr:
        if not isinstance(index, slice):
            indices = index if isinstance(index, tuple) else (index,)
            return combine(f"{{}}[{', '.join('{}' for _ in indices)}]", ATOM, (self, ATOM), *loose(indices))
        if index.step is not None:
            raise TypeError("a slice of a symbolic value takes no step")
        ends = [Expr("") if end is None else end for end in (index.start, index.stop)]
        return combine("{}[{}:{}]", ATOM, (self, ATOM), *loose(ends))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Operand, **keywords: object) -> Expr:
        if method != "__call__" or keywords or ufunc.__name__ not in UFUNCS:
            raise TypeError(f"a model has nothing like this use of numpy.{ufunc.__name__}; see retrograde's functions")
        return UFUNCS[ufunc.__name__](*inputs)

    def __array_function__(self, function: Callable[..., object], _: object, inputs: Any, keywords: object) -> Expr:  # noqa: ANN401
        if keywords or function.__name__ not in ARRAY_FUNCTIONS:
            raise TypeError(
                f"a model has nothing like this use of numpy.{function.__name__}; see retrograde's functions"
            )
        name, count = ARRAY_FUNCTIONS[function.__name__]
        if len(inputs) != count:
            raise TypeError(f"on symbolic values, numpy.{function.__name__} takes {count} of its arguments")
        return call(name, *inputs)

    def __neg__(self) -> Expr:
        return combine("-{}", SIGN, (self, POWER))

    def __pos__(self) -> Expr:
        return self

    def __abs__(self) -> Expr:
        return call("abs", self)

    def __invert__(self) -> Expr:
        return combine("not {}", NOT, (self, COMPARISON))

    def __add__(self, other: Operand) -> Expr:
        return UFUNCS["add"](self, other)

    def __radd__(self, other: Operand) -> Expr:
        return UFUNCS["add"](other, self)

    def __sub__(self, other: Operand) -> Expr:
        return UFUNCS["subtract"](self, other)

    def __rsub__(self, other: Operand) -> Expr:
        return UFUNCS["subtract"](other, self)

    def __mul__(self, other: Operand) -> Expr:
        return UFUNCS["multiply"](self, other)

    def __rmul__(self, other: Operand) -> Expr:
        return UFUNCS["multiply"](other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return UFUNCS["divide"](self, other)

    def __rtruediv__(self, other: Operand) -> Expr:
        return UFUNCS["divide"](other, self)

    def __floordiv__(self, other: Operand) -> Expr:
        return UFUNCS["floor_divide"](self, other)

    def __rfloordiv__(self, other: Operand) -> Expr:
        return UFUNCS["floor_divide"](other, self)

    def __mod__(self, other: Operand) -> Expr:
        return call("mod", self, other)

    def __rmod__(self, other: Operand) -> Expr:
        return call("mod", other, self)

    def __pow__(self, other: Operand) -> Expr:
        return UFUNCS["power"](self, other)

    def __rpow__(self, other: Operand) -> Expr:
        return UFUNCS["power"](other, self)

    def __matmul__(self, other: Operand) -> Expr:
        return UFUNCS["matmul"](self, other)

    def __rmatmul__(self, other: Operand) -> Expr:
        return UFUNCS["matmul"](other, self)

    def __and__(self, other: Operand) -> Expr:
        return UFUNCS["bitwise_and"](self, other)

    def __rand__(self, other: Operand) -> Expr:
        return UFUNCS["bitwise_and"](other, self)

    def __or__(self, other: Operand) -> Expr:
        return UFUNCS["bitwise_or"](self, other)

    def __ror__(self, other: Operand) -> Expr:
        return UFUNCS["bitwise_or"](other, self)

    def __lt__(self, other: Operand) -> Expr:
        return UFUNCS["less"](self, other)

    def __le__(self, other: Operand) -> Expr:
        return UFUNCS["less_equal"](self, other)

    def __gt__(self, other: Operand) -> Expr:
        return UFUNCS["greater"](self, other)

    def __ge__(self, other: Operand) -> Expr:
        return UFUNCS["greater_equal"](self, other)

    def __eq__(self, other: Operand) -> Expr:  # type: ignore[override]
        return UFUNCS["equal"](self, other)

    def __ne__(self, other: Operand) -> Expr:  # type: ignore[override]
        return UFUNCS["not_equal"](self, other)

    __hash__ = object.__hash__


def plain(value: object) -> object:
    """A NumPy or pandas value, or any sequence, as Python's own numbers and lists."""
    if isinstance(value, Expr | str | bytes | Mapping):
        return value
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    return list(value) if isinstance(value, Iterable) else value


def number_text(number: numbers.Real) -> str:
    return str(int(number)) if isinstance(number, numbers.Integral) else repr(float(number))


def symbolic(operand: object) -> Expr:
    operand = plain(operand)
    if isinstance(operand, Expr):
        return operand
    if isinstance(operand, numbers.Real):
        text = number_text(operand)
        return Expr(text, SIGN if text.startswith("-") else ATOM)
    if isinstance(operand, list):
        return combine(f"[{', '.join('{}' for _ in operand)}]", ATOM, *loose(operand))
    raise TypeError(f"an expression is made of numbers, arrays and a model's quantities, not of {operand!r}")


def loose(operands: Iterable[object]) -> list[tuple[object, int]]:
    return [(operand, OR) for operand in operands]


def combine(template: str, binding: int, *operands: tuple[object, int]) -> Expr:
    """Fills `template`. Each operand comes with how tightly it must bind to go without brackets."""
    texts, depth, parts = [], 0, dict[str, str]()
    for operand, needed in operands:
        inner = symbolic(operand)
        parts.update(inner._parts)
        if len(inner._text) > LONGEST or inner._depth > DEEPEST:
            name = "_" + hashlib.sha256(inner._text.encode()).hexdigest()[:16]
            parts[name], inner = inner._text, Expr(name)
        bare = inner._binding >= needed
        texts.append(inner._text if bare else f"({inner._text})")
        continues_chain = inner._binding == binding == needed != ATOM
        depth = max(depth, inner._depth + (not continues_chain))
    return Expr(template.format(*texts), binding, depth, parts)


def call(name: str, *arguments: object) -> Expr:
    return combine(f"{name}({', '.join('{}' for _ in arguments)})", ATOM, *loose(arguments))


def infix(sign: str, binding: int, left: int | None = None) -> Callable[..., Expr]:
    return lambda a, b: combine(f"{{}}{sign}{{}}", binding, (a, binding if left is None else left), (b, binding + 1))


def function(name: str) -> Callable[..., Expr]:
    return lambda *arguments: call(name, *arguments)


COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!="}

# By NumPy's names, so that an array on the left of an operator and numpy.exp both work.
UFUNCS: dict[str, Callable[..., Expr]] = {
    "add": infix(" + ", SUM),
    "subtract": infix(" - ", SUM),
    "multiply": infix("*", PRODUCT),
    "divide": infix("/", PRODUCT),
    "matmul": infix(" @ ", PRODUCT),
    "power": infix("^", POWER, left=ATOM),
    "bitwise_and": infix(" and ", AND),
    "bitwise_or": infix(" or ", OR),
    "floor_divide": lambda a, b: call("floor", symbolic(a) / b),
    "negative": lambda a: -a,
    "square": lambda a: a**2,
    "remainder": function("mod"),
    "absolute": function("abs"),
    "maximum": function("max"),
    "minimum": function("min"),
    **{name: infix(f" {sign} ", COMPARISON, left=SUM) for name, sign in COMPARISONS.items()},
    **{name: function(name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh", "floor", "ceil")},
}

# NumPy's name, then the model's and the number of arguments for which the two mean the same.
ARRAY_FUNCTIONS = {
    "where": ("if", 3),
    "clip": ("clamp", 3),
    "interp": ("interp", 3),
    "dot": ("dot", 2),
    **{name: (name, 1) for name in ("sum", "prod", "mean", "cumsum", "min", "max")},
}
