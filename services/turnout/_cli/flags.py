"""`turnout set`, `unset`, `rollback`, `drill` and `history`. Given a store, they never import the app."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from turnout._cli.change_options import By, Reason, Timeout, change_by
from turnout._cli.output import DEFAULT_CONFIG, ConfigOption, JsonOption, Status, reporting
from turnout._cli.store_options import DispatcherOption, StoreOption, find_store
from turnout._core.errors import ConfigError
from turnout._flags.values import readings, short_name
from turnout._release.output import Output
from turnout._release.rollout_report import (
    confirmation_json,
    describe_change,
    print_confirmation,
    print_result,
    print_rollout,
    rollout_json,
)

if TYPE_CHECKING:
    from turnout._release.rollout import Rollout

_NAME_HELP = "A state, a group or a full flag name."
Name = Annotated[str, typer.Argument(help=_NAME_HELP)]


def set_(
    name: Name,
    value: Annotated[str, typer.Argument(help="false, shadow, shadow:10%, 25%, true, or rules.")],
    reason: Reason = "",
    by: By = None,
    timeout: Timeout = 10,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set a runtime flag, and wait until every live worker confirms."""
    with reporting(as_json) as out, closing(find_store(store, config)) as opened:
        from turnout._release.rollout import set_flag

        _question_a_bare_one(value)
        _report(
            out, set_flag(opened, name, value, change_by("set", by, reason, dispatcher), timeout), as_json
        )


def unset(
    name: Name,
    reason: Reason = "",
    by: By = None,
    timeout: Timeout = 10,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove a runtime flag, and show where the other sources leave the state."""
    with reporting(as_json) as out, closing(find_store(store, config)) as opened:
        from turnout._release.rollout import unset_flag

        _report(out, unset_flag(opened, name, change_by("unset", by, reason, dispatcher), timeout), as_json)


def rollback(
    name: Annotated[str | None, typer.Argument(help=_NAME_HELP)] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every state.")] = False,
    reason: Reason = "",
    by: By = None,
    timeout: Timeout = 10,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Send a state back to legacy, and wait until every live worker confirms."""
    with reporting(as_json) as out, closing(find_store(store, config)) as opened:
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
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Roll a state back, time it, restore it, and record the result."""
    with (
        reporting(as_json) as out,
        closing(find_store(store, config)) as opened,
        _noting_signals() as interrupted,
    ):
        from turnout._release.drill import run_drill

        change = change_by("drill", by, reason, dispatcher)
        result = run_drill(opened, state, change, timeout=timeout, hold=hold, interrupted=interrupted)
        if as_json:
            out.json(
                {
                    "state": result.state,
                    "passed": result.passed,
                    **confirmation_json(result.held),
                    "lifted": confirmation_json(result.lifted),
                    "states": list(map(asdict, result.after)),
                    "meanwhile": list(map(asdict, result.meanwhile)),
                    "problems": result.problems,
                }
            )
        else:
            if result.before and all(position.standing.summary == "legacy" for position in result.before):
                out.line(f"{result.state} was already on legacy, so this timed only the workers' reaction.")
            print_confirmation(out, result.held, "Held on legacy: ")
            print_confirmation(out, result.lifted, "Lifted: ")
            for past in result.meanwhile:
                what = f"{past.action} {past.flag} {past.after}".rstrip()
                out.line(f"Changed meanwhile by {past.author}, and left as it is: {what}", "yellow")
            print_result(out, result.after, result.problems)
            out.line(f"Drill of {result.state} {'passed' if result.passed else 'failed'}.", "bold")
    if not result.passed:
        raise typer.Exit(Status.FAIL)


def history(
    name: Annotated[str | None, typer.Argument(help=_NAME_HELP)] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="How many of the latest changes.")] = 50,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show who changed which runtime flag, when and why, newest first."""
    with reporting(as_json) as out, closing(find_store(store, config)) as opened:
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
                        None if past.is_drill else past.before or None,
                        describe_change(past) if past.is_drill else past.after or None,
                        past.reason or None,
                    ]
                    for past in changes
                ),
            )


def _question_a_bare_one(value: str) -> None:
    """A script is only told, since `1` has always been a way to write `true`.

    One that keeps the terminal and reads the output would wait for ever on a question that nobody sees.
    """
    if len(meanings := readings(value)) == 2:
        share, everyone = meanings
        Output(sys.stderr).line(f"note: {value} means {everyone}. For a share, write {share}.", "yellow")
        if all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
            typer.confirm(f"Set it to {everyone}?", abort=True, err=True)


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


def _report(out: Output, rollout: Rollout, as_json: bool) -> None:
    if as_json:
        out.json(rollout_json(rollout))
    else:
        print_rollout(out, rollout)
    if not rollout.succeeded:
        raise typer.Exit(Status.FAIL)
