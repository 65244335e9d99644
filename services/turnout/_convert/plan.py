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
    """

    files: dict[str, str]
    inputs: list[dict[str, Any]]
    run: Callable[[dict[str, Any]], tuple[Any, Any]]
    notes: list[str] = field(default_factory=list)
    guard: Callable[[], AbstractContextManager[Any]] = nullcontext
