"""A LangGraph store for one shadow run."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, Op, PutOp, Result
from langgraph.store.memory import InMemoryStore


class ScratchStore(BaseStore):
    """Reads the real store, and keeps writes to itself. Searches list its own items first."""

    def __init__(self, real: BaseStore) -> None:
        self.supports_ttl, self.ttl_config = real.supports_ttl, real.ttl_config
        self._real = real
        self._own = InMemoryStore()
        self._written: set[tuple[tuple[str, ...], str]] = set()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._result(op, self._real.batch(read) if (read := self._read(op)) else []) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return [
            self._result(op, await self._real.abatch(read) if (read := self._read(op)) else []) for op in ops
        ]

    def _read(self, op: Op) -> list[Op]:
        """What to ask the real store, without renewing an item's time to live."""
        if isinstance(op, PutOp):
            return []
        if isinstance(op, GetOp):
            return [] if (op.namespace, op.key) in self._written else [op._replace(refresh_ttl=False)]
        wider = op._replace(offset=0, limit=op.offset + op.limit + len(self._written))
        return [wider if isinstance(wider, ListNamespacesOp) else wider._replace(refresh_ttl=False)]

    def _result(self, op: Op, real: list[Any]) -> Any:
        if isinstance(op, PutOp):
            self._written.add((op.namespace, op.key))
        if isinstance(op, PutOp | GetOp):
            return (real or self._own.batch([op]))[0]
        own: Any = self._own.batch(self._read(op))[0]
        if isinstance(op, ListNamespacesOp):
            found = sorted({*own, *real[0]})
        else:
            found = [*own, *(item for item in real[0] if (item.namespace, item.key) not in self._written)]
        return found[op.offset : op.offset + op.limit]
