"""Python values as the text of a model file."""

import json
import numbers
import os
import re
from collections.abc import Mapping

from ._expression import Expr, number_text, plain


class Writer:
    """Writes values, and gathers the definitions that long expressions refer to."""

    def __init__(self) -> None:
        self.parts: dict[str, str] = {}

    def value(self, value: object) -> str:
        value = os.fspath(value) if isinstance(value, os.PathLike) else plain(value)
        if isinstance(value, Expr):
            self.parts.update(value._parts)
            return quoted(str(value))
        if isinstance(value, str):
            return quoted(value)
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, numbers.Real):
            return number_text(value)
        if isinstance(value, list):
            return f"[{', '.join(map(self.value, value))}]"
        if isinstance(value, Mapping):
            return f"{{ {', '.join(self.lines(value))} }}"
        raise TypeError(f"a model holds numbers, arrays, text and expressions, not {value!r}")

    def lines(self, entries: Mapping[str, object]) -> list[str]:
        return [f"{key(name)} = {self.value(value)}" for name, value in entries.items() if value is not None]

    def table(self, path: tuple[str, ...], entries: Mapping[str, object]) -> str:
        heading = [f"[{'.'.join(map(key, path))}]"] if path else []
        return "\n".join(heading + self.lines(entries))


def quoted(text: str) -> str:
    # JSON's escapes are all TOML's too, and TOML asks for one more.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else quoted(name)


def overrides(values: Mapping[str, object] | None) -> list[str]:
    """What would follow each `--set`."""
    writer = Writer()
    texts = [f"{name}={writer.value(value)}" for name, value in (values or {}).items()]
    if writer.parts:
        raise ValueError("this expression is too long for `set`: give its value, or put it in the model")
    return texts
