"""Copies that keep one engine's changes from the host, and from the other engine."""

from copy import deepcopy
from typing import Any

from turnout._core.turn import Turn
from turnout._runtime.live import rows_in

_IMMUTABLE = frozenset({str, int, float, bool, type(None)})


def private_copy(turn: Turn, deps: Any) -> Turn:
    """A turn that a graph may change at will without the host, or legacy, seeing it."""
    return Turn(
        key=turn.key,
        state=turn.state,
        user_input=turn.user_input,
        context=turn.context.copy() if _is_flat(turn.context) else copy_all_but_rows(turn.context),
        history=[copy_data(dict(message)) for message in turn.history],
        message_id=turn.message_id,
        attachments=copy_data(list(turn.attachments)),
        metadata=copy_data(dict(turn.metadata)),
        deps=deps,
    )


def copy_all_but_rows(value: Any) -> Any:
    """A deep copy that shares ORM rows, so that they stay in their session."""
    return deepcopy(value, {id(row): row for row in rows_in(value)})


def _is_flat(context: object) -> bool:
    return type(context) is dict and _IMMUTABLE.issuperset(map(type, context.values()))


def copy_data(value: Any, copies: dict[int, Any] | None = None) -> Any:
    """Copy nested dicts and lists, each once, and share everything else, which may be large or live."""
    if type(value) not in (dict, list):
        return value
    copies = {} if copies is None else copies
    if id(value) not in copies:
        copy = copies[id(value)] = value.copy()
        for key, item in value.items() if type(value) is dict else enumerate(value):
            copy[key] = copy_data(item, copies)
    return copies[id(value)]
