"""Who is making a call: a tracer or an error reporter, or which line of the user's code."""

from __future__ import annotations

import os
import sys
import sysconfig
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
_CALLS_AN_ENGINE = "turnout._dispatch.attempt"
_LIBRARY, _REPORTER, _CALLER = "", "<a reporter>", "<the engine's caller>"
_owners: dict[str, str] = {}  # for each file, one of those three or, if it is the user's, its name


def users_line() -> str | None:
    """The innermost line outside installed packages, or None if a reporter is making the call."""
    line = None
    for frame in _innermost_frames():
        while frame is not None:
            try:
                owner = _owners[frame.f_code.co_filename]
            except KeyError:
                owner = _owners[frame.f_code.co_filename] = _owner_of(frame)
            if owner:
                if owner is _REPORTER:
                    return None
                if owner is not _CALLER:
                    line = line or f"{owner}:{frame.f_lineno}"
                elif line:  # the rest is the host's own stack, which may be long
                    return line
            frame = frame.f_back
    return line or "a library's own code"


def _innermost_frames() -> list[FrameType | None]:
    # Not this function's own frame, nor its caller's: a frame that holds itself waits for the collector.
    frames: list[FrameType | None] = [sys._getframe(2)]
    # Async SQLAlchemy runs its sync half in a greenlet, whose stack does not reach the caller's.
    if (greenlet := sys.modules.get("greenlet")) and (parent := greenlet.getcurrent().parent):
        frames.append(parent.gr_frame)
    return frames


def _owner_of(frame: FrameType) -> str:
    module, file = frame.f_globals.get("__name__"), frame.f_code.co_filename
    if any(f"{module}.".startswith(f"{reporter}.") for reporter in _REPORTERS):
        return _REPORTER
    if module == _CALLS_AN_ENGINE:
        return _CALLER
    path, ours = Path(file), Path(__file__).parents[1]
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    if (
        installed
        or file.startswith("<frozen")
        or any(map(path.is_relative_to, (ours, Path(sysconfig.get_path("stdlib")))))
    ):
        return _LIBRARY
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else file
