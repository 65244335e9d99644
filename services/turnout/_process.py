"""What differs between processes: forks, and commands that are not workers."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count

_in_command: ContextVar[bool] = ContextVar("turnout_in_command", default=False)
_after_fork: dict[int, weakref.WeakMethod[Callable[[], None]]] = {}
_tickets = count()


@contextmanager
def command_mode() -> Iterator[None]:
    """Dispatchers built inside belong to a command: they count as neither workers nor traffic."""
    token = _in_command.set(True)
    try:
        yield
    finally:
        _in_command.reset(token)


def in_command() -> bool:
    return _in_command.get()


def after_fork(method: Callable[[], None]) -> None:
    """Call a bound method in every forked child, in order of registration, for as long as its object lives.

    Threads, locks and connections do not survive a fork, and pre-forking servers fork after the import.
    """
    ticket = next(_tickets)
    if ticket == 0 and hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_restart)
    _after_fork[ticket] = weakref.WeakMethod(method, lambda _: _after_fork.pop(ticket, None))


def _restart() -> None:
    for reference in list(_after_fork.values()):
        if method := reference():
            method()
