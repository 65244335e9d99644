"""What only the running app and its store can tell."""

import time
from collections.abc import Iterator

from turnout._app.dispatcher import Dispatcher
from turnout._release.audit.remark import Remark
from turnout._release.config import Config
from turnout._store.evidence import DAY, Evidence, states_seen
from turnout._store.store import Store


def audit_app(config: Config, app: Dispatcher, store: Store | None) -> Iterator[Remark]:
    """Findings are placed at the line of `turnout.toml` that names the app."""
    lines = config.path.read_text("utf-8-sig").splitlines()
    place = config.path.name, next((n for n, line in enumerate(lines, 1) if config.settings.app in line), 1)
    if app.has_legacy:
        yield Remark("app", *place, "the dispatcher still has a legacy; the migration ends with legacy=None")
    now, days = time.time(), max(config.settings.gate.stable_days, 1)
    seen = states_seen(store, app.name, now - days * DAY) if store else []
    for state in sorted({*(app.states or ()), *seen} - app.routes.keys()):
        yield Remark("app", *place, f"state {state} has no route")
    if store is None:
        yield Remark("unchecked", *place, "no store is set, so traffic was not read: set TURNOUT_STORE_URL")
        return
    for state in seen:
        period = Evidence(store, app.name, state, now, days).period().at_most
        if turns := sum(period[side, "turns"] for side in ("legacy", "no_route", "fallback", "declined")):
            told = f"legacy answered {turns} turn(s) of {state} in the last {days} day(s)"
            if declined := period["declined", "turns"]:
                told += f", of which its graph declined {declined}"
            yield Remark("traffic", *place, told)
