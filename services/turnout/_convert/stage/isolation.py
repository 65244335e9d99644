"""Keeps the user's code from the network, from other programs, and from changing files.

It guards against accidents and is no sandbox: a C library can do what Python never sees.
"""

from __future__ import annotations

import inspect
import os
import pkgutil
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial, wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest import mock

_CALLS = {
    *("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"),
    *("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"),
}
_CHANGES = {"os.remove", "os.rmdir", "os.rename", "os.truncate", "shutil.rmtree"}
_WATCHED = {"open", *_CALLS, *_CHANGES}
# They connect in C, where no audit event is raised.
_DRIVERS = {"psycopg": ("connect", "Connection.connect", "AsyncConnection.connect"), "psycopg2": ("connect",)}
NO_CALL = "turnout convert makes no outside call"

_active: list[Overlay] = []
_trusted: set[int] = set()


class Overlay:
    """Files that are opened for writing are copies in `scratch`, and are read back from there."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch.resolve()
        self._files: dict[Path, Path] = {}
        self._databases: dict[Path, Path] = {}

    @contextmanager
    def layer(self) -> Iterator[dict[str, str]]:
        """What is written inside is forgotten afterwards, and its text is put in the dictionary."""
        below, written = self._files, dict[str, str]()
        self._files = dict(below)
        try:
            yield written
        finally:
            for path in self._files.keys() - below.keys():
                if self._files[path].exists():
                    written[os.path.relpath(path)] = self._files[path].read_text("utf-8", "replace")
            self._files = below

    def is_real(self, file: Any) -> bool:
        if threading.get_ident() in _trusted or not isinstance(file, str | bytes | os.PathLike):
            return False
        path = Path(os.fsdecode(file)).resolve()
        return not (
            path.is_relative_to(self._scratch) or "__pycache__" in path.parts or path.is_char_device()
        )

    def open(self, real: Callable[..., Any], file: Any, mode: str = "r", *more: Any, **options: Any) -> Any:
        writes = bool(set(mode) & set("wax+"))
        if (writes or self._files) and self.is_real(file):
            path = Path(os.fsdecode(file)).resolve()
            file = self._copy(path, self._files) if writes else self._files.get(path, file)
        return real(file, mode, *more, **options)

    def connect(self, real: Callable[..., Any], database: Any, *more: Any, **options: Any) -> Any:
        name = os.fsdecode(database).removeprefix("file:").partition("?")[0]
        if name not in ("", ":memory:") and self.is_real(name):
            database = self._copy(Path(name).resolve(), self._databases)
        return real(database, *more, **options)

    def mkdir(self, real: Callable[..., Any], path: Any, *more: Any, **options: Any) -> None:
        if not self.is_real(path):
            real(path, *more, **options)

    def _copy(self, path: Path, copies: dict[Path, Path]) -> Path:
        if path not in copies:
            copy = Path(tempfile.mkdtemp(dir=self._scratch)) / path.name
            copies[path] = Path(shutil.copyfile(path, copy)) if path.is_file() else copy
        return copies[path]


@contextmanager
def isolated(overlay: Overlay, scratch: Path) -> Iterator[None]:
    _add_hook()
    with ExitStack() as stack:
        stack.enter_context(mock.patch("tempfile.tempdir", str(scratch)))
        for name in ("builtins.open", "io.open"):
            stack.enter_context(around(name, overlay.open))
        for name in ("sqlite3.connect", "sqlite3.dbapi2.connect"):
            stack.enter_context(around(name, overlay.connect))
        stack.enter_context(around("os.mkdir", overlay.mkdir))
        for driver in filter(find_spec, _DRIVERS):
            for name in _DRIVERS[driver]:
                stack.enter_context(mock.patch(f"{driver}.{name}", side_effect=ConnectionError(NO_CALL)))
        _active.append(overlay)
        stack.callback(_active.remove, overlay)
        yield


@contextmanager
def lifted() -> Iterator[None]:
    """For this thread alone, to write the package. The threads that the user's code began stay isolated."""
    _trusted.add(threading.get_ident())
    try:
        yield
    finally:
        _trusted.remove(threading.get_ident())


def around(name: str, wrapper: Callable[..., Any]) -> Any:
    """Patch a function or method, so that `wrapper` gets the real one and then the call's arguments."""
    real = pkgutil.resolve_name(name)
    if inspect.isbuiltin(real) or isinstance(real, partial):
        # a class that keeps one as an attribute expects it not to bind
        return mock.patch(name, partial(wrapper, real))
    return mock.patch(name, wraps(real)(lambda *args, **options: wrapper(real, *args, **options)))


@cache
def _add_hook() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not _active or event not in _WATCHED or threading.get_ident() in _trusted:
        return
    if event in _CALLS:
        raise ConnectionRefusedError(f"{NO_CALL} ({event})")
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    is_in_a_tree = event in ("os.remove", "os.rmdir") and arguments[1] not in (None, -1)  # rmtree asked
    paths = arguments[: 2 if event == "os.rename" else 1]
    if (writes or event in _CHANGES) and not is_in_a_tree and any(map(_active[-1].is_real, paths)):
        raise PermissionError(f"turnout convert changes no file of yours ({event} {arguments[0]})")
