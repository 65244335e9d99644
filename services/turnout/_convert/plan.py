"""What a crew or a flow comes to, before it is written and verified."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Plan:
    """The files that are particular to one source, and the way to play that source.

    Attributes:
        files: `graph.py`, which defines `graph`, and the user's moved code, by path within the package.
        inputs: The inputs to verify on. The first is the ordinary one.
        run: Plays the original on some inputs, and gives what the graph calls `output` and `structured`.
        guard: Entered round each play of either side.
        answers: Texts for the model to answer with, because the code may branch on them.
        unchecked: After the plays, says what none of them reached.
        route: The keyword arguments of the route to print, as source.
        ordered: The requests come one at a time, so their order is compared too.
        must_ask: A run that asks no model shows nothing, as when the source catches its crew's error.
        parts: Tools, output models and models that the source names, whether or not a play reaches them.
    """

    files: dict[str, str]
    inputs: list[dict[str, Any]]
    run: Callable[[dict[str, Any]], tuple[Any, Any]]
    notes: list[str] = field(default_factory=list)
    guard: Callable[[], AbstractContextManager[Any]] = nullcontext
    answers: list[str] = field(default_factory=list)
    unchecked: Callable[[], list[str]] = list
    route: list[str] = field(default_factory=list)
    ordered: bool = False
    must_ask: bool = False
    parts: list[Any] = field(default_factory=list)
