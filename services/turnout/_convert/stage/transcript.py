"""What one side did in one run, and where two such records first part."""

from __future__ import annotations

import json
import traceback
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from turnout._convert.moving.modules import is_users
from turnout._convert.stage.wire import Asked
from turnout._convert.target import describe, place_of
from turnout._intercept.questions import Question, excerpts, first_parting


@dataclass
class Transcript:
    """`events` has, by kind, all else that is compared: tool calls, callbacks, files and the output."""

    requests: list[Asked] = field(default_factory=list)
    events: dict[str, list[Any]] = field(default_factory=dict)
    error: BaseException | None = None

    @property
    def ending(self) -> str:
        return f"fails: {place_of(self.error)}{describe(self.error)}" if self.error else "ends"


def plain(value: Any) -> Any:
    """JSON values that are equal for a class and its moved copy, and for either engine's results."""
    if hasattr(value, "raw") and hasattr(value, "pydantic"):
        parts = ("raw", "pydantic", "json_dict", "tasks_output", "description", "expected_output")
        return {name: plain(part) for name in parts if (part := getattr(value, name, None))}
    if isinstance(value, BaseModel):
        return {"class": type(value).__name__, "fields": plain(dict(value))}
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = list(map(plain, value))
        return items if isinstance(value, Sequence) else sorted(items, key=str)
    if value is None or type(value) in (str, int, float, bool):
        return value
    return repr(value) if repr(value) != object.__repr__(value) else plain(getattr(value, "__dict__", {}))


def difference(crew: Transcript, graph: Transcript, *, ordered: bool) -> list[str]:
    """Lines that show the first difference. Unless `ordered`, requests may come in any order."""
    requests = [[each.question for each in side.requests] for side in (crew, graph)]
    found = _first_unmatched("request", *requests, ordered=ordered)
    for kind in sorted({*crew.events, *graph.events}, key=lambda kind: kind == "output"):
        events = [[Question("", "", each) for each in side.events.get(kind, ())] for side in (crew, graph)]
        found = found or _first_unmatched(kind, *events, ordered=False)
    if not _end_alike(crew.error, graph.error):
        found += [f"  the {name} {side.ending}" for name, side in (("crew", crew), ("graph", graph))]
    return found


def _end_alike(crew: BaseException | None, graph: BaseException | None) -> bool:
    """Each engine has errors of its own, but one that the user's code raises must be of the same class."""
    if crew is None or graph is None:
        return crew is graph
    is_own = is_users(traceback.extract_tb(crew.__traceback__)[-1].filename)
    return not is_own or type(crew).__name__ == type(graph).__name__


def _first_unmatched(kind: str, crew: list[Question], graph: list[Question], *, ordered: bool) -> list[str]:
    if ordered:
        alike = next((n for n, (a, b) in enumerate(zip(crew, graph)) if a != b), min(len(crew), len(graph)))  # noqa: B905
        sides = [list(enumerate(side, 1))[alike:] for side in (crew, graph)]
    else:
        sides = [_without(crew, graph), _without(graph, crew)]
    if all(sides):
        (number, one), (_, other) = (side[0] for side in sides)
        path, left, right = first_parting(one, other)
        shown = [json.dumps(each, ensure_ascii=False) for each in excerpts(left, right)]
        return [f"  {kind} {number} differs at {path}", f"    crew:  {shown[0]}", f"    graph: {shown[1]}"]
    for name, side in zip(("crew", "graph"), sides, strict=True):
        if side:
            number, extra = side[0]
            content = extra.content["body"]["messages"][-1] if kind == "request" else extra.content
            return [f"  only the {name} has {kind} {number}: {excerpts(content, None)[0]}"]
    return []


def _without(these: list[Question], those: list[Question]) -> list[tuple[int, Question]]:
    left, found = Counter(each.digest for each in those), []
    for number, each in enumerate(these, 1):
        left[each.digest] -= 1
        found += [(number, each)] if left[each.digest] < 0 else []
    return found
