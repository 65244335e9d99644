"""Everything that the page shows, read from the store."""

from __future__ import annotations

import time
from dataclasses import dataclass

from turnout._console.alerts import Alert, find_alerts
from turnout._console.charts import Chart, draw
from turnout._console.project import Project
from turnout._console.rows import Row, row_of
from turnout._core.errors import ConfigError
from turnout._release.gate import Verdict
from turnout._release.noise.report import StateSample, read_samples
from turnout._release.status import MigrationStatus, read_status
from turnout._store.declines import Declined, list_declines
from turnout._store.differences import Differences, find_differences
from turnout._store.runtime_flags import PastChange, history
from turnout._store.store import Store
from turnout._store.traffic import read_series
from turnout._store.unmarked import Unmarked, list_unmarked

STEP_BY_HOURS = {24: 1, 168: 6}
_SAMPLE = 1_000


@dataclass(frozen=True)
class Overview:
    """`gates` is text when they cannot be shown. `charted` is the row that `charts` are of."""

    status: MigrationStatus
    alerts: list[Alert]
    rows: list[Row]
    charted: Row | None
    charts: list[Chart]
    differences: Differences
    samples: list[StateSample]
    unmarked: list[Unmarked]
    gates: list[Verdict] | str
    history: list[PastChange]
    declines: list[Declined]


def read_overview(
    store: Store, project: Project, dispatcher: str | None, hours: int, chart: tuple[str, str]
) -> Overview:
    """`chart` is the dispatcher and state to chart. Without a match, the one that most needs watching."""
    # Before the flags: a form must never claim to have seen a change that its page does not show.
    changes = history(store, None, dispatcher)
    status = read_status(store, dispatcher, hours, project.app)
    rows = [
        row_of(each.routing.name, state, changes)
        for each in status.dispatchers
        for state in sorted(each.states, key=lambda state: (state.phase is None, state.phase))
    ]
    charted = max(
        rows, key=lambda row: ((row.dispatcher, row.status.state) == chart, *_interest(row)), default=None
    )
    charts = []
    if charted:
        step = STEP_BY_HOURS[hours]
        charts = draw(read_series(store, charted.dispatcher, charted.status.state, hours, step), step)
    gates: list[Verdict] | str
    try:
        gates = project.gates(store, dispatcher)
    except ConfigError as error:
        gates = str(error)
    samples = read_samples(store, None, dispatcher, size=_SAMPLE)
    since = time.time() - hours * 3600
    unmarked, declines = (
        list_unmarked(store, dispatcher, since),
        list_declines(store, None, dispatcher, since),
    )
    alerts = sorted(find_alerts(status, rows, samples, unmarked), key=lambda alert: not alert.urgent)
    differences = find_differences(store, None, dispatcher)
    return Overview(
        status, alerts, rows, charted, charts, differences, samples, unmarked, gates, changes, declines
    )


def _interest(row: Row) -> tuple[bool, bool, int]:
    traffic = row.status.traffic
    canary = row.standing is not None and row.standing.reason == "canary"
    return row.automatic_rollback is not None, canary, traffic.graph.turns + traffic.legacy.turns
