"""A simulated week of one service: its releases, its traffic, and the operator's real commands."""

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeVar

from debt_assistant import migration
from debt_assistant.assistant import Assistant
from debt_assistant.conversation.answer import NEGOTIATION
from debt_assistant.demo.traffic import Clock, Customer, Customers
from debt_assistant.settings import Settings
from turnout import Guard, Route
from turnout.release import Drill, GoldenReport, Promotion, Release, Rollout, Verdict

Phase = int | Literal["final"]

_GATE = {
    "stable_days": 1,
    "min_turns_per_day": 2,
    "min_shadow_runs": 2,
    "states": {NEGOTIATION: {"min_shadow_runs": 20}},
}
_GUARD = Guard(max_failure_rate=0.05)
LOWERED = (
    "To fit a week into a minute, a gate asks for 1 stable day of 2 turns (default: 5 of 20),\n"
    f"ladders and shadow runs are short, and the guard allows {_GUARD.max_failure_rate:.0%} failures "
    f"(default: {Guard().max_failure_rate:.0%})."
)

Event = TypeVar("Event")


class Week:
    """Its clock starts seven days ago, and moves only when traffic is played."""

    def __init__(self, settings: Settings, golden: GoldenReport, url: str) -> None:
        self.golden = golden
        self._url = url
        self._start = datetime.now(UTC) - timedelta(days=7)
        self._clock = Clock(self._start)
        self._events: list[object] = []
        self._open = ExitStack()
        assistant = self._open.enter_context(Assistant(settings, clock=self._clock))
        self.customers = Customers(assistant, self._clock)
        self._start_worker(migration.ROUTES)

    def close(self) -> None:
        self.app.close()
        self._open.close()

    @property
    def day(self) -> int:
        return (self._clock.now - self._start).days + 1

    def release(self, changed: Route | None = None, **options: Any) -> None:
        """Restart the worker on the shipped routes, with at most one of them changed."""
        self.app.close()
        routes = [changed if changed and changed.state == own.state else own for own in migration.ROUTES]
        self._start_worker(routes, **options)

    def play(self, hours: float, customers: Sequence[Customer] = ()) -> int:
        """Spread conversations over some hours. Returns a mark from which `events` can read."""
        mark, step = len(self._events), timedelta(hours=hours) / (len(customers) + 1)
        for number, customer in enumerate(customers, 1):
            self._clock.now += step
            customer(self.app)
            if number % 10 == 0:  # background work keeps up with the simulated clock
                self.app.flush()
        self._clock.now += step
        self.app.flush()
        return mark

    def usual_traffic(self, hours: float) -> int:
        who = self.customers
        return self.play(hours, [who.payer, who.contractor, who.doubter, who.contractor, who.payer])

    def events(self, kind: type[Event], since: int = 0) -> list[Event]:
        return [event for event in self._events[since:] if isinstance(event, kind)]

    def gate(self, phase: Phase) -> Verdict:
        return self._commands().gate(phase, now=self._clock.now.timestamp())

    def promote(self, state: str, ladder: tuple[str, ...]) -> Promotion:
        return self._commands(promote={"ladder": ladder}).promote(state, reason=f"simulated day {self.day}")

    def set(self, state: str, value: str) -> Rollout:
        return self._commands().set(state, value, reason=f"simulated day {self.day}")

    def drill(self, state: str) -> Drill:
        return self._commands().drill(state, reason=f"simulated day {self.day}")

    def _start_worker(self, routes: Sequence[Route], **options: Any) -> None:
        self.app = migration.build_dispatcher(
            routes,
            store=self._url,
            observers=[self._events.append],
            clock=self._clock,
            guard=_GUARD,
            **options,
        )

    def _commands(self, **tables: object) -> Release:
        return Release(self.app, self._url, by="demo", tables={"gate": _GATE, **tables}, golden=self.golden)
