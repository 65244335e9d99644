"""`turnout gate` and `promote`."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from turnout._cli.change_options import By, Reason, Timeout, change_by
from turnout._cli.output import DEFAULT_CONFIG, ConfigOption, JsonOption, Status, reporting
from turnout._cli.store_options import StoreOption, open_store, store_if_any, store_of
from turnout._core.errors import ConfigError
from turnout._release.output import Output
from turnout._release.rollout_report import print_rollout, rollout_json

if TYPE_CHECKING:
    from turnout._release.checks import Check

_STYLES = {"pass": "green", "hold": "yellow", "fail": "red"}
_STATUSES = {"pass": 0, "hold": Status.HOLD, "fail": Status.FAIL}


def gate(
    phase: Annotated[str, typer.Argument(help="A phase's number, or final.")],
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """May this phase start, or legacy be removed? Exits 0 to pass, 1 to fail, 3 to hold."""
    with reporting(as_json) as out:
        from turnout._release.app import load_dispatcher
        from turnout._release.config import load_config
        from turnout._release.gate import run_gate

        phase = phase.strip().lower()
        if phase != "final" and not (phase.isdecimal() and len(phase) < 10):
            raise ConfigError('Name a phase by its number, or "final".')
        app = load_dispatcher(settings := load_config(config))
        with store_if_any(store, app) as opened:
            verdict = run_gate(settings, app, opened, "final" if phase == "final" else int(phase))
        if as_json:
            out.json({"result": verdict.result, **asdict(verdict)})
        else:
            _print_checks(out, verdict.checks)
            what = "Legacy may{} be removed" if phase == "final" else f"Phase {phase} may{{}} start"
            answer = what.format("" if verdict.result == "pass" else " not")
            out.line(f"{verdict.result.upper()}: {answer}{' yet' * (verdict.result == 'hold')}.", "bold")
    raise typer.Exit(_STATUSES[verdict.result])


def promote(
    state: Annotated[str, typer.Argument(help="A routed state.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and change nothing.")] = False,
    reason: Reason = "",
    by: By = None,
    timeout: Timeout = 10,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move a state one step up its ladder if the evidence allows, or say what is missing."""
    with reporting(as_json) as out:
        from turnout._release import promotion
        from turnout._release.app import load_dispatcher
        from turnout._release.config import load_config

        app = load_dispatcher(settings := load_config(config))
        with closing(open_store(store or store_of(app))) as opened:
            change = change_by("promote", by, reason, None)
            step = promotion.promote(settings, app, opened, state, change, dry_run=dry_run, timeout=timeout)
        if as_json:
            summary = {"result": step.result, "state": step.state, "from": step.current, "to": step.target}
            rollout = step.rollout and rollout_json(step.rollout)
            checks = list(map(asdict, step.checks))
            out.json({**summary, "promoted": bool(step.rollout), "checks": checks, "rollout": rollout})
        else:
            _print_checks(out, step.checks)
            if step.rollout:
                print_rollout(out, step.rollout)
            elif step.target and step.result == "pass":
                out.line(f"{step.state} may move from {step.current} to {step.target}.", "bold")
            else:
                out.line(f"{step.state} stays at {step.current}.", "bold")
    raise typer.Exit(_STATUSES[step.result])


def _print_checks(out: Output, checks: Iterable[Check]) -> None:
    for check in checks:
        subject = f"{check.subject} " if check.subject else ""
        out.line(f"{check.result.upper()}  {subject}{check.name}: {check.evidence}", _STYLES[check.result])
        if check.next_step:
            out.line(f"      Next: {check.next_step}")
