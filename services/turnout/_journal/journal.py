"""One turn's record of effects and queries, shared by the engines that attempt it."""

from __future__ import annotations

import hashlib
import threading
import uuid
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass, field, is_dataclass
from typing import Any

from turnout._journal.calls import Call, EffectCall, EffectStatus
from turnout._turn import Turn


@dataclass(eq=False)
class Entry:
    """One recorded call. An effect is in doubt from the moment it starts until it is known to have ended."""

    id: str
    name: str
    digest: str
    parents: tuple[str, ...]
    args: dict[str, Any] = field(default_factory=dict)
    status: EffectStatus = "in_doubt"
    result: Any = None
    error: Exception | None = None
    running: Future[None] | None = None

    def record(self, result: Any) -> None:
        self.result = _snapshot(result)

    def replay(self) -> Any:
        if self.error is not None:
            raise self.error
        return _snapshot(self.result)

    def as_call(self) -> EffectCall:
        return EffectCall(self.name, self.args, self.status)


def _snapshot(value: Any) -> Any:
    """Copy data, so that one engine's changes to a result do not reach the next. Live objects are shared."""
    if isinstance(value, dict | list | set | tuple) or is_dataclass(value) or hasattr(value, "model_dump"):
        try:
            return deepcopy(value)
        except Exception:  # noqa: BLE001 - it holds something live
            return value
    return value


def sha256(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


class Journal:
    """Entries by id. `lock` guards both tables, and is never held while user code runs."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.lock = threading.Lock()
        self._message = turn.message_id
        self.effects: dict[str, Entry] = {}
        self.queries: dict[str, Entry] = {}

    def digest(self, text: str) -> str:
        return sha256(text)

    def effect_id(self, call: Call) -> str:
        if call.key is not None:
            return sha256("key", call.mark.name, call.key)
        return sha256("args", call.mark.name, self.digest(call.text))

    def idempotency_key(self, call: Call) -> str:
        with self.lock:
            self._message = self._message or uuid.uuid4().hex
        operation = (self._message, call.text) if call.key is None else (call.key,)
        return sha256(str(self.turn.key), call.mark.name, *operation)[:32]
