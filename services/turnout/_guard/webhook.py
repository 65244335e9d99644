"""Tells a pager or a chat room that a state was rolled back."""

from __future__ import annotations

import json
import logging
import time
import urllib.request
from dataclasses import asdict
from http.client import HTTPException

from turnout._dispatch.events import RollbackEvent
from turnout._runtime import log

_PAUSES = (0.0, 0.5, 2.0)


def announce(url: str, event: RollbackEvent) -> None:
    """Never raises, and never logs the address, which is usually a secret."""
    text = f"turnout rolled {event.state} of {event.dispatcher} back to legacy. {event.reason}"
    body = json.dumps({**asdict(event), "at": event.at.isoformat(), "text": text}).encode()
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
            urllib.request.urlopen(request, timeout=3).close()
        except (OSError, HTTPException, ValueError) as error:
            cause = type(error).__name__
        else:
            return
    log.emit(logging.ERROR, "guard.webhook_failed", state=event.state, error=cause)
