"""The saver that one run of a resumable graph sees. Nothing leaves it unless that run pauses.

So a step costs no write, a turn starts from the host's record alone, and a shadow run leaves nothing.
"""

from __future__ import annotations

import threading
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from copy import copy
from typing import Any

from langgraph.checkpoint.base import WRITES_IDX_MAP, BaseCheckpointSaver, CheckpointTuple
from langgraph.types import Send

from turnout._core.turn import Turn
from turnout._runtime.copying import copy_data

# What stands for the turn's own objects in a checkpoint. Bytes, which no customer's text or JSON can equal.
_DEPS, _CONTEXT = b"turnout: the turn's deps", b"turnout: the turn's context"

_LONGEST_WAIT = 5.0
_NO_STEP_YET = -2

Record = dict[str, Any]  # a checkpoint with its "ns", "parent", "metadata" and pending "writes"


class Memory(BaseCheckpointSaver[int]):
    """`context` is the turn's own as it was at the latest checkpoint, since nodes may change it in place."""

    def __init__(self, turn: Turn, records: Iterable[Record] = ()) -> None:
        super().__init__()
        self.context = copy_data(turn.context)
        self._turn = turn
        self._lock = threading.Condition()
        self._last_step: dict[str, int] = {}  # for each graph that uses this saver
        self._records: dict[str, dict[str, Record]] = {}
        for record in copy_data(list(records)):
            self._add(record)

    def has(self, namespace: str) -> bool:
        return namespace in self._last_step

    def wait_for(self, namespace: str, step: int) -> None:
        """Until that step's checkpoint has come, if the graph keeps any. It is put in the background."""
        with self._lock:
            self._lock.wait_for(lambda: self._last_step.get(namespace, step) >= step, _LONGEST_WAIT)

    def values(self) -> dict[str, Any]:
        """The graph's state at its latest checkpoint."""
        values = self._latest("")["checkpoint"]["channel_values"]
        return {key: self.context if _is(_CONTEXT, value) else value for key, value in values.items()}

    def to_keep(self) -> list[Record]:
        """Each graph's latest checkpoint, and the earlier ones if it stores only what has changed."""
        kept: list[Record] = []
        for namespace, records in self._records.items():
            latest = self._latest(namespace)
            kept += records.values() if latest["metadata"].get("counters_since_delta_snapshot") else [latest]
        return kept

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        where = config["configurable"]
        record = {
            "ns": where.get("checkpoint_ns", ""),
            "parent": where.get("checkpoint_id"),
            "checkpoint": self._detached(checkpoint),
            "metadata": dict(metadata),
            "writes": [],
        }
        with self._lock:
            self.context = copy_data(self._turn.context)
            # The writes of a step may arrive before the checkpoint that they follow.
            if early := self._records.get(record["ns"], {}).get(checkpoint["id"]):
                record["writes"] = early["writes"]
            self._add(record)
            self._lock.notify_all()
        return _address(config, checkpoint["id"])

    def put_writes(self, config: Any, writes: Sequence[Any], task_id: str, task_path: str = "") -> None:
        where = config["configurable"]
        with self._lock:
            records = self._records.setdefault(where.get("checkpoint_ns", ""), {})
            record = records.setdefault(where["checkpoint_id"], {"writes": []})
            held = {(write[0], write[1]): write for write in record["writes"]}
            for number, (channel, value) in enumerate(writes):
                place = WRITES_IDX_MAP.get(channel, number)
                if place < 0 or (task_id, place) not in held:  # as in LangGraph's own savers
                    held[task_id, place] = [task_id, place, channel, self._detached(value)]
            record["writes"] = list(held.values())

    def get_tuple(self, config: Any) -> CheckpointTuple | None:
        where = config["configurable"]
        with self._lock:
            self._last_step.setdefault(where.get("checkpoint_ns", ""), _NO_STEP_YET)
            records = self._records.get(where.get("checkpoint_ns", ""), {})
            record = records.get(where.get("checkpoint_id") or max(records, default=""))
        if record is None or "checkpoint" not in record:
            return None
        return CheckpointTuple(
            _address(config, record["checkpoint"]["id"]),
            self._attached(record["checkpoint"]),
            dict(record["metadata"]),  # type: ignore[arg-type]
            record["parent"] and _address(config, record["parent"]),
            [(task, channel, self._attached(value)) for task, _, channel, value in record["writes"]],
        )

    def list(self, config: Any, **_: Any) -> Iterator[CheckpointTuple]:
        newest_first = sorted(self._records.get(config["configurable"].get("checkpoint_ns", ""), ()))[::-1]
        return filter(None, (self.get_tuple(_address(config, each)) for each in newest_first))

    async def aput(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        return self.put(config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: Any, writes: Sequence[Any], task_id: str, task_path: str = ""
    ) -> None:
        self.put_writes(config, writes, task_id)

    async def aget_tuple(self, config: Any) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def alist(self, config: Any, **_: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in self.list(config):
            yield saved

    def _add(self, record: Record) -> None:
        self._records.setdefault(record["ns"], {})[record["checkpoint"]["id"]] = record
        self._last_step[record["ns"]] = record["metadata"]["step"]

    def _latest(self, namespace: str) -> Record:
        return self._records[namespace][max(self._records[namespace])]

    def _detached(self, value: Any) -> Any:
        """A copy that later nodes cannot change, without the turn's own objects."""
        if value is self._turn.context:
            return _CONTEXT
        if value is not None and value is self._turn.deps:
            return _DEPS
        return _with_parts(value, self._detached)

    def _attached(self, value: Any) -> Any:
        if _is(_CONTEXT, value):
            return self._turn.context
        return self._turn.deps if _is(_DEPS, value) else _with_parts(value, self._attached)


def _is(stand_in: bytes, value: Any) -> bool:
    return isinstance(value, bytes) and value == stand_in


def _with_parts(value: Any, change: Any) -> Any:
    if type(value) is dict:
        return {key: change(item) for key, item in value.items()}
    if type(value) is list:
        return [change(item) for item in value]
    if isinstance(value, Send):
        value = copy(value)
        value.arg = change(value.arg)
    return value


def _address(config: Any, checkpoint_id: str) -> Any:
    where = config["configurable"]
    place = {"thread_id": where["thread_id"], "checkpoint_ns": where.get("checkpoint_ns", "")}
    return {"configurable": {**place, "checkpoint_id": checkpoint_id}}
