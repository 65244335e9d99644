"""What differs between processes: forks, exits, and commands that are not workers."""

from __future__ import annotations

import atexit
import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import MethodType
from typing import cast

Hook = Callable[[], None]

_IMPORTED_BY = os.getpid()
_PF_FORKNOEXEC = 0x40

_in_command: ContextVar[bool] = ContextVar("turnout_in_command", default=False)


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


def was_forked() -> bool:
    """Whether this process is a fork, even one that was made before the library was imported."""
    if os.getpid() != _IMPORTED_BY:
        return True
    try:
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
    except OSError:  # not Linux
        return False
    return bool(int(flags) & _PF_FORKNOEXEC)


class _Hooks:
    """One bound method for each object, kept only for as long as the object lives."""

    def __init__(self, *, newest_first: bool) -> None:
        self._methods: weakref.WeakKeyDictionary[object, Callable[[object], None]] = (
            weakref.WeakKeyDictionary()
        )
        self._step = -1 if newest_first else 1

    def add(self, method: Hook) -> None:
        _install()
        bound = cast(MethodType, method)
        self._methods[bound.__self__] = bound.__func__

    def __call__(self) -> None:
        for owner, function in list(self._methods.items())[:: self._step]:
            function(owner)


_before, _exit = _Hooks(newest_first=True), _Hooks(newest_first=True)
_parent, _child = _Hooks(newest_first=False), _Hooks(newest_first=False)


@cache
def _install() -> None:
    atexit.register(_exit)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before, after_in_parent=_parent, after_in_child=_child)


def on_fork(*, before: Hook | None = None, parent: Hook | None = None, child: Hook | None = None) -> None:
    """Threads, locks and connections do not survive a fork, and pre-forking servers fork after the import."""
    for hooks, method in ((_before, before), (_parent, parent), (_child, child)):
        if method is not None:
            hooks.add(method)


def at_exit(method: Hook) -> None:
    _exit.add(method)
