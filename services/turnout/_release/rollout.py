"""Changing runtime flags, and finding out whether the change took effect. Needs only the store."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from turnout._core.errors import ConfigError
from turnout._flags.decision import Opinion
from turnout._flags.standing import stand
from turnout._flags.values import ACCEPTED, FLAG_NAME, MASTER_FLAG, flag_name, parse, short_name
from turnout._release.positions import Position, known_routes, positions, require_dispatcher
from turnout._release.rollout_report import how_to_lift
from turnout._release.schema import suggest
from turnout._store.address import address_of
from turnout._store.fleet import Confirmation, confirm, past_reports
from turnout._store.runtime_flags import Change, PastChange, change_flags, history
from turnout._store.store import Store

TIMEOUT_SECONDS = 10.0
MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Rollout:
    """A change that is stored. `problems` say why it may not be in effect on every worker.

    `change_id` is the last of its entries in the history.
    """

    values: Mapping[str, str]
    confirmation: Confirmation
    positions: tuple[Position, ...]
    problems: tuple[str, ...]
    change_id: int = 0

    @property
    def succeeded(self) -> bool:
        return not self.problems


def set_flag(
    store: Store,
    name: str,
    value: str,
    change: Change,
    timeout: float = TIMEOUT_SECONDS,
    *,
    since: int | None = None,
) -> Rollout:
    """Give a state, a group or a flag a value. A bad name or value raises, and writes nothing.

    With `since`, a change id, a later change to any flag of a state under `name` raises `Superseded`.
    """
    value = " ".join(value.split())
    if not parse(value) or not value.isprintable():
        raise ConfigError(f'"{value}" is not a flag value, so nothing was changed. {ACCEPTED}')
    values = {find_flag(store, name, change.scope): value}
    unless_changed = None if since is None else (flags_beside(store, name, change.scope), since)
    return roll_out(store, values, change, timeout, unless_changed=unless_changed)


def unset_flag(
    store: Store, name: str, change: Change, timeout: float = TIMEOUT_SECONDS, *, since: int | None = None
) -> Rollout:
    """Withdraw the store's opinion, which leaves the other sources to decide. `since` is as in `set_flag`."""
    values = {find_flag(store, name, change.scope): ""}
    unless_changed = None if since is None else (flags_beside(store, name, change.scope), since)
    return roll_out(store, values, change, timeout, unless_changed=unless_changed)


def roll_back_all(store: Store, change: Change, timeout: float = TIMEOUT_SECONDS) -> Rollout:
    """Turn off every known state by its own flag, so that each can be turned on again alone."""
    flags = sorted(map(flag_name, known_routes(store, change.scope))) or [MASTER_FLAG]
    return roll_out(store, dict.fromkeys(flags, "false"), change, timeout)


def flag_history(store: Store, name: str | None, dispatcher: str | None, limit: int) -> list[PastChange]:
    """The latest changes: all of them, or those to a name's flag and, for a state, its group's and master."""
    require_dispatcher(dispatcher, past_reports(store))
    flags = None if name is None else _flags_over(store, name, dispatcher)
    return history(store, flags, dispatcher, limit=limit)


def flags_beside(store: Store, name: str, dispatcher: str | None) -> set[str]:
    """A name's flag, and every other that has a say on one of the same states."""
    flag = find_flag(store, name, dispatcher)
    return {flag}.union(*(flags for flags in known_routes(store, dispatcher).values() if flag in flags))


def _flags_over(store: Store, name: str, dispatcher: str | None) -> set[str]:
    flag, routes = find_flag(store, name, dispatcher), known_routes(store, dispatcher)
    return next((flags for state, flags in routes.items() if flag_name(state) == flag), {flag})


def find_flag(store: Store, name: str, dispatcher: str | None) -> str:
    """The flag that a state, a group or a flag's own name means, in any letter case."""
    typed = name.strip().upper()
    if not 0 < len(typed) <= MAX_NAME_LENGTH:
        raise ConfigError(f"Name a state, a group or a flag, in 1 to {MAX_NAME_LENGTH} characters.")
    flag = typed if FLAG_NAME.fullmatch(typed) else flag_name(typed)
    known = {each for flags in known_routes(store, dispatcher).values() for each in flags}
    if known and flag not in known:
        hint = suggest(short_name(flag), map(short_name, known))
        raise ConfigError(f'No worker has reported a route or a group named "{name}". {hint}')
    return flag


def unconfirmed(confirmation: Confirmation) -> Iterator[str]:
    for worker in confirmation.missing:
        yield (
            f"Not confirmed by {worker.label}, last heard {worker.quiet_for:.1f} s ago. "
            "It keeps its old flags until it reads the store again."
        )


def obstacles(found: tuple[Position, ...], wanted: Opinion) -> Iterator[str]:
    """What keeps an opinion from deciding, on workers that have confirmed it."""
    for position in found:
        standing = position.standing
        where = f"{position.state} on {position.workers} worker(s) of {position.dispatcher}"
        if standing.reason == "no_legacy":
            if stand([Opinion("", wanted.source, wanted.value)]).reason != "flag_on":
                yield f"{where} stays on its graph: there is no legacy to go back to."
        elif wanted not in standing.opinions:
            yield f"{where} does not have {wanted}: a later change replaced it. See `turnout history`."
        else:
            for other in standing.opinions:
                if other in stand([wanted, other]).held_back_by:
                    yield f"{where} is held back by {other}. {how_to_lift(other)}"


def roll_out(
    store: Store,
    values: Mapping[str, str],
    change: Change,
    timeout: float,
    *,
    unless_changed: tuple[Collection[str], int] | None = None,
) -> Rollout:
    change_id = 0

    def write() -> int:
        nonlocal change_id
        change_id = change_flags(store, values, change, unless_changed)
        return change_id

    confirmation = confirm(store, write, values, dispatcher=change.scope, timeout=timeout)
    problems = list(unconfirmed(confirmation))
    if not confirmation.workers:
        problems.append(
            f"No live worker reads this flag in {address_of(store)}. "
            "The change is stored, and applies when one starts."
        )
    for flag, value in values.items():
        if value:
            problems += obstacles(positions(confirmation.confirmed, [flag]), Opinion(flag, "store", value))
    return Rollout(
        values, confirmation, positions(confirmation.confirmed, values), tuple(problems), change_id
    )
