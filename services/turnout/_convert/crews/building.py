"""Building the user's crew from some inputs, whichever way it is declared."""

from __future__ import annotations

import inspect
import sys
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from types import CodeType, FrameType
from typing import Any

from turnout._convert.moving.modules import is_crewai, is_users
from turnout._convert.refusals import Failed
from turnout._convert.target import Target

_STARRED = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Builder:
    """`method` is the `@crew` method of a class. The parameters of a class or function are inputs."""

    def __init__(self, target: Target) -> None:
        from crewai import Crew

        self._value = value = target.value
        self.is_instance = isinstance(value, Crew)
        self.method = _crew_method(value) if getattr(value, "is_crew_class", False) else None
        function = value.__init__ if self.method else value
        if not (self.is_instance or self.method or inspect.isfunction(inspect.unwrap(value))):
            raise Failed(
                f"{target.spec} is of type {type(value).__name__}. "
                "Name a Crew, a @CrewBase class, a Flow class, or a function that returns a crew."
            )
        declared = [] if self.is_instance else _parameters(function)[bool(self.method) :]
        self.parameters = [each for each in declared if each.kind not in _STARRED]
        is_own = inspect.isfunction(inspect.unwrap(function))  # a class without `__init__` has object's
        self.starred = [each for each in declared if each.kind in _STARRED and is_own]
        self._tried: set[str] = set()
        self._seen: dict[CodeType, set[int]] = {}

    def arguments(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return {each.name: inputs[each.name] for each in self.parameters if each.name in inputs}

    def build(self, inputs: Mapping[str, Any]) -> Any:
        from crewai import Crew

        if self.is_instance:
            return self._value.copy()  # a crew remembers its last run
        arguments = self.arguments(inputs)
        is_new = repr(arguments) not in self._tried
        self._tried.add(repr(arguments))
        with self._traced() if is_new else nullcontext():
            made = self._value(**arguments)
            crew = getattr(made, self.method)() if self.method else made
        if not isinstance(crew, Crew):
            raise TypeError(f"it returns a {type(crew).__name__}, and not a Crew")
        return crew

    def lines_not_run(self) -> list[tuple[str, int]]:
        """In the user's functions that build the crew, the first line of each stretch that no build ran."""
        missed = []
        for code, seen in self._seen.items():
            lines = sorted({line for _, _, line in code.co_lines() if line and line > min(seen, default=0)})
            pairs = zip([None, *lines], lines, strict=False)
            starts = [line for before, line in pairs if line not in seen and before in (None, *seen)]
            missed += [(code.co_filename, line) for line in starts]
        return sorted(set(missed))

    @contextmanager
    def _traced(self) -> Iterator[None]:
        def trace(frame: FrameType, event: str, _: object) -> Any:
            if frame.f_code.co_name == "<module>" or not is_users(frame.f_code.co_filename):
                return None
            if event == "line":
                self._seen.setdefault(frame.f_code, set()).add(frame.f_lineno)
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            yield
        finally:
            sys.settrace(before)


def _crew_method(kind: type) -> str:
    for name, member in vars(kind).items():
        is_wrapper = inspect.isfunction(member) and hasattr(member, "__wrapped__")
        if is_wrapper and is_crewai(member.__globals__["__name__"]):
            return name
    raise Failed(f"{kind.__name__} has no @crew method. Add one, or name a function that returns the crew.")


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    hints: dict[str, Any] = {}
    with suppress(NameError, TypeError):
        hints = typing.get_type_hints(function)
    return [
        each.replace(annotation=hints.get(each.name, each.empty))
        for each in inspect.signature(function).parameters.values()
    ]
