"""Structured log events, masked before they leave."""

from __future__ import annotations

import logging
import traceback
from typing import Any

import structlog

from turnout.masking import mask, mask_text

_stdlib = logging.getLogger("turnout")
# Unconfigured, structlog prints every level to stdout, which a library has no right to do.
_unconfigured = structlog.wrap_logger(
    _stdlib,
    processors=[structlog.processors.LogfmtRenderer(key_order=["event"], bool_as_flag=False)],
    wrapper_class=structlog.stdlib.BoundLogger,
)


def wanted(level: int) -> bool:
    """Whether anything could be listening at this level."""
    return structlog.is_configured() or _stdlib.isEnabledFor(level)


def emit(level: int, event: str, **fields: Any) -> None:
    """Log through the host's structlog set-up, or through the `turnout` logger where there is none."""
    if not wanted(level):
        return
    logger = structlog.get_logger("turnout") if structlog.is_configured() else _unconfigured
    try:
        getattr(logger, logging.getLevelName(level).lower())(event, **mask(fields))
    except Exception:  # noqa: BLE001 - a broken log processor must not cost a reply
        _stdlib.exception("The log event %s could not be written.", event)


def describe(error: BaseException) -> str:
    """An error's type, masked text and place, on one line."""
    said = traceback.format_exception_only(error)[0]
    text = mask_text(" ".join(said.split()))[:500]
    frames = traceback.extract_tb(error.__traceback__)
    return f"{text} (at {frames[-1].filename}:{frames[-1].lineno})" if frames else text
