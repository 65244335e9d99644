"""A marked function's results on their way into the store, and back."""

from __future__ import annotations

import inspect
import json
import typing
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cached_property, partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from turnout._core.errors import ConfigError, EffectInDoubt
from turnout._journal import exact
from turnout._runtime import log

if TYPE_CHECKING:
    from pydantic import TypeAdapter

MAX_STORED_CHARACTERS = 10_000_000


class Results:
    """A stored result is a list: empty if none was kept, `[json]`, or `[json, exact]` if `json` is lossy."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._function = function
        self._name = name
        written = inspect.signature(function).return_annotation
        self.annotation = Any if written is inspect.Signature.empty else written

    @property
    def namespace(self) -> dict[str, Any]:
        """The globals of the module that wrote the function, also behind a partial or a callable object."""
        inner = inspect.unwrap(self._function)
        while isinstance(inner, partial):
            inner = inspect.unwrap(inner.func)
        return getattr(inner, "__globals__", None) or getattr(
            inspect.unwrap(type(inner).__call__), "__globals__", {}
        )

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        """Writes and rebuilds results according to the return annotation."""
        from pydantic import TypeAdapter

        # Only the return annotation: those of the parameters may name types that exist only for mypy.
        only_return = SimpleNamespace(__annotations__={"return": self.annotation})
        try:
            return TypeAdapter(typing.get_type_hints(only_return, self.namespace, None, True)["return"])
        except Exception as error:
            raise ConfigError(
                f"The result of {self._name} cannot be rebuilt from JSON. Annotate it with a module-level "
                "dataclass, pydantic model or plain type."
            ) from error

    def as_json(self, result: object) -> list[Any]:
        """The result as JSON, perhaps with other types, in a list of one. Empty if it has no such form."""
        with suppress(Exception):
            if self.annotation is Any:
                return [json.loads(json.dumps(result))]
            options: dict[str, Any] = {"by_alias": True, "round_trip": True, "warnings": False}
            return [self.adapter.dump_python(result, mode="json", **options)]
        return []

    def to_store(self, result: object) -> list[Any]:
        """What `rebuild` gives the same value for. Never raises, since the function has already run."""
        plain = self.as_json(result)
        with suppress(Exception):
            return self._checked(plain, result)
        with suppress(Exception):
            return self._checked([*(plain or [None]), exact.encode(result)], result)
        log.warn_once(
            "mark.result_not_kept",
            f"A redelivered message cannot get this {type(result).__name__} back as it was. "
            "Return an id or plain data, or a dataclass or pydantic model that the return annotation names.",
            function=self._name,
        )
        return []

    def _checked(self, stored: list[Any], result: object) -> list[Any]:
        text = json.dumps(stored)
        if len(text) > MAX_STORED_CHARACTERS or not _same(self.rebuild(json.loads(text)), result):
            raise ValueError("The result would not come back as it is.")
        return stored

    def rebuild(self, stored: list[Any]) -> Any:
        try:
            if len(stored) == 2:
                return exact.decode(stored[1])
            return self.adapter.validate_python(stored[0], strict=False)
        except Exception as error:
            raise EffectInDoubt(
                f"{self._name} has already run, but its result cannot be rebuilt from the store. "
                "It must fit a return annotation that pydantic can read from JSON. If an operator gave it, "
                "correct it with `turnout effects ID --performed --result JSON --replace`, "
                "and the ID that settled it."
            ) from error


def _same(one: Any, other: Any) -> bool:
    """Equal, and of the same types throughout."""
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    if is_dataclass(one):
        return all(_same(getattr(one, part.name), getattr(other, part.name)) for part in fields(one))
    if hasattr(one, "model_dump"):
        return _same(dict(one), dict(other))
    return bool(one == other or repr(one) == repr(other) == "nan")
