"""A graph that waits for an answer, as data that a saver can hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Pause:
    """All that another process needs in order to go on.

    Attributes:
        interrupt: The id of the interrupt that the customer was asked about.
        question: A digest of what the customer was shown.
        nodes: The graph's own nodes that will run again.
        checkpoints: LangGraph's, of the graph and its subgraphs.
        calls: What the nodes that will run again have called, each as the fields of a `Made`.
        context: As the host was given it, so that the host's changes can be told.
    """

    interrupt: str
    question: str
    nodes: list[str]
    checkpoints: list[dict[str, Any]]
    calls: list[list[Any]]
    context: dict[str, Any]
