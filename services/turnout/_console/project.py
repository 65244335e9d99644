"""The user's app and its golden suite. Both are slow and may be broken, so no request waits for either."""

from __future__ import annotations

import json
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from turnout._app.dispatcher import Dispatcher
from turnout._core.errors import ConfigError
from turnout._release.app import load_dispatcher
from turnout._release.checks import Check
from turnout._release.config import Config, Promote, load_config
from turnout._release.gate import Phase, Verdict, phases, run_gate
from turnout._release.golden.report import Report
from turnout._release.noise.verdicts import STORED
from turnout._store.store import Store

GREEN_SECONDS = 3600
SUITE_TIMEOUT_SECONDS = 1800


@dataclass(frozen=True)
class GoldenRun:
    report: Report | ConfigError
    at: float


class Project:
    def __init__(self, path: Path) -> None:
        self.golden: GoldenRun | None = None
        self.ladder = Promote().ladder
        self._loaded: tuple[Config, Dispatcher] | str = (
            "The app is still being imported. Refresh in a moment."
        )
        self._suite: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._import = threading.Thread(target=self._load, args=(path,), daemon=True)
        self._import.start()

    @property
    def playing(self) -> bool:
        return self._suite is not None

    def app(self) -> Dispatcher:
        return self._ready()[1]

    def wait_for_app(self) -> Dispatcher | None:
        self._import.join()
        return None if isinstance(self._loaded, str) else self.app()

    def gates(self, store: Store, dispatcher: str | None) -> list[Verdict]:
        """Every phase's gate and the final one, or a `ConfigError` that says why there are none."""
        config, app = self._ready()
        if dispatcher not in (None, app.name):
            raise ConfigError(f'{config.path} names the dispatcher "{app.name}", and not "{dispatcher}".')
        report, doubt = self._golden_evidence(app)
        every: list[Phase] = [*phases(config, app), "final"]
        verdicts = [run_gate(config, app, store, phase, golden=report, verdicts=STORED) for phase in every]
        if doubt is None:
            return verdicts
        held = Check("golden suite", None, "hold", doubt, "Run the golden suite from this page.")
        return [
            replace(each, checks=tuple(held if check.name == held.name else check for check in each.checks))
            for each in verdicts
        ]

    def play_golden(self) -> None:
        """Start a run, unless one is going. It has its own process, in which effects are refused."""
        config, _ = self._ready()
        with self._starting:
            if self._suite is None:
                command = [
                    sys.executable,
                    "-P",
                    "-m",
                    "turnout",
                    "golden",
                    "--json",
                    f"--config={config.path}",
                ]
                self._suite = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
                threading.Thread(target=self._collect, args=(self._suite,), daemon=True).start()

    def close(self) -> None:
        if suite := self._suite:
            suite.kill()

    def _load(self, path: Path) -> None:
        try:
            config = load_config(path)
            self.ladder = config.settings.promote.ladder
            self._loaded = config, load_dispatcher(config)
        except ConfigError as error:
            self._loaded = f"{error}\nRestart the console once that is put right."

    def _ready(self) -> tuple[Config, Dispatcher]:
        if isinstance(self._loaded, str):
            raise ConfigError(self._loaded)
        return self._loaded

    def _golden_evidence(self, app: Dispatcher) -> tuple[Report | ConfigError, str | None]:
        """What to give the gate, and why the suite can only hold, if so. A red run never lapses."""
        run = self.golden
        if run is None:
            doubt = "it has not been run since the console started"
        elif isinstance(run.report, ConfigError):
            return run.report, None
        elif {each.state for each in run.report.coverage} != set(app.routes):
            doubt = "the app's routes have changed since the console started: restart it"
        elif run.report.passed and time.time() - run.at > GREEN_SECONDS:
            doubt = "its last green run is over an hour old: run it again"
        else:
            return run.report, None
        return ConfigError(doubt), doubt

    def _collect(self, suite: subprocess.Popen[bytes]) -> None:
        report: Report | ConfigError
        with suite:
            try:
                found = json.loads(suite.communicate(timeout=SUITE_TIMEOUT_SECONDS)[0])
                error = found.get("error")
                report = ConfigError(error) if error else TypeAdapter(Report).validate_python(found)
            except (subprocess.TimeoutExpired, ValueError):
                suite.kill()
                report = ConfigError("it crashed or hung. Run `turnout golden` to see why.")
        self.golden, self._suite = GoldenRun(report, time.time()), None
