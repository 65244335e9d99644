"""Where states stand on the workers that report them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from turnout._core.errors import ConfigError
from turnout._flags.standing import Standing
from turnout._flags.values import MASTER_FLAG
from turnout._release.schema import suggest
from turnout._store.fleet import Member, past_reports
from turnout._store.report import reported_standing
from turnout._store.store import Store


@dataclass(frozen=True)
class Position:
    """Where a state stands on `workers` of one dispatcher's workers."""

    dispatcher: str
    state: str
    standing: Standing
    workers: int


def positions(workers: Iterable[Member], flags: Collection[str] = (MASTER_FLAG,)) -> tuple[Position, ...]:
    """The states under these flags, each once for every standing that it has, the commonest first."""
    counts = Counter(
        (worker.dispatcher, state, reported_standing(worker.report, state))
        for worker in workers
        for state in worker.states_under(flags)
    )
    found = (Position(*where, count) for where, count in counts.most_common())
    return tuple(sorted(found, key=lambda position: (position.dispatcher, position.state)))


def known_routes(store: Store, dispatcher: str | None) -> dict[str, set[str]]:
    """Every state that a worker has ever reported a route for, with the flags that have a say on it."""
    reports = past_reports(store)
    require_dispatcher(dispatcher, reports)
    routes: dict[str, set[str]] = {}
    for name in reports if dispatcher is None else [dispatcher]:
        for report in reports.get(name, ()):
            for state, route in report["routes"].items():
                routes.setdefault(state, set()).update(route["flags"])
    return routes


def require_dispatcher(name: str | None, known: Collection[str]) -> None:
    """Refuse a name that is not among the known ones. While none is known, any may be right."""
    if name is not None and (name not in known if known else not (name and name.isprintable())):
        raise ConfigError(f'No worker has reported a dispatcher named "{name}". {suggest(name, known)}')
