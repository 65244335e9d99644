"""Patches each client library, now if the host has loaded it, and otherwise when it does."""

from __future__ import annotations

import logging
import threading
from functools import partial
from importlib import import_module
from types import ModuleType

from turnout._core.errors import ConfigError
from turnout._runtime import log

# The module to patch, and its adapter in `clients`.
_ADAPTERS = {
    "concurrent.futures.thread": "threads",
    "httpx": "httpx",
    "httpx2": "httpx",
    "urllib3": "urllib3",
    "urllib.request": "urllib",
    "aiohttp": "aiohttp",
    "smtplib": "smtplib",
    "sqlalchemy": "sqlalchemy",
    "django.db.backends.utils": "django",
    "psycopg": "psycopg",
    "redis": "redis",
}

_installing = threading.Lock()
_watched: set[str] = set()
_unprotected: dict[str, str] = {}


def install() -> None:
    from wrapt import register_post_import_hook

    with _installing:
        for module in _ADAPTERS.keys() - _watched:
            _watched.add(module)
            register_post_import_hook(partial(_patch, module), module)
    if gap := first_gap():
        raise ConfigError(gap)


def first_gap() -> str | None:
    """Why a dry run would not be safe: a client that is loaded, and could not be patched."""
    return next(iter(_unprotected.values()), None)


def _patch(name: str, module: ModuleType) -> None:
    try:
        import_module(f"turnout._intercept.clients.{_ADAPTERS[name]}").patch(module)
    except Exception as error:  # noqa: BLE001 - raising would break the host's own import
        _unprotected[name] = (
            f"intercept cannot see the calls of {name} {getattr(module, '__version__', '')}".rstrip()
            + f" ({type(error).__name__}: {error}). Use a version that the manual lists."
        )
        log.emit(logging.ERROR, "intercept.unprotected", client=name, error=_unprotected[name])
