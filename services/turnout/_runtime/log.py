"""Structured log events, masked before they leave."""

from __future__ import annotations

import json
import logging
import sys
import traceback
from types import ModuleType
from typing import Any

from turnout._core.turn import Turn
from turnout._privacy.masking import mask
from turnout._privacy.quotes import without_quotes_of

_stdlib = logging.getLogger("turnout")
_warned: set[tuple[str, ...]] = set()


def _configured_structlog() -> ModuleType | None:
    """Unconfigured, structlog prints every level to stdout, which a library has no right to do.

    A host that has configured it has imported it, so `import turnout` need not pay for that.
    """
    structlog = sys.modules.get("structlog")
    return structlog if structlog and getattr(structlog, "is_configured", bool)() else None


def wanted(level: int) -> bool:
    """Whether anything could be listening at this level."""
    return _stdlib.isEnabledFor(level) or _configured_structlog() is not None


def emit(level: int, event: str, **fields: Any) -> None:
    """Log through the host's structlog set-up, or through the `turnout` logger where there is none."""
    try:
        if structlog := _configured_structlog():
            getattr(structlog.get_logger("turnout"), logging.getLevelName(level).lower())(
                event, **mask(fields)
            )
        elif _stdlib.isEnabledFor(level):
            _stdlib.log(level, "%s %s", event, json.dumps(mask(fields), ensure_ascii=False))
    except Exception as error:  # noqa: BLE001 - a broken log processor must not cost a reply
        # No traceback: it would bring along the unmasked error that is being handled.
        _stdlib.error("The log event %s could not be written: %s", event, type(error).__name__)


def warn_once(event: str, advice: str, **subject: str) -> None:
    """A warning about the app's code, once for each subject in a process."""
    if (key := (event, *subject.values())) not in _warned:
        _warned.add(key)
        emit(logging.WARNING, event, **subject, advice=advice)


def describe(error: BaseException, turn: Turn | None = None) -> str:
    """An error's type, masked text and place, on one line, without what it quotes from the turn."""
    said = traceback.format_exception_only(error)[0]
    if turn:
        said = without_quotes_of(turn, said)
    text: str = mask([turn and turn.context, " ".join(said.split())])[1][:500]
    frames = traceback.extract_tb(error.__traceback__)
    return f"{text} (at {frames[-1].filename}:{frames[-1].lineno})" if frames else text


class Outage:
    """Logs the start and the end of a run of failures, not each one."""

    def __init__(self, event: str, **fields: Any) -> None:
        self._event = event
        self._fields = fields
        self._failing = False

    def failed(self, error: Exception) -> None:
        if not self._failing:
            emit(logging.WARNING, f"{self._event}_failed", **self._fields, error=describe(error))
        self._failing = True

    def recovered(self) -> None:
        if self._failing:
            emit(logging.INFO, f"{self._event}_recovered", **self._fields)
        self._failing = False
