"""`turnout prune` and `forget`."""

import sys
import time
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnout._cli.output import DEFAULT_CONFIG, ConfigOption, JsonOption, Status, reporting
from turnout._cli.store_options import DispatcherOption, StoreOption, find_store
from turnout._core.errors import ConfigError
from turnout._core.turn import ConversationKey
from turnout._release.output import Output

if TYPE_CHECKING:
    from turnout._store.store import Store


def prune(
    days: Annotated[int, typer.Option(min=1, max=36_500, help="Keep this many days.")] = 30,
    conversations: Annotated[
        bool, typer.Option("--conversations", help="Also erase idle conversations and their keyed effects.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and delete nothing.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete old ledger rows, settled journals, checkpoints and dead workers. Whatever is in doubt stays."""
    with reporting(as_json) as out, closing(_store_to_erase_from(store, config)) as opened:
        from turnout._cli.savers import find_checkpoints
        from turnout._store import retention

        with find_checkpoints(opened, config, dispatcher) as checkpoints:
            counts = asdict(
                retention.prune(
                    opened, days, dispatcher=dispatcher, conversations=conversations, dry_run=dry_run
                )
            )
            counts |= counts.pop("host_tables")
            if checkpoints:
                counts["checkpoints"] = checkpoints.prune(
                    time.time() - days * 86_400, dispatcher, dry_run=dry_run
                )
        if as_json:
            out.json({"days": days, "dry_run": dry_run, "deleted": counts})
        else:
            out.table(
                [f"Older than {days} days", "Would delete" if dry_run else "Deleted"],
                ([what.replace("_", " "), count] for what, count in counts.items()),
            )


def forget(
    key: Annotated[str, typer.Argument(help="The conversation, as tenant:agent:session.")],
    force: Annotated[
        bool, typer.Option("--force", help="Also drop work that waits, such as a message.")
    ] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase one conversation everywhere: messages, journals, checkpoints, ledger and registered tables."""
    with reporting(as_json) as out, closing(_store_to_erase_from(store, config)) as opened:
        from turnout._cli.savers import find_checkpoints
        from turnout._store import retention

        try:
            conversation = ConversationKey.parse(key)
        except ValueError as error:
            raise ConfigError(str(error)) from None
        with find_checkpoints(opened, config, dispatcher) as checkpoints:
            erased = retention.forget(opened, conversation, dispatcher, force=force)
            if checkpoints:
                erased = replace(
                    erased, rows={**erased.rows, "checkpoints": checkpoints.forget(str(conversation))}
                )
        found = any(erased.rows.values())
        if as_json:
            waiting = {"waiting": erased.waiting} if erased.waiting else {}
            out.json({"rows": erased.rows, "in_doubt": erased.in_doubt, **waiting})
        elif found:
            out.table(["Table", "Erased"], erased.rows.items())
        elif not erased.waiting:
            out.line("The store holds nothing under that key. Check its spelling and its letter case.", "red")
        if erased.in_doubt and not as_json:
            names = ", ".join(erased.in_doubt)
            out.line(f"Erased while in doubt or owed: {names}. Check each with its provider.", "yellow")
        if erased.waiting:
            Output(sys.stderr).line(
                f"warning: work is waiting in {', '.join(erased.waiting)}, so the journal and the "
                "registered tables were not erased. Run this again once a worker has done it, "
                "or add --force to drop it.",
                "yellow",
            )
    if not found:
        raise typer.Exit(Status.FAIL)


def _store_to_erase_from(url: str | None, config: Path) -> "Store":
    """A store that nobody named is named here, since the app's own may depend on the shell and the folder."""
    from turnout._store.address import address_of

    store = find_store(url, config)
    if url is None:
        Output(sys.stderr).line(f"note: this is the app's own store, {address_of(store)}", "yellow")
    return store
