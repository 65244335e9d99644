"""A simulated week of one service: its releases, its traffic, and the operator's real commands."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, Self, TypeVar

from debt_assistant import migration
from debt_assistant.assistant import Assistant
from debt_assistant.conversation.answer import NEGOTIATION
from debt_assistant.demo.traffic import Clock, Customer, Customers
from debt_assistant.settings import Settings
from turnout import Guard, Route
from turnout._release import gate
from turnout._release.config import Config, Gate, Promote, Thresholds
from turnout._release.drill import Drill, run_drill
from turnout._release.golden.report import Report
from turnout._release.promotion import Promotion, promote
from turnout._release.rollout import Rollout, set_flag
from turnout._store.runtime_flags import Change
from turnout._store.store import Store

_GATE = Gate(
    stable_days=1,
    min_turns_per_day=2,
    min_shadow_runs=2,
    states={NEGOTIATION: Thresholds(min_shadow_runs=20)},
)
_GUARD = Guard(max_failure_rate=0.05)
LOWERED = (
    f"To fit a week into a minute, a gate asks for {_GATE.stable_days} stable day of "
    f"{_GATE.min_turns_per_day} turns (default: {Gate().stable_days} of {Gate().min_turns_per_day}),\n"
    f"ladders and shadow runs are short, and the guard allows {_GUARD.max_failure_rate:.0%} failures "
    f"(default: {Guard().max_failure_rate:.0%})."
)

Event = TypeVar("Event")


class Week:
    """Its clock starts seven days ago, and moves only when traffic is played."""

    def __init__(self, settings: Settings, config: Config, golden: Report, url: str) -> None:
        self.golden = golden
        self._config = config
        self._url = url
        self._start = datetime.now(UTC) - timedelta(days=7)
        self._clock = Clock(self._start)
        self._events: list[object] = []
        self._open = ExitStack()
        self._store = self._open.enter_context(closing(Store(url)))
        assistant = self._open.enter_context(Assistant(settings, clock=self._clock))
        self.customers = Customers(assistant, self._clock)
        self._start_worker(migration.ROUTES)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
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

    def gate(self, phase: gate.Phase) -> gate.Verdict:
        config, now = self._with(gate=_GATE), self._clock.now.timestamp()
        return gate.run_gate(config, self.app, self._store, phase, golden=self.golden, now=now)

    def promote(self, state: str, ladder: tuple[str, ...]) -> Promotion:
        config = self._with(gate=_GATE, promote=Promote(ladder=ladder))
        return promote(config, self.app, self._store, state, self._change("promote"), golden=self.golden)

    def set(self, state: str, value: str) -> Rollout:
        return set_flag(self._store, state, value, self._change("set"))

    def drill(self, state: str) -> Drill:
        return run_drill(self._store, state, self._change("drill"))

    def _start_worker(self, routes: Sequence[Route], **options: Any) -> None:
        self.app = migration.build_dispatcher(
            routes,
            store=self._url,
            observers=[self._events.append],
            clock=self._clock,
            guard=_GUARD,
            **options,
        )

    def _with(self, **tables: object) -> Config:
        return replace(self._config, settings=self._config.settings.model_copy(update=tables))

    def _change(self, action: str) -> Change:
        return Change(action, "demo", f"simulated day {self.day}", self.app.name)
