"""Who is making a call: a tracer or an error reporter, or which line of the user's code."""

from __future__ import annotations

import inspect
import os
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import FrameType

# The modules that send telemetry or our own records, not those that wrap the user's code to watch it.
_REPORTERS = (
    "bugsnag.delivery",
    "crewai.events.listeners.tracing",
    "crewai.telemetry",
    "crewai_core.telemetry",
    "ddtrace.internal.writer",
    "langfuse._task_manager",
    "langsmith._internal._background_thread",
    "langsmith.async_client",
    "langsmith.client",
    "logging",
    "newrelic.common.agent_http",
    "opentelemetry.exporter",
    "posthog",
    "rollbar.lib.transport",
    "sentry_sdk.transport",
    "turnout._dispatch.checkpoints",
    "turnout._flags",
    "turnout._guard",
    "turnout._store",
)


def is_reporting() -> bool:
    return any(_is_reporter(frame.f_globals.get("__name__")) for frame in _frames())


def users_line() -> str:
    """The innermost line outside installed packages."""
    for frame in _frames():
        if file := _users_file(frame.f_code.co_filename):
            return f"{file}:{frame.f_lineno}"
    return "a library's own code"


def _frames() -> Iterator[FrameType]:
    frames = [inspect.currentframe()]
    # Async SQLAlchemy runs its sync half in a greenlet, whose stack does not reach the caller's.
    if (greenlet := sys.modules.get("greenlet")) and (parent := greenlet.getcurrent().parent):
        frames.append(parent.gr_frame)
    for frame in frames:
        while frame is not None:
            yield frame
            frame = frame.f_back


@cache
def _is_reporter(module: str | None) -> bool:
    return any(f"{module}.".startswith(f"{reporter}.") for reporter in _REPORTERS)


@cache
def _users_file(file: str) -> str | None:
    path, ours = Path(file), Path(__file__).parents[1]
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    if (
        installed
        or file.startswith("<frozen")
        or any(map(path.is_relative_to, (ours, Path(sysconfig.get_path("stdlib")))))
    ):
        return None
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else file
