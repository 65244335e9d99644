"""Building the user's crew from some inputs, whichever way it is declared."""

from __future__ import annotations

import asyncio
import inspect
import sys
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

from turnout._convert.moving.modules import is_crewai, is_users
from turnout._convert.refusals import Failed
from turnout._convert.target import Target

_STARRED = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


@dataclass(frozen=True)
class Link:
    """One call on the way to the crew: of the source itself, or else of a `method` of what came before."""

    method: str | None
    declared: list[inspect.Parameter]
    is_async: bool = False

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.declared if each.kind not in _STARRED]


class Builder:
    """`Desk(a).build(b)` has two links, and a `Crew` has none. The parameters of every link are inputs."""

    def __init__(self, target: Target) -> None:
        self._value = target.value
        self.links = list(_links(target))
        declared = {each.name: each for link in self.links for each in link.declared}.values()
        self.parameters = [each for each in declared if each.kind not in _STARRED]
        self.starred = [each for each in declared if each.kind in _STARRED]
        self._tried: set[str] = set()
        self._seen: dict[CodeType, set[int]] = {}

    def arguments(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return {each.name: inputs[each.name] for each in self.parameters if each.name in inputs}

    def build(self, inputs: Mapping[str, Any]) -> Any:
        """What the last link returns: a crew, or what came of running one."""
        if not self.links:
            return self._value.copy()  # a crew remembers its last run
        made, arguments = self._value, repr(self.arguments(inputs))
        is_telling = arguments not in self._tried or self.lines_not_run()
        self._tried.add(arguments)
        with self._traced() if is_telling else nullcontext():
            for link in self.links:
                called = getattr(made, link.method) if link.method else made
                made = called(**{name: inputs[name] for name in link.names if name in inputs})
                made = asyncio.run(made) if link.is_async else made
        return made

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


def _links(target: Target) -> Iterator[Link]:
    from crewai import Crew

    value, method = target.value, target.method
    if method is None and isinstance(value, Crew):
        return
    if method is None and getattr(value, "is_crew_class", False):
        method = _crew_method(value)
    function = getattr(value, method) if method else value
    if not _is_written(function):
        raise Failed(
            f"{target.spec} is of type {type(function).__name__}. Name a Crew, a @CrewBase class, "
            "a Flow class, or a function or Class.method that returns a crew or runs one."
        )
    declared = _parameters(function)
    if method and inspect.isclass(value) and inspect.isfunction(inspect.getattr_static(value, method)):
        yield Link(None, _parameters(value.__init__)[1:] if _is_written(value.__init__) else [])
        declared = declared[1:]
    yield Link(method, declared, inspect.iscoroutinefunction(inspect.unwrap(function)))


def _is_written(function: Any) -> bool:
    """In Python. A class with no `__init__` has that of `object`."""
    return inspect.isfunction(inspect.unwrap(getattr(function, "__func__", function)))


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
