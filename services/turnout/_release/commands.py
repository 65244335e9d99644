"""`turnout golden`, `gate`, `promote`, `set` and `drill`, as calls that print nothing."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from turnout._app.dispatcher import Dispatcher
from turnout._core.errors import ConfigError
from turnout._release.config import Settings, load_config
from turnout._release.drill import Drill, run_drill
from turnout._release.gate import Phase, Verdict, run_gate
from turnout._release.golden.report import Report
from turnout._release.golden.suite import run_suite
from turnout._release.promotion import Promotion, promote
from turnout._release.rollout import Rollout, set_flag
from turnout._release.schema import first_mistake
from turnout._store.runtime_flags import Change
from turnout._store.store import Store


def run_golden(config: str | Path = "turnout.toml") -> Report:
    """Play the whole golden suite. A set-up mistake is a `ConfigError`."""
    return run_suite(load_config(config))


class Release:
    """The commands for one dispatcher, on the store at the URL `store`. The history names `by` as author.

    `tables` replace those of the same name in `config`. Without `golden`, a check plays the suite itself.
    """

    def __init__(
        self,
        app: Dispatcher,
        store: str,
        *,
        by: str,
        config: str | Path = "turnout.toml",
        tables: Mapping[str, Any] | None = None,
        golden: Report | None = None,
    ) -> None:
        self._app, self._url, self._by, self._golden = app, store, by, golden
        written = load_config(config)
        try:
            settings = Settings.model_validate({**dict(written.settings), **(tables or {})})
        except ValidationError as error:
            raise ConfigError(f"tables: {first_mistake(error)[1]}") from None
        self._config = replace(written, settings=settings)

    def gate(self, phase: Phase, *, now: float | None = None) -> Verdict:
        """May this phase start, or legacy be removed? Stable days are counted back from `now`."""
        with closing(Store(self._url)) as store:
            return run_gate(self._config, self._app, store, phase, golden=self._golden, now=now)

    def promote(self, state: str, *, reason: str = "") -> Promotion:
        """Move a state one step up its ladder, if the evidence allows."""
        change = self._change("promote", reason)
        with closing(Store(self._url)) as store:
            return promote(self._config, self._app, store, state, change, golden=self._golden)

    def set(self, name: str, value: str, *, reason: str = "") -> Rollout:
        """Give a state, a group or a flag a value, and wait for the workers to confirm it."""
        with closing(Store(self._url)) as store:
            return set_flag(store, name, value, self._change("set", reason))

    def drill(self, state: str, *, reason: str = "") -> Drill:
        """Roll a state back, restore it, and record whether the workers followed."""
        with closing(Store(self._url)) as store:
            return run_drill(store, state, self._change("drill", reason))

    def _change(self, action: str, reason: str) -> Change:
        return Change(action, self._by, reason, self._app.name)
