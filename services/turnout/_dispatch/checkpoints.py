"""One checkpoint for each turn that a graph answers, in any LangGraph saver.

Graphs never read them back. The host's record is the memory, so nothing of an earlier turn can leak into the
next, and a turn that legacy answered is never missing.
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
from turnout._core.outcome import EffectCall
from turnout._core.turn import Turn
from turnout._dispatch.host_loop import running_loop
from turnout._privacy.masking import mask
from turnout._privacy.patterns import clean
from turnout._privacy.visits import Visits
from turnout._runtime import log
from turnout._runtime.callers import BLOCKING, Caller, finish
from turnout._runtime.threads import as_host

_UUID_EPOCH = 0x01B21DD213814000  # 100 ns ticks from 1582 to 1970
_MAX_DEPTH = 20
_WAIT_SECONDS = 5.0


class Checkpoints:
    """`forget` and `prune` block. An async saver's own loop must be free meanwhile."""

    def __init__(self, saver: Any) -> None:
        from langgraph.checkpoint.base import BaseCheckpointSaver

        if not isinstance(saver, BaseCheckpointSaver):
            raise ConfigError(
                f"checkpointer is a {type(saver).__name__}, not a LangGraph saver. "
                "If it is a context manager, enter it first."
            )
        self._saver = saver

    async def save(self, dispatcher: str, turn: Turn, final: object, caller: Caller) -> None:
        """Never raises: a checkpoint is a record, and the reply does not depend on it."""
        try:
            if (loop := self._loop) is None:
                put = partial(self._put_final, dispatcher, turn, final)
                await caller.complete(as_host(put) if caller.can_await else put)
                return
            arguments = _put_arguments(str(turn.key), *_checkpoint_of(dispatcher, turn, final))
            written = asyncio.run_coroutine_threadsafe(self._saver.aput(*arguments), loop)
            written.add_done_callback(partial(_log_if_failed, turn))
            # A sync caller on that very loop would wait for itself. The loop writes it once it is free.
            if caller.can_await or loop is not running_loop():
                await caller.wait(written, _WAIT_SECONDS)
        except Exception as error:  # noqa: BLE001
            _log_failure(turn, error)

    def require_a_free_loop(self) -> None:
        if self._loop is not None and self._loop is running_loop():
            raise ConfigError(
                "This would block the event loop that the checkpointer needs, so nothing was done. "
                "Call it through asyncio.to_thread."
            )

    def forget(self, thread_id: str) -> int:
        """Erase a conversation's checkpoints, and say how many there were."""
        count = len(self._list(thread_id))
        self._call("delete_thread", thread_id)
        return count

    def prune(self, cutoff: float, dispatcher: str | None, *, dry_run: bool) -> int:
        """Delete our checkpoints from before `cutoff`. Savers delete whole threads, so the rest go back."""
        ticks = f"{int(cutoff * 10**7) + _UUID_EPOCH:015x}"
        before = str(uuid.UUID(f"{ticks[:12]}6{ticks[12:]}{'0' * 16}"))  # checkpoint ids are UUIDs, version 6

        def is_old(saved: Any) -> bool:
            owner = saved.metadata.get("turnout")
            return owner is not None and dispatcher in (None, owner) and saved.checkpoint["id"] < before

        search = {"before": {"configurable": {"checkpoint_id": before}}}
        threads = {s.config["configurable"]["thread_id"] for s in self._list(None, **search) if is_old(s)}
        deleted = 0
        for thread_id in threads:
            everything = self._list(thread_id)
            kept = [saved for saved in everything if not is_old(saved)]
            deleted += len(everything) - len(kept)
            if not dry_run:
                self._call("delete_thread", thread_id)
                for saved in reversed(kept):
                    self._put(thread_id, saved.checkpoint, saved.metadata)
        return deleted

    @property
    def _loop(self) -> asyncio.AbstractEventLoop | None:
        """The loop that an async saver belongs to. Its sync methods wait for that loop, for ever."""
        loop = getattr(self._saver, "loop", None)
        return loop if isinstance(loop, asyncio.AbstractEventLoop) else None

    def _put_final(self, dispatcher: str, turn: Turn, final: object) -> None:
        self._put(str(turn.key), *_checkpoint_of(dispatcher, turn, final))

    def _put(self, thread_id: str, checkpoint: Any, metadata: Mapping[str, Any]) -> None:
        self._call("put", *_put_arguments(thread_id, checkpoint, metadata))

    def _list(self, thread_id: str | None, **search: Any) -> list[Any]:
        config: Any = None if thread_id is None else {"configurable": {"thread_id": thread_id}}

        async def listed() -> list[Any]:
            return [saved async for saved in self._saver.alist(config, **search)]

        try:
            return list(self._saver.list(config, **search))
        except NotImplementedError:
            return list(finish(BLOCKING.call(listed)))

    def _call(self, method: str, *args: Any) -> None:
        try:
            getattr(self._saver, method)(*args)
        except NotImplementedError:
            finish(BLOCKING.call(getattr(self._saver, f"a{method}"), *args))


def _checkpoint_of(dispatcher: str, turn: Turn, final: object) -> tuple[Any, dict[str, Any]]:
    """A graph's final values as a checkpoint, and its metadata."""
    from langgraph.checkpoint.base import empty_checkpoint

    values = _storable(final, turn.deps, _MAX_DEPTH, Visits())
    values.pop("state_manager_ref", None)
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
    from langchain_core.messages import BaseMessage
    from pydantic import BaseModel

    if isinstance(value, str):
        return clean(value)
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
