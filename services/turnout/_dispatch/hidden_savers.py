"""Ends a shadow run before a graph that a node calls can write to a checkpointer of its own."""

from __future__ import annotations

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from turnout._dispatch.langgraph_versions import saver_of_its_own
from turnout._dispatch.pauses.memory import Memory
from turnout._journal.dry import ShadowRun

_WHY = (
    "A node calls a graph that has a checkpointer and a thread of its own. A shadow run would leave its "
    "messages or an open pause there, for a live turn to find. Compile that graph without a checkpointer; "
    "if it calls interrupt(), pass Route(resumable=True)."
)


class HiddenSavers(BaseCallbackHandler):
    raise_error = run_inline = True

    def __init__(self, run: ShadowRun) -> None:
        self._run = run

    def on_chain_start(self, *_: Any, **__: Any) -> None:
        if (saver := saver_of_its_own()) is not None and not isinstance(saver, Memory):
            self._run.cannot_run = _WHY
            self._run.refuse(_WHY)
