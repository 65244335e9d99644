"""A marked function, and one call of it in the form in which calls are compared."""

from __future__ import annotations

import hashlib
import inspect
import json
import logging
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, fields, is_dataclass
from decimal import Decimal
from functools import cached_property, partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from turnout._core.errors import ConfigError, EffectInDoubt
from turnout._runtime import log
from turnout._runtime.callers import can_take, is_async

if TYPE_CHECKING:
    from pydantic import TypeAdapter

NotPerformed = Callable[[Any], bool] | type[Exception] | tuple[type[Exception], ...]


@dataclass(frozen=True)
class Call:
    """`args` are the compared arguments as JSON values; `key` is the business key's JSON text."""

    mark: Mark
    args: dict[str, Any]
    key: str | None

    @cached_property
    def text(self) -> str:
        return _to_text(self.args)


class Deferred(NamedTuple):
    """The call behind an `EffectCall` that has not been made yet."""

    call: Call
    perform: Callable[[], Any]


class Mark:
    """What `@effect` or `@query` was told about a function."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None,
        ignore: Iterable[str],
        key: Callable[..., object] | None = None,
        idempotent: bool = False,
        not_performed: NotPerformed | None = None,
    ) -> None:
        if not callable(function):
            raise ConfigError(
                "@effect and @query go directly on a function, under any @tool. "
                "They take their options by keyword, such as name=."
            )
        if not (name or hasattr(function, "__qualname__")):
            raise ConfigError(f"A {type(function).__name__} has no name of its own. Mark it with name=.")
        self.function = function
        self.name: str = name or function.__qualname__
        self.signature = inspect.signature(function)
        self.key = key
        self.idempotent = idempotent
        self._not_performed = not_performed
        self._ignore = frozenset([ignore] if isinstance(ignore, str) else ignore)
        bodies = (function, type(function).__call__)
        if any(inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body) for body in bodies):
            raise ConfigError(f"{self.name} is a generator, whose results cannot be recorded. Return a list.")
        if is_async(not_performed) or is_async(key):
            raise ConfigError(f"The key= and not_performed= of {self.name} must be plain functions.")
        parameters = self.signature.parameters
        self._keywords = next((p.name for p in parameters.values() if p.kind is p.VAR_KEYWORD), None)
        if (unknown := self._ignore - set(parameters)) and not self._keywords:
            raise ConfigError(f"{self.name} has no parameter {min(unknown)!r} to ignore.")
        if key is not None and not (callable(key) if self._keywords else can_take(key, **parameters)):
            raise ConfigError(
                f"The key= of {self.name} must be a function that takes all of its arguments by keyword, "
                "such as lambda order_id, **_: order_id."
            )

    def bind(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Call:
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given = dict(bound.arguments)
        extra = given.pop(self._keywords) if self._keywords else {}
        compared = given if self._keywords in self._ignore else {**given, **extra}
        values = {
            name: self._as_json(name, value) for name, value in compared.items() if name not in self._ignore
        }
        if self.key is None:
            return Call(self, values, None)
        key = self.key(**given, **extra)
        if key is None or key == "":
            raise self._unusable(f"The key of {self.name} is empty, so it names no operation.")
        return Call(self, values, _to_text(_as_words(self._as_json("key", key))))

    def did_nothing(self, error_or_result: object) -> bool:
        """What `not_performed=` says. A predicate that cannot judge this value has not said so."""
        if isinstance(self._not_performed, type | tuple):
            return isinstance(error_or_result, self._not_performed)
        try:
            return self._not_performed is not None and bool(self._not_performed(error_or_result))
        except Exception:  # noqa: BLE001 - it gets errors and results alike, and may expect only one
            return False

    @property
    def annotation(self) -> Any:
        """The return annotation as written, or Any."""
        written = self.signature.return_annotation
        return Any if written is self.signature.empty else written

    @property
    def namespace(self) -> dict[str, Any]:
        """The globals of the module that wrote the function, also behind a partial or a callable object."""
        inner = inspect.unwrap(self.function)
        while isinstance(inner, partial):
            inner = inspect.unwrap(inner.func)
        return getattr(inner, "__globals__", None) or getattr(
            inspect.unwrap(type(inner).__call__), "__globals__", {}
        )

    @cached_property
    def returns(self) -> TypeAdapter[Any]:
        """Writes and rebuilds results according to the return annotation."""
        from pydantic import PydanticUserError, TypeAdapter

        # Only the return annotation: those of the parameters may name types that exist only for mypy.
        only_return = SimpleNamespace(__annotations__={"return": self.annotation})
        try:
            hints = typing.get_type_hints(only_return, self.namespace, None, True)
            return TypeAdapter(hints["return"])
        except (NameError, PydanticUserError) as error:
            raise ConfigError(
                f"The result of {self.name} cannot be rebuilt from JSON. Annotate it with a module-level "
                "dataclass, pydantic model or plain type."
            ) from error

    def dump(self, result: object) -> list[Any]:
        """The result as JSON in a list of one, or an empty list if it could not be rebuilt from that."""
        try:
            if self.signature.return_annotation is self.signature.empty:
                return [json.loads(json.dumps(result))]
            return [
                self.returns.dump_python(result, mode="json", by_alias=True, round_trip=True, warnings=False)
            ]
        except (ConfigError, TypeError, ValueError):
            return []

    def rebuild(self, stored: list[Any]) -> Any:
        try:
            return self.returns.validate_python(stored[0], strict=False)
        except (ConfigError, IndexError, ValueError) as error:
            raise EffectInDoubt(
                f"{self.name} has already run, but its result cannot be rebuilt from the store. "
                "It must fit a return annotation that pydantic can read from JSON. If an operator gave it, "
                "correct it with `turnout effects ID --performed --result JSON --replace`, "
                "and the ID that settled it."
            ) from error

    def _as_json(self, name: str, value: object) -> Any:
        try:
            return _to_json(value)
        except (TypeError, ValueError, RecursionError) as error:
            raise self._unusable(
                f'Argument "{name}" of {self.name} (a {type(value).__name__}) cannot be written as JSON, so '
                f'calls cannot be compared. Pass an id instead, or leave it out with ignore=["{name}"].'
            ) from error

    def _unusable(self, why: str) -> ConfigError:
        # CrewAI hands a tool's error to the model, so the turn is answered and nobody else would learn of it.
        log.emit(logging.ERROR, "mark.unusable", function=self.name, error=why)
        return ConfigError(why)


def _as_words(key: Any) -> Any:
    """123 and "123" name one operation: a model's tool call and a node can differ in just that."""
    if isinstance(key, dict):
        return {name: _as_words(part) for name, part in key.items()}
    return list(map(_as_words, key)) if isinstance(key, list) else str(key)


def _to_text(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _to_json(value: object) -> Any:
    """A JSON value that is the same for arguments that are equal, such as 100 and 100.0."""
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float:
        return int(value) if value.is_integer() else value
    if isinstance(value, Decimal):
        exact = value.is_finite() and Decimal(str(float(value))) == value
        return _to_json(float(value)) if exact else format(value.normalize(), "f")
    if hasattr(value, "get_secret_value"):  # pydantic would write every secret as the same asterisks
        return f"secret:{hashlib.sha256(ascii(value.get_secret_value()).encode()).hexdigest()}"
    if is_dataclass(value) and not isinstance(value, type):
        return {part.name: _to_json(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, Mapping):
        return {str(_to_json(key)): _to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json(item) for item in value]
    if isinstance(value, Set):
        return sorted(map(_to_json, value), key=_to_text)
    if isinstance(value, Iterator):
        raise TypeError("Reading an iterator would use it up.")
    from pydantic import BaseModel
    from pydantic_core import to_jsonable_python

    if isinstance(value, BaseModel):
        return _to_json(value.model_dump())
    return _to_json(to_jsonable_python(value, bytes_mode="base64"))
