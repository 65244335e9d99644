"""Where a migration stands: each dispatcher's flags, and what its traffic did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from turnout._app.dispatcher import Dispatcher, wiring_of
from turnout._core.errors import ConfigError
from turnout._release.positions import Position, require_dispatcher
from turnout._release.status_report import ignored_settings
from turnout._store.address import address_of
from turnout._store.doubts import Doubt, list_doubts
from turnout._store.fleet import Member, members, past_reports
from turnout._store.report import reported_standing
from turnout._store.runtime_flags import RuntimeFlags, current_flags
from turnout._store.store import Store
from turnout._store.traffic import Traffic, read_traffic

Report = Mapping[str, Any]
Origin = Literal["workers", "app", "last_report", "none"]


@dataclass(frozen=True)
class Routing:
    """One dispatcher's routes and flags: a report for each live worker or, with none, the next best one.

    `ever_reported` is False when the store has never heard from a worker of it, and may be the wrong one.
    """

    name: str
    origin: Origin
    reports: tuple[Report, ...] = ()
    live: tuple[Member, ...] = ()
    silent: tuple[Member, ...] = ()
    ever_reported: bool = True


@dataclass(frozen=True)
class StateStatus:
    """More than one of `positions` means that workers disagree. The commonest is first."""

    state: str
    phase: int | None
    group: str | None
    positions: tuple[Position, ...]
    traffic: Traffic


@dataclass(frozen=True)
class DispatcherStatus:
    routing: Routing
    states: tuple[StateStatus, ...]
    effects_in_doubt: int
    effects_owed: int
    ignored_settings: tuple[str, ...] = ()


@dataclass(frozen=True)
class MigrationStatus:
    """`app_problem` is why the app could not stand in for live workers. `store` is its address."""

    hours: int
    dispatchers: tuple[DispatcherStatus, ...]
    app_problem: str | None
    store: str
    doubts: tuple[Doubt, ...]


def read_routing(
    store: Store, dispatcher: str | None, load_app: Callable[[], Dispatcher] | None = None
) -> tuple[list[Routing], str | None]:
    """Each dispatcher's routing, and why the app failed to load. It is loaded only if no worker is live."""
    present = members(store, dispatcher)
    stand_ins: dict[str, tuple[Origin, Report]] = {
        name: ("last_report", reports[-1]) for name, reports in past_reports(store).items()
    }
    reported, problem = set(stand_ins), None
    if load_app is not None and not any(worker.live for worker in present):
        try:
            app = load_app()
        except ConfigError as error:
            problem = str(error)
        else:
            stand_ins[app.name] = "app", wiring_of(app).report()
    require_dispatcher(dispatcher, stand_ins)
    found = []
    for name in sorted(name for name in stand_ins if dispatcher in (None, name)):
        own = [worker for worker in present if worker.dispatcher == name]
        live, silent = tuple(w for w in own if w.live), tuple(w for w in own if not w.live)
        if live:
            found.append(Routing(name, "workers", tuple(worker.report for worker in live), live, silent))
        else:
            origin, stand_in = stand_ins[name]
            report = _refreshed(stand_in, current_flags(store, name))
            found.append(Routing(name, origin, (report,), (), silent, name in reported))
    return found, problem


def current_reports(app: Dispatcher, store: Store | None) -> tuple[list[Report], int]:
    """What the app's live workers report, and how many they are. With none, the app's own flags stand in."""
    if store is None:
        return [wiring_of(app).report()], 0
    live: list[Report] = [worker.report for worker in members(store, app.name) if worker.live]
    return live or [_refreshed(wiring_of(app).report(), current_flags(store, app.name))], len(live)


def read_status(
    store: Store,
    dispatcher: str | None = None,
    hours: int = 24,
    load_app: Callable[[], Dispatcher] | None = None,
) -> MigrationStatus:
    routings, problem = read_routing(store, dispatcher, load_app)
    traffic = read_traffic(store, hours)
    doubts = list_doubts(store, dispatcher)
    doubted = Counter(doubt.dispatcher for doubt in doubts if doubt.cause != "owed")
    owed = Counter(doubt.dispatcher for doubt in doubts if doubt.cause == "owed")
    only_in_ledger = {*traffic, *doubted, *owed} - {routing.name for routing in routings}
    routings += [Routing(name, "none") for name in sorted(only_in_ledger) if dispatcher in (None, name)]
    fleet = [worker.report for worker in members(store)] + [r for each in routings for r in each.reports]
    dispatchers = tuple(
        DispatcherStatus(
            each,
            _states(each, traffic.get(each.name, {})),
            doubted[each.name],
            owed[each.name],
            tuple(ignored_settings(each.reports, fleet)),
        )
        for each in routings
    )
    return MigrationStatus(hours, dispatchers, problem, address_of(store), doubts)


def _refreshed(stale: Report, current: RuntimeFlags) -> Report:
    """The report with the store's flags as they are now."""
    sources = {"store": current.store, "drill": current.drill}
    routes = {}
    for state, route in stale["routes"].items():
        opinions = [opinion for opinion in route["opinions"] if opinion[1] not in sources]
        for source, values in sources.items():
            opinions += [[flag, source, values[flag], True] for flag in route["flags"] if values.get(flag)]
        routes[state] = {**route, "opinions": opinions}
    return {**stale, "routes": routes}


def _states(routing: Routing, traffic: Mapping[str, Traffic]) -> tuple[StateStatus, ...]:
    routes = {state: route for each in routing.reports for state, route in each["routes"].items()}
    others = {*traffic, *(state for each in routing.reports for state in each["states"])} - set(routes)
    found = []
    for state in [*routes, *sorted(others)]:
        counts = Counter(reported_standing(each, state) for each in routing.reports).most_common()
        where = tuple(
            Position(routing.name, state, standing, n if routing.live else 0) for standing, n in counts
        )
        route = routes.get(state, {})
        found.append(
            StateStatus(state, route.get("phase"), route.get("group"), where, traffic.get(state, Traffic()))
        )
    return tuple(found)
