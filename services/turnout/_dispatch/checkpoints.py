"""One checkpoint for each turn that a graph answers, in any LangGraph saver.

Only a pause is ever read back. The host's record is the memory, so nothing of an earlier turn can leak into
the next, and a turn that legacy answered is never missing.
"""

from __future__ import annotations

import asyncio
import logging
import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import fields, is_dataclass
from datetime import date, time
from decimal import Decimal
from functools import partial
from typing import Any

from turnout._core.errors import ConfigError
from turnout._core.outcome import PAUSE_KEY, EffectCall
from turnout._core.turn import Turn
from turnout._dispatch.saver import WAIT_SECONDS, Saver
from turnout._privacy.masking import mask
from turnout._privacy.patterns import clean
from turnout._privacy.visits import Visits
from turnout._runtime import log
from turnout._runtime.callers import Caller

_UUID_EPOCH = 0x01B21DD213814000  # 100 ns ticks from 1582 to 1970
_MAX_DEPTH = 20


class Checkpoints:
    """`forget` and `prune` block. An async saver's own loop must be free meanwhile."""

    def __init__(self, saver: Any) -> None:
        self._saver = Saver(saver)

    async def save(self, dispatcher: str, turn: Turn, final: object, caller: Caller) -> None:
        """Never raises: a checkpoint is a record, and the reply does not depend on it."""
        try:
            arguments = _put_arguments(str(turn.key), *_checkpoint_of(dispatcher, turn, final))
            if self._saver.loop is None:
                await self._saver.ask(caller, "put", *arguments)
                return
            written = self._saver.start("put", *arguments)
            written.add_done_callback(partial(_log_if_failed, turn))
            # A sync caller on that very loop would wait for itself. The loop writes it once it is free.
            if caller.can_await or not self._saver.would_block_itself():
                await caller.wait(written, WAIT_SECONDS)
        except Exception as error:  # noqa: BLE001
            _log_failure(turn, error)

    async def save_pause(
        self, dispatcher: str, turn: Turn, values: object, pause: dict[str, Any], caller: Caller
    ) -> str:
        """`save` for a turn that paused. It raises, since the reply does depend on it, and gives the id."""
        checkpoint, metadata = _checkpoint_of(dispatcher, turn, values, pause)
        await self._saver.ask(caller, "put", *_put_arguments(str(turn.key), checkpoint, metadata))
        return str(checkpoint["id"])

    async def mark(self, turn: Turn, checkpoint_id: str, mark: str, value: Any, caller: Caller) -> None:
        """Note something on a checkpoint. Only the first value of each mark is kept."""
        where = _address(str(turn.key), checkpoint_id)
        await self._saver.ask(caller, "put_writes", where, [(PAUSE_KEY, value)], mark)

    async def read_pause(self, turn: Turn, checkpoint_id: str, caller: Caller) -> tuple[Any, dict[str, Any]]:
        """What `save_pause` was given, or None if that is gone, and its marks."""
        saved = await self._saver.ask(caller, "get_tuple", _address(str(turn.key), checkpoint_id))
        if saved is None:
            return None, {}
        return saved.checkpoint["channel_values"].get(PAUSE_KEY), _marks(saved)

    def require_a_free_loop(self) -> None:
        if self._saver.would_block_itself():
            raise ConfigError(
                "This would block the event loop that the checkpointer needs, so nothing was done. "
                "Call it through asyncio.to_thread."
            )

    def forget(self, thread_id: str) -> int:
        """Erase a conversation's checkpoints, and say how many there were."""
        count = len(self._saver.list(thread_id))
        self._saver.call("delete_thread", thread_id)
        return count

    def prune(self, cutoff: float, dispatcher: str | None, *, dry_run: bool) -> int:
        """Delete our checkpoints from before `cutoff`. Savers delete whole threads, so the rest go back."""
        ticks = f"{int(cutoff * 10**7) + _UUID_EPOCH:015x}"
        before = str(uuid.UUID(f"{ticks[:12]}6{ticks[12:]}{'0' * 16}"))  # checkpoint ids are UUIDs, version 6

        def is_old(saved: Any) -> bool:
            owner = saved.metadata.get("turnout")
            return owner is not None and dispatcher in (None, owner) and saved.checkpoint["id"] < before

        search = {"before": {"configurable": {"checkpoint_id": before}}}
        threads = {
            s.config["configurable"]["thread_id"] for s in self._saver.list(None, **search) if is_old(s)
        }
        deleted = 0
        for thread_id in threads:
            everything = self._saver.list(thread_id)
            kept = [saved for saved in everything if not is_old(saved)]
            if kept and _may_be_open(max(kept, key=lambda saved: saved.checkpoint["id"])):
                continue  # a claim on it that was made meanwhile would be lost
            deleted += len(everything) - len(kept)
            if not dry_run:
                self._saver.call("delete_thread", thread_id)
                for saved in reversed(kept):
                    self._put_back(thread_id, saved)
        return deleted

    def _put_back(self, thread_id: str, saved: Any) -> None:
        """Its marks go first, so that a pause is never there without them."""
        where = _address(thread_id, saved.checkpoint["id"])
        for mark, value in _marks(saved).items():
            self._saver.call("put_writes", where, [(PAUSE_KEY, value)], mark)
        self._saver.call("put", *_put_arguments(thread_id, saved.checkpoint, saved.metadata))


def _marks(saved: Any) -> dict[str, Any]:
    return {mark: value for mark, channel, value in saved.pending_writes or () if channel == PAUSE_KEY}


def _may_be_open(saved: Any) -> bool:
    return PAUSE_KEY in saved.checkpoint["channel_values"] and "void" not in _marks(saved)


def _address(thread_id: str, checkpoint_id: str) -> dict[str, Any]:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": "", "checkpoint_id": checkpoint_id}}


def _checkpoint_of(
    dispatcher: str, turn: Turn, final: object, pause: dict[str, Any] | None = None
) -> tuple[Any, dict[str, Any]]:
    """A graph's final values as a checkpoint, and its metadata."""
    from langgraph.checkpoint.base import empty_checkpoint

    values = _storable(final, turn.deps, _MAX_DEPTH, Visits())
    values.pop("state_manager_ref", None)
    if pause is not None:
        values[PAUSE_KEY] = pause
    checkpoint = empty_checkpoint()
    # Savers keep one value for each channel and version, and a turn's versions must be its own.
    version = f"{int(checkpoint['id'][:18].replace('-', ''), 16):032}.{uuid.uuid4().int % 10**16}"
    checkpoint["channel_values"] = values
    checkpoint["channel_versions"] = dict.fromkeys(values, version)
    metadata = {"source": "update", "step": 0, "parents": {}, "turnout": dispatcher, "state": turn.state}
    return checkpoint, metadata


def _put_arguments(thread_id: str, checkpoint: Any, metadata: Mapping[str, Any]) -> tuple[Any, ...]:
    config = {"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}}
    return config, checkpoint, metadata, checkpoint["channel_versions"]


def _log_if_failed(turn: Turn, written: Future[Any]) -> None:
    if error := asyncio.CancelledError() if written.cancelled() else written.exception():
        _log_failure(turn, error)


def _log_failure(turn: Turn, error: BaseException) -> None:
    log.emit(logging.ERROR, "checkpoint.failed", conversation=str(turn.key), error=log.describe(error, turn))


def _storable(value: Any, deps: object, depth: int, visits: Visits) -> Any:
    """Plain data and messages, which every saver takes. Anything live becomes the name of its type."""
    if isinstance(value, str):
        return clean(value)
    from langchain_core.messages import BaseMessage  # not above: most values are text, and this is slow
    from pydantic import BaseModel

    if value is None or isinstance(value, bool | float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    items = len(value) if isinstance(value, dict | list | tuple) else 1
    if value is deps or not depth or not visits.admit(id(value), value, items):
        return f"<{type(value).__name__}>"
    if isinstance(value, BaseMessage):
        return value.model_copy(update={"content": _storable(value.content, deps, depth - 1, visits)})
    if isinstance(value, EffectCall):
        return {**value.to_dict(), "args": mask(value.args)}
    if is_dataclass(value) and not isinstance(value, type):
        value = {part.name: getattr(value, part.name) for part in fields(value) if part.name[0] != "_"}
    if isinstance(value, Mapping | BaseModel):
        return {
            clean(str(key)): _storable(item, deps, depth - 1, visits) for key, item in dict(value).items()
        }
    if isinstance(value, list | tuple | set | frozenset):
        return [_storable(item, deps, depth - 1, visits) for item in value]
    if isinstance(value, int | Decimal | date | time | uuid.UUID):
        return str(value)
    return f"<{type(value).__name__}>"
