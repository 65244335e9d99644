"""A marked function, and one call of it in the form in which calls are compared."""

from __future__ import annotations

import hashlib
import inspect
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, fields, is_dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from turnout._core.errors import ConfigError
from turnout._journal.results import Results
from turnout._privacy.checksums import sha256
from turnout._runtime import log
from turnout._runtime.callers import can_take, is_async

Same = Callable[[Mapping[str, Any], Mapping[str, Any]], bool]
NotPerformed = Callable[[Any], bool] | type[Exception] | tuple[type[Exception], ...]


# The names that this process has marked.
known_names: set[str] = set()


@dataclass(frozen=True)
class Call:
    """`args` are the compared arguments as JSON values; `key` is the business key's JSON text.

    `defaults` names the arguments that have their default value. `occurrence` tells apart the equal calls of
    an effect with `repeat=True`, and is empty for the first.
    """

    mark: Mark
    args: dict[str, Any]
    key: str | None
    defaults: frozenset[str] = frozenset()
    occurrence: tuple[str, ...] = ()

    @cached_property
    def text(self) -> str:
        return _to_text(self.args)

    @property
    def fingerprint(self) -> str:
        """Unlike a journal's digest of `text`, it is the same in every turn."""
        return sha256(self.text, self.key or "")

    def is_same_as(self, earlier_args: Mapping[str, Any]) -> bool:
        """What `same=` says. A function that raises has not said so."""
        try:
            return self.mark.same is not None and bool(
                self.mark.same(deepcopy(earlier_args), deepcopy(self.args))
            )
        except Exception as error:  # noqa: BLE001
            log.emit(logging.ERROR, "mark.unusable", function=self.mark.name, error=log.describe(error))
            return False

    def text_in_release_of(self, earlier_args: Mapping[str, Any]) -> str:
        """`text` as the release that stored `earlier_args` would write it, if a parameter came or went."""
        added = self.defaults - earlier_args.keys()
        gone = {} if self.mark.takes_any_keyword else earlier_args
        return _to_text({**gone, **{name: value for name, value in self.args.items() if name not in added}})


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
        repeat: bool = False,
        same: Same | None = None,
    ) -> None:
        # A LangChain tool is callable before langchain-core 1.0.
        if not callable(function) or hasattr(type(function), "tool_call_schema"):
            raise ConfigError(
                "@effect and @query go directly on a function, under any @tool. "
                "They take their options by keyword, such as name=."
            )
        if not (name or hasattr(function, "__qualname__")):
            raise ConfigError(f"A {type(function).__name__} has no name of its own. Mark it with name=.")
        self.function = function
        self.name: str = name or function.__qualname__
        self.signature = inspect.signature(function)
        self.is_named = bool(name)
        self.results = Results(function, self.name)
        self.key = key
        self.repeat = repeat
        self.same = same
        self.idempotent = idempotent
        self._not_performed = not_performed
        paths = [path.split(".") for path in ([ignore] if isinstance(ignore, str) else ignore)]
        self._ignore = frozenset(path[0] for path in paths if len(path) == 1)
        self._ignored_parts = [path for path in paths if len(path) > 1]
        bodies = (function, type(function).__call__)
        if any(inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body) for body in bodies):
            raise ConfigError(f"{self.name} is a generator, whose results cannot be recorded. Return a list.")
        if is_async(not_performed) or is_async(key):
            raise ConfigError(f"The key= and not_performed= of {self.name} must be plain functions.")
        if same is not None and (is_async(same) or not can_take(same, {}, {})):
            raise ConfigError(f"The same= of {self.name} must be a plain function of two mappings.")
        if repeat and key is not None:
            raise ConfigError(f"{self.name} has key=, which means once, and repeat=True. Keep one.")
        parameters = self.signature.parameters
        self._keywords = next((p.name for p in parameters.values() if p.kind is p.VAR_KEYWORD), None)
        if (unknown := {path[0] for path in paths} - set(parameters)) and not self._keywords:
            raise ConfigError(f"{self.name} has no parameter {min(unknown)!r} to ignore.")
        if key is not None and not (callable(key) if self._keywords else can_take(key, **parameters)):
            raise ConfigError(
                f"The key= of {self.name} must be a function that takes all of its arguments by keyword, "
                "such as lambda order_id, **_: order_id."
            )
        known_names.add(self.name)

    @property
    def takes_any_keyword(self) -> bool:
        return self._keywords is not None

    def bind(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Call:
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given = dict(bound.arguments)
        extra = given.pop(self._keywords) if self._keywords else {}
        compared = given if self._keywords in self._ignore else {**given, **extra}
        values = {
            name: self._as_json(name, value) for name, value in compared.items() if name not in self._ignore
        }
        for path in self._ignored_parts:
            _remove(values, path)
        if self.key is None:
            return Call(self, values, None)
        key = self.key(**given, **extra)
        if key is None or key == "":
            raise self._unusable(f"The key of {self.name} is empty, so it names no operation.")
        parameters = self.signature.parameters
        defaults = frozenset(name for name in given if _is_default(given[name], parameters[name]))
        return Call(self, values, _to_text(_as_words(self._as_json("key", key))), defaults)

    def did_nothing(self, error_or_result: object) -> bool:
        """What `not_performed=` says. A predicate that cannot judge this value has not said so."""
        if isinstance(self._not_performed, type | tuple):
            return isinstance(error_or_result, self._not_performed)
        try:
            return self._not_performed is not None and bool(self._not_performed(error_or_result))
        except Exception:  # noqa: BLE001 - it gets errors and results alike, and may expect only one
            return False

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


def _remove(value: Any, path: list[str]) -> None:
    """Take a part out of a JSON value. In a list, a name applies to each item, as `*` does."""
    name, *rest = path
    if isinstance(value, list):
        for item in value:
            _remove(item, rest if name == "*" and rest else path)
    elif isinstance(value, dict):
        for key in [key for key in value if name in (key, "*")]:
            if rest:
                _remove(value[key], rest)
            else:
                del value[key]


def _is_default(value: object, parameter: inspect.Parameter) -> bool:
    with suppress(Exception):  # an array has no single answer to ==
        return value is parameter.default or bool(value == parameter.default)
    return False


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
