"""`turnout effects`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from turnout._cli.change_options import By, author
from turnout._cli.output import DEFAULT_CONFIG, ConfigOption, JsonOption, Status, reporting
from turnout._cli.store_options import DispatcherOption, StoreOption, find_store, store_option
from turnout._core.errors import ConfigError
from turnout._release.effects_report import describe_doubt, parse_result, print_settlement
from turnout._release.output import Output

if TYPE_CHECKING:
    from turnout._store.doubts import Doubt
    from turnout._store.unmarked import Unmarked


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
    version: Annotated[
        str | None, typer.Option("--if-version", help="Refuse if the call has changed since this listing.")
    ] = None,
    unmarked: Annotated[
        bool, typer.Option("--unmarked", help="List the writes that no @effect covers instead.")
    ] = False,
    by: By = None,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the effects in doubt, or settle one, or list the writes that nobody marked."""
    with reporting(as_json) as out, closing(find_store(store, config)) as opened:
        from turnout._store.doubts import CannotSettle, list_doubts, settle
        from turnout._store.unmarked import list_unmarked

        settling = call is not None or performed or not_performed or result or replace or reason or version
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
                _print_doubts(out, doubts, store_option(opened, store, config))
            return
        if call is None or performed == not_performed or not reason.strip():
            raise ConfigError("To settle a call, give its id, --performed or --not-performed, and --reason.")
        try:
            settled = settle(
                opened,
                call.strip(),
                performed=performed,
                result=parse_result(result, performed=performed),
                replace=replace,
                author=author(by),
                reason=reason,
                dispatcher=dispatcher,
                version=version,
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
            print_settlement(
                out, settled, has_result=result is not None, store_option=store_option(opened, store, config)
            )


def _print_doubts(out: Output, doubts: "Sequence[Doubt]", store_option: str) -> None:
    for doubt in doubts:
        out.line(f"{doubt.id[:12]}  {doubt.name}", "bold")
        for label, value in {**describe_doubt(doubt), "version": doubt.version}.items():
            out.line(f"  {label:<16} {value}")
        out.line()
    if doubts:
        out.line(
            "Settle one with: turnout effects ID --if-version VERSION --performed|--not-performed "
            f"--reason TEXT{store_option}"
        )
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
