"""Who is making a call: a tracer or an error reporter, or which line of the user's code."""

from __future__ import annotations

import os
import sys
import sysconfig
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


def users_line() -> str | None:
    """The innermost line outside installed packages, or None if a reporter is making the call."""
    line = None
    for frame in _innermost_frames():
        while frame is not None:
            if _is_reporter(frame.f_globals.get("__name__")):
                return None
            if line is None and (file := _users_file(frame.f_code.co_filename)):
                line = f"{file}:{frame.f_lineno}"
            frame = frame.f_back
    return line or "a library's own code"


def _innermost_frames() -> list[FrameType | None]:
    # Not this function's own frame, nor its caller's: a frame that holds itself waits for the collector.
    frames: list[FrameType | None] = [sys._getframe(2)]
    # Async SQLAlchemy runs its sync half in a greenlet, whose stack does not reach the caller's.
    if (greenlet := sys.modules.get("greenlet")) and (parent := greenlet.getcurrent().parent):
        frames.append(parent.gr_frame)
    return frames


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
