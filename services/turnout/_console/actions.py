"""What the page's forms do. Each calls what the matching command calls, and reports it in the same words."""

from __future__ import annotations

from turnout._console.notices import NOBODY, Form, Notice, Notices
from turnout._core.errors import ConfigError
from turnout._flags.values import readings, short_name
from turnout._release.effects_report import parse_result, print_settlement
from turnout._release.output import Output
from turnout._release.rollout import Rollout, flags_beside, roll_back_all, set_flag, unset_flag
from turnout._release.rollout_report import print_confirmation, print_rollout
from turnout._store.doubts import CannotSettle, settle
from turnout._store.runtime_flags import Change, Superseded, explain_changes, history
from turnout._store.schema import EVERY_DISPATCHER
from turnout._store.store import Store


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
    state, change = form.get("state", ""), _signed("set", form)
    values = {form.get("step", ""), form.get("value", "")} - {""}
    if len(values) != 1:
        raise ConfigError("Choose a step or type a value: one of the two.")
    (value,) = values
    # A program sends no form token, and cannot be asked. For it, `1` is a way to write `true`.
    if "form_token" in form and (choices := readings(value)):
        if form.get("meant") not in choices:
            question = f"Did you mean {' or '.join(choices)}?"
            return Notice("warning", question, ("Nothing is changed yet.",), refused=form, choices=choices)
        value = form["meant"]
    elif form.get("meant", value) != value:
        raise ConfigError(f"You typed {value}, but pressed the button for {form['meant']}. Check the value.")
    try:
        return _notice(f"{state} is set to {value}", set_flag(store, state, value, change, since=_seen(form)))
    except Superseded:
        return _overtaken(store, state, change, form)


def lift(store: Store, form: Form) -> Notice:
    flag, change = form.get("flag", ""), _signed("unset", form)
    try:
        return _notice(f"{short_name(flag)} is lifted", unset_flag(store, flag, change, since=_seen(form)))
    except Superseded:
        return _overtaken(store, flag, change, form)


def explain(notices: Notices, store: Store, form: Form) -> Notice:
    """Add who and why to a rollback that was made without them. Nothing on record is overwritten."""
    change, notice = _signed("explain", form), notices.get(form.get("result", ""))
    unexplained = notice.unexplained(history(store)) if notice else []
    if not unexplained:
        raise ConfigError("That change has its reason already, or the console has restarted since.")
    explain_changes(store, [each.id for each in unexplained], change.author, change.reason, NOBODY)
    return Notice("good", "The history now says who and why")


def settle_effect(store: Store, form: Form) -> Notice:
    change, performed = _signed("settle", form), form.get("outcome") == "performed"
    if form.get("outcome") not in ("performed", "not_performed"):
        raise ConfigError("Say whether it happened.")
    if not form.get("version"):
        raise ConfigError("Give the call's version, which `turnout effects --json` lists.")
    result = parse_result(form.get("result") or None, performed=performed)
    try:
        settled = settle(
            store,
            form.get("call", ""),
            performed=performed,
            result=result,
            author=change.author,
            reason=change.reason,
            dispatcher=change.scope,
            version=form["version"],
        )
    except CannotSettle as refusal:
        # What was found out about an earlier try must not be offered again for this one.
        return Notice("urgent", "Nothing was changed", (str(refusal),), refused={})
    out = _Lines()
    print_settlement(out, settled, has_result=result is not None)
    return Notice("warning" if settled.may_wake else "good", f"{settled.name} is settled", tuple(out.lines))


def _seen(form: Form) -> int | None:
    """A form that was left open must not lift a rollback that its reader has not seen."""
    seen = form.get("seen")
    if seen and not (seen.isdecimal() and len(seen) < 19):
        raise ConfigError('"seen" must be the id of the latest change in the history.')
    return int(seen) if seen else None


def _overtaken(store: Store, name: str, change: Change, form: Form) -> Notice:
    """Only this refusal tells of the later change, so only it gives the form back without its `seen`."""
    (latest,) = history(store, flags_beside(store, name, change.scope), change.scope, limit=1)
    told = (
        f"{short_name(latest.flag)} was changed by {latest.author} ({latest.action}) after you opened "
        "this form. Look at it as it is now, and send the form again if you still mean to."
    )
    return Notice("urgent", "Nothing was changed", (told,), refused={**form, "seen": ""})


def _change(action: str, form: Form) -> Change:
    author, dispatcher = form.get("name") or NOBODY, form.get("dispatcher") or EVERY_DISPATCHER
    return Change(action, author, form.get("reason", ""), dispatcher)


def _signed(action: str, form: Form) -> Change:
    if not (form.get("name") and form.get("reason")):
        raise ConfigError("Give your name and a reason, for the record.")
    return _change(action, form)


def _notice(success: str, rollout: Rollout) -> Notice:
    confirmed, whole = _Lines(), _Lines()
    print_confirmation(confirmed, rollout.confirmation)
    print_rollout(whole, rollout)
    lines = (*confirmed.lines, *rollout.problems)
    details = tuple(line for line in whole.lines if line not in lines)
    if rollout.succeeded:
        return Notice("good", success, lines, rollout, details)
    return Notice("urgent", "Stored, but not in effect everywhere", lines, rollout, details)
