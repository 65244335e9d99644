"""One row of the routing table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from turnout._core.errors import ConfigError
from turnout._core.turn import Turn
from turnout._flags.values import MASTER_FLAG, flag_name
from turnout._parity.compare import check_rules
from turnout._parity.places import Rules


@dataclass(frozen=True, eq=False)
class Route:
    """Gives one conversation state a graph.

    Attributes:
        graph: A compiled `StateGraph`, with no checkpointer or static interrupt of its own.
        phase: The step of the migration that this state belongs to.
        group: Lets `MIGRATE_<GROUP>_TO_LANGGRAPH` speak for several states.
        compare: How replies are judged: "exact", "facts", "meaning", a function, or those by path.
        ignore: Paths whose differences are excused. They stay visible.
        timeout: Seconds after which legacy answers instead. The graph stops at its next node.
        step_limit: Steps after which legacy answers instead. By default the graph's own limit, or else 25.
        context_keys: Copied from the context to keys of their own in the graph, and back.
        to_input: Builds the graph's input from the turn, in place of the standard keys.
        to_outcome: Builds the outcome from the graph's final values and the turn.
        invoke_options: Gives `invoke` its own `context` or `config`. Dry runs leave out its callbacks.
        baseline: The share of shadowed turns on which legacy is played again, to measure its own noise.
        stream: The nodes whose model calls a streaming client hears. "agent/model" is one in a subgraph.
        resumable: Lets the graph call `interrupt()`. The customer's next message resumes it.
        on_interrupt: Builds the outcome from the interrupt's value and the turn.
        to_resume: Builds what `interrupt()` returns from the next turn. By default that is its text.
    """

    state: str
    graph: Any
    _: KW_ONLY
    phase: int = 1
    group: str | None = None
    compare: Rules = "exact"
    ignore: Sequence[str] = ()
    timeout: float | None = None
    step_limit: int | None = None
    context_keys: Sequence[str] = ()
    to_input: Callable[[Turn], Any] | None = None
    to_outcome: Callable[[Any, Turn], Any] | None = None
    invoke_options: Callable[[Turn], Mapping[str, Any]] | None = None
    baseline: float = 0.0
    stream: Sequence[str] = ()
    resumable: bool = False
    on_interrupt: Callable[[Any, Turn], Any] | None = None
    to_resume: Callable[[Turn], Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.state, str) or not self.state.strip():
            raise ConfigError("A route's state must be a non-empty string.")
        if self.timeout is not None and not self.timeout > 0:
            raise ConfigError(f'Route "{self.state}": timeout must be above 0 seconds, or None.')
        if (self.step_limit is not None and self.step_limit < 1) or self.phase < 1:
            raise ConfigError(f'Route "{self.state}": step_limit and phase start at 1.')
        for name in ("context_keys", "stream"):
            if isinstance(given := getattr(self, name), str):
                raise ConfigError(f'Route "{self.state}": {name} is a list, such as ["{given}"].')
        if not 0 <= self.baseline <= 1:
            raise ConfigError(f'Route "{self.state}": baseline is a share between 0 and 1, such as 0.1.')
        if (self.on_interrupt or self.to_resume) and not self.resumable:
            raise ConfigError(f'Route "{self.state}": on_interrupt and to_resume need resumable=True.')
        check_rules(self.compare, self.ignore)

    @property
    def flags(self) -> tuple[str, ...]:
        """The flags that have a say on this state: its own, its group's and the master switch."""
        names = (self.state, self.group) if self.group else (self.state,)
        return (*dict.fromkeys(map(flag_name, names)), MASTER_FLAG)
