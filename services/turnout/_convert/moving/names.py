"""How generated code refers to something."""

from __future__ import annotations

import keyword
import re
from collections.abc import Container
from dataclasses import dataclass


@dataclass(frozen=True)
class Ref:
    """An expression, and the import lines that it needs."""

    code: str
    imports: tuple[str, ...] = ()

    @classmethod
    def to(cls, module: str, name: str, alias: str | None = None) -> Ref:
        alias = alias or name
        return cls(alias, (f"from {module} import {name}" + ("" if alias == name else f" as {alias}"),))

    def named(self, alias: str) -> Ref:
        """The same import under another name. Only for a result of `to`."""
        _, module, _, name, *_ = self.imports[0].split()
        return Ref.to(module, name, alias)


def unused(name: str, taken: Container[str]) -> str:
    """The name itself, or else with the first free number after it."""
    candidate, number = name, 1
    while candidate in taken or keyword.iskeyword(candidate):
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def snake_case(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    words = re.sub(r"\W+", "_", spaced).strip("_").lower()
    return words if words.isidentifier() else f"the_{words}"
