"""`turnout effects`."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from turnout._cli.change_options import By, author
from turnout._cli.output import JsonOption, Status, reporting
from turnout._cli.store_options import DispatcherOption, StoreOption, open_store
from turnout._core.errors import ConfigError
from turnout._release.output import Output

if TYPE_CHECKING:
    from turnout._store.doubts import Doubt, Settlement
    from turnout._store.unmarked import Unmarked

_CAUSES = {
    "raised": "it ended without saying whether it acted",
    "worker_silent": "its worker is silent, and may only be paused",
    "worker_gone": "its worker is gone",
    "owed": "a turn that was decided failed before performing it",
}


def effects(
    call: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Settle this call. A prefix will do.")
    ] = None,
    performed: Annotated[bool, typer.Option("--performed", help="It happened. Never run it again.")] = False,
    not_performed: Annotated[
        bool, typer.Option("--not-performed", help="It did not happen. A turn may run it again.")
    ] = False,
    result: Annotated[str | None, typer.Option(metavar="JSON", help="What it returned.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Correct an operator's --result.")] = False,
    reason: Annotated[str, typer.Option(help="How you know. Required to settle.")] = "",
    unmarked: Annotated[
        bool, typer.Option("--unmarked", help="List the writes that no @effect covers instead.")
    ] = False,
    by: By = None,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the effects in doubt, or settle one, or list the writes that nobody marked."""
    with reporting(as_json) as out, closing(open_store(store)) as opened:
        from turnout._store.doubts import CannotSettle, list_doubts, settle
        from turnout._store.unmarked import list_unmarked

        settling = call is not None or performed or not_performed or result or replace or reason
        if unmarked:
            if settling:
                raise ConfigError("--unmarked only lists. To settle a call, leave it out.")
            writes = list_unmarked(opened, dispatcher)
            if as_json:
                out.json({"unmarked": list(map(asdict, writes))})
            else:
                _print_unmarked(out, writes)
            return
        if not settling:
            doubts = list_doubts(opened, dispatcher)
            if as_json:
                out.json({"effects": list(map(asdict, doubts))})
            else:
                _print_doubts(out, doubts)
            return
        if call is None or performed == not_performed or not reason.strip():
            raise ConfigError("To settle a call, give its id, --performed or --not-performed, and --reason.")
        if not_performed and result is not None:
            raise ConfigError("A call that was not performed has no result. Leave out --result.")
        try:
            settled = settle(
                opened,
                call.strip(),
                performed=performed,
                result=_parse(result),
                replace=replace,
                author=author(by),
                reason=reason,
                dispatcher=dispatcher,
            )
        except CannotSettle as refusal:
            if as_json:
                out.json({"error": str(refusal)})
            else:
                out.line(f"Nothing was changed. {refusal}", "red")
            raise typer.Exit(Status.FAIL) from None
        if as_json:
            out.json(asdict(settled))
        else:
            _print_settlement(out, settled, has_result=result is not None)


def _parse(result: str | None) -> Any:
    try:
        return None if result is None else json.loads(result)
    except ValueError as error:
        raise ConfigError(f"--result is not JSON: {error}. Text needs quotes, as in '\"pay-1\"'.") from None


def _print_doubts(out: Output, doubts: "Sequence[Doubt]") -> None:
    for doubt in doubts:
        out.line(f"{doubt.id[:12]}  {doubt.name}", "bold")
        details = {
            "conversation": f"{doubt.conversation} (dispatcher {doubt.dispatcher})",
            "arguments": json.dumps(doubt.arguments, ensure_ascii=False),
            "idempotency key": doubt.idempotency_key or "-",
            "age": timedelta(seconds=int(doubt.age_seconds)),
            "cause": doubt.error or _CAUSES[doubt.cause],
        }
        for label, value in details.items():
            out.line(f"  {label:<16} {value}")
        out.line()
    if doubts:
        out.line("Settle one with: turnout effects ID --performed|--not-performed --reason TEXT")
    else:
        out.line("No effect is in doubt.")


def _print_unmarked(out: Output, writes: "Sequence[Unmarked]") -> None:
    if not writes:
        out.line("No unmarked write is on record. Only a Dispatcher(intercept=True) with a store sees them.")
        return
    several = len({write.dispatcher for write in writes}) > 1
    out.table(
        ["State", "Writes to", "From", "Turns", "Last seen"],
        (
            [f"{w.dispatcher} {w.state}" if several else w.state, w.place, w.source, w.turns, w.last_seen]
            for w in writes
        ),
    )
    out.line("Mark each function with @effect. If a write is harmless to repeat, use Intercept(allow=).")


def _print_settlement(out: Output, settled: "Settlement", *, has_result: bool) -> None:
    out.line(f"{settled.name} in {settled.conversation} is settled as {settled.status.replace('_', ' ')}.")
    if settled.status == "performed" and not has_result:
        out.line("A turn that asks for its result gets None. If it needs more, repeat this with --result.")
    elif has_result:
        out.line(f"Keep its id, {settled.id[:12]}, which is no longer listed: --replace needs it.")
    if settled.may_wake:
        risk = " With a retry, it would then happen twice." if settled.status == "not_performed" else ""
        out.line(
            f"Its worker may only be paused, and could still finish the call.{risk} Stop that worker.",
            "yellow",
        )
