"""The options of the commands that record who did something, and why."""

from __future__ import annotations

import getpass
import os
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from turnout._store.runtime_flags import Change

Reason = Annotated[str, typer.Option("--reason", help="Why, for the history.")]
By = Annotated[str | None, typer.Option("--by", help="Who, for the record. Default: the OS user.")]
Timeout = Annotated[float, typer.Option("--timeout", min=0, max=600, help="Seconds to wait for workers.")]


def author(by: str | None) -> str:
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name, and that must not stop a rollback
        return f"uid {os.getuid()}"


def change_by(action: str, by: str | None, reason: str, dispatcher: str | None) -> Change:
    from turnout._store.runtime_flags import Change
    from turnout._store.schema import EVERY_DISPATCHER

    return Change(action, author(by), reason, EVERY_DISPATCHER if dispatcher is None else dispatcher)
