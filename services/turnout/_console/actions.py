"""What the page's forms do, and what the operator is told of it."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from turnout._core.errors import ConfigError
from turnout._release.output import Output
from turnout._release.rollout import Rollout, flag_history, roll_back_all, set_flag
from turnout._release.rollout_report import print_rollout
from turnout._store.runtime_flags import Change, Superseded, history
from turnout._store.schema import EVERY_DISPATCHER
from turnout._store.store import Store

Form = Mapping[str, str]
_LOOK_AGAIN = "Look at it as it is now, and set it again if you still mean to."


@dataclass(frozen=True)
class Notice:
    succeeded: bool
    title: str
    lines: tuple[str, ...] = ()
    at: float = field(default_factory=time.time)


class _Lines(Output):
    """Keeps what a command would print, so that the page and the runbook use the same words."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def line(self, text: str = "", style: str = "") -> None:
        self.lines.append(text)


def roll_back(store: Store, form: Form) -> Notice:
    state = form.get("state", "")
    return _notice(f"{state} is back on legacy", set_flag(store, state, "false", _change("rollback", form)))


def roll_back_everything(store: Store, form: Form) -> Notice:
    return _notice("Every state is back on legacy", roll_back_all(store, _change("rollback", form)))


def set_value(store: Store, form: Form) -> Notice:
    state, change = form.get("state", ""), _change("set", form)
    values = {form.get("step", ""), form.get("value", "")} - {""}
    if len(values) != 1:
        raise ConfigError("Choose a step or type a value: one of the two.")
    if not (form.get("name") and change.reason):
        raise ConfigError("Give your name and a reason, for the history.")
    # Read before the check below, so that the write itself refuses whatever lands after it.
    checked = max((each.id for each in history(store, limit=1)), default=0)
    # A page that was left open must not lift a rollback that its reader has not seen.
    for latest in flag_history(store, state, change.scope, 1):
        if (seen := form.get("seen")) and not (
            seen.isdecimal() and len(seen) < 20 and int(seen) >= latest.id
        ):
            raise ConfigError(
                f"{latest.flag} was changed by {latest.author} ({latest.action}) after your page was loaded. "
                + _LOOK_AGAIN
            )
    (value,) = values
    try:
        return _notice(f"{state} is set to {value}", set_flag(store, state, value, change, since=checked))
    except Superseded:
        raise ConfigError(f"A flag of {state} was changed just now. {_LOOK_AGAIN}") from None


def _change(action: str, form: Form) -> Change:
    author, dispatcher = form.get("name") or "console", form.get("dispatcher") or EVERY_DISPATCHER
    return Change(action, author, form.get("reason", ""), dispatcher)


def _notice(success: str, rollout: Rollout) -> Notice:
    out = _Lines()
    print_rollout(out, rollout)
    title = success if rollout.succeeded else "Stored, but not in effect everywhere"
    return Notice(rollout.succeeded, title, tuple(out.lines))
