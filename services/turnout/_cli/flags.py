"""`turnout set`, `unset`, `rollback`, `drill` and `history`. They need only the store, never the app."""

from __future__ import annotations

import getpass
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from turnout._cli.output import JsonOption, Output, Status, reporting
from turnout._cli.store_options import DispatcherOption, StoreOption, open_store
from turnout._errors import ConfigError
from turnout._flags.values import short_name

if TYPE_CHECKING:
    from turnout._release.positions import Position
    from turnout._release.rollout import Rollout
    from turnout._store.fleet import Confirmation
    from turnout._store.runtime_flags import Change

_NAME_HELP = "A state, a group or a full flag name."
Name = Annotated[str, typer.Argument(help=_NAME_HELP)]
Reason = Annotated[str, typer.Option("--reason", help="Why, for the history.")]
By = Annotated[str | None, typer.Option("--by", help="Who, for the history. Default: the OS user.")]
Timeout = Annotated[float, typer.Option("--timeout", min=0, max=600, help="Seconds to wait for workers.")]


def set_(
    name: Name,
    value: Annotated[str, typer.Argument(help="false, shadow, shadow:10%, 25%, true, or rules.")],
    reason: Reason = "",
    by: By = None,
    timeout: Timeout = 10,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set a runtime flag, and wait until every live worker confirms."""
    with reporting(as_json) as out, closing(open_store(store)) as opened:
        from turnout._release.rollout import set_flag

        _report(
            out, set_flag(opened, name, value, change_by("set", by, reason, dispatcher), timeout), as_json
        )


def unset(
    name: Name,
    reason: Reason = "",
    by: By = None,
    timeout: Timeout = 10,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove a runtime flag, and show where the other sources leave the state."""
    with reporting(as_json) as out, closing(open_store(store)) as opened:
        from turnout._release.rollout import unset_flag

        _report(out, unset_flag(opened, name, change_by("unset", by, reason, dispatcher), timeout), as_json)


def rollback(
    name: Annotated[str | None, typer.Argument(help=_NAME_HELP)] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every state.")] = False,
    reason: Reason = "",
    by: By = None,
    timeout: Timeout = 10,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Send a state back to legacy, and wait until every live worker confirms."""
    with reporting(as_json) as out, closing(open_store(store)) as opened:
        from turnout._release.rollout import roll_back_all, set_flag

        if everything == (name is not None):
            raise ConfigError("Name one state or group, or pass --all.")
        change = change_by("rollback", by, reason, dispatcher)
        if name is None:
            _report(out, roll_back_all(opened, change, timeout), as_json)
        else:
            _report(out, set_flag(opened, name, "false", change, timeout), as_json)


def drill(
    state: Annotated[str, typer.Argument(help="A routed state.")],
    hold: Annotated[float, typer.Option(min=0, max=3600, help="Seconds to stay on legacy.")] = 0,
    reason: Reason = "",
    by: By = None,
    timeout: Timeout = 10,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Roll a state back, time it, restore it, and record the result."""
    with reporting(as_json) as out, closing(open_store(store)) as opened, _noting_signals() as interrupted:
        from turnout._release.drill import run_drill

        change = change_by("drill", by, reason, dispatcher)
        result = run_drill(opened, state, change, timeout=timeout, hold=hold, interrupted=interrupted)
        if as_json:
            out.json(
                {
                    "state": result.state,
                    "passed": result.passed,
                    **_counts(result.held),
                    "lifted": _counts(result.lifted),
                    "states": list(map(asdict, result.after)),
                    "meanwhile": list(map(asdict, result.meanwhile)),
                    "problems": result.problems,
                }
            )
        else:
            if result.before and all(position.standing.summary == "legacy" for position in result.before):
                out.line(f"{result.state} was already on legacy, so this timed only the workers' reaction.")
            _print_confirmation(out, result.held, "Held on legacy: ")
            _print_confirmation(out, result.lifted, "Lifted: ")
            for past in result.meanwhile:
                what = f"{past.action} {past.flag} {past.after}".rstrip()
                out.line(f"Changed meanwhile by {past.author}, and left as it is: {what}", "yellow")
            _print_result(out, result.after, result.problems)
            out.line(f"Drill of {result.state} {'passed' if result.passed else 'failed'}.", "bold")
    if not result.passed:
        raise typer.Exit(Status.FAIL)


def history(
    name: Annotated[str | None, typer.Argument(help=_NAME_HELP)] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="How many of the latest changes.")] = 50,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show who changed which runtime flag, when and why, newest first."""
    with reporting(as_json) as out, closing(open_store(store)) as opened:
        from turnout._release.rollout import flag_history

        changes = flag_history(opened, name, dispatcher, limit)
        if as_json:
            out.json({"changes": list(map(asdict, changes))})
        elif not changes:
            out.line("No runtime flag has been changed.")
        else:
            out.table(
                ["When (UTC)", "Who", "Action", "Flag", "Dispatcher", "From", "To", "Why"],
                (
                    [
                        f"{datetime.fromtimestamp(past.at, UTC):%Y-%m-%d %H:%M:%S}",
                        past.author,
                        past.action,
                        short_name(past.flag),
                        past.dispatcher,
                        *(text or None for text in (past.before, past.after, past.reason)),
                    ]
                    for past in changes
                ),
            )


def change_by(action: str, by: str | None, reason: str, dispatcher: str | None) -> Change:
    from turnout._store.runtime_flags import Change
    from turnout._store.schema import EVERY_DISPATCHER

    try:
        author = by or getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name, and that must not stop a rollback
        author = f"uid {os.getuid()}"
    return Change(action, author, reason, EVERY_DISPATCHER if dispatcher is None else dispatcher)


@contextmanager
def _noting_signals() -> Iterator[Callable[[], bool]]:
    """Ctrl-C and SIGTERM are only noted, so that neither can land inside the write that lifts a hold."""
    received: list[int] = []
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def rollout_json(rollout: Rollout) -> dict[str, Any]:
    return {
        "flags": rollout.values,
        "succeeded": rollout.succeeded,
        **_counts(rollout.confirmation),
        "states": list(map(asdict, rollout.positions)),
        "problems": rollout.problems,
    }


def print_rollout(out: Output, rollout: Rollout) -> None:
    for flag, value in rollout.values.items():
        out.line(f"Stored {flag}={value}" if value else f"Removed {flag} from the store")
    _print_confirmation(out, rollout.confirmation)
    _print_result(out, rollout.positions, rollout.problems)


def _report(out: Output, rollout: Rollout, as_json: bool) -> None:
    if as_json:
        out.json(rollout_json(rollout))
    else:
        print_rollout(out, rollout)
    if not rollout.succeeded:
        raise typer.Exit(Status.FAIL)


def _counts(confirmation: Confirmation) -> dict[str, Any]:
    return {
        "workers": confirmation.workers,
        "confirmed": len(confirmation.confirmed),
        "seconds": round(confirmation.seconds, 3),
        "missing": [worker.label for worker in confirmation.missing],
        "silent": [worker.label for worker in confirmation.silent],
    }


def _print_confirmation(out: Output, confirmation: Confirmation, prefix: str = "") -> None:
    if confirmation.workers:
        count = f"{len(confirmation.confirmed)} of {confirmation.workers} live workers confirmed"
        speed = f" in {confirmation.seconds:.2f} s" if confirmation.confirmed else ""
        out.line(f"{prefix}{count}{speed}.", "green" if confirmation.complete else "red")
    for worker in confirmation.silent:
        out.line(f"Not waited for: {worker.label}, silent for {worker.quiet_for:.0f} s.", "yellow")


def _print_result(out: Output, positions: Iterable[Position], problems: Iterable[str]) -> None:
    for position in positions:
        standing = position.standing
        why = standing.decided_by or standing.reason
        where = f"{position.workers} worker(s) of {position.dispatcher}"
        out.line(f"{position.state} is now {standing.summary} on {where}: {why}")
    for problem in problems:
        out.line(problem, "red")
