"""Keeps pauses in the dispatcher's checkpointer, and lets one message at most answer each.

A saver keeps the first write of a task and ignores the later ones. So every message that meets a pause writes
its claim, and then reads whose claim stands.
"""

from __future__ import annotations

import logging
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from turnout._core.errors import TurnFailed
from turnout._core.outcome import PAUSE_KEY
from turnout._core.turn import Turn
from turnout._dispatch.checkpoints import Checkpoints
from turnout._dispatch.graph_engine import GraphEngine
from turnout._dispatch.pauses.pause import Pause
from turnout._journal.journal import CLAIM_SECONDS, Journal
from turnout._privacy.checksums import sha256
from turnout._runtime import log
from turnout._runtime.callers import Caller

_MESSAGES_REMEMBERED = 20


@dataclass(frozen=True)
class Marker:
    """What the host's context holds while a pause is open.

    `asked_by` has a word for the id of each message that led the graph's run to this question.
    """

    dispatcher: str
    state: str
    id: str
    asked_by: str


def take_marker(turn: Turn, dispatcher: str) -> tuple[Turn, Marker | None]:
    """The turn as engines see it, and the marker that it held. Another dispatcher's stays where it is."""
    held = turn.context[PAUSE_KEY]
    if not isinstance(held, Mapping) or held.get("dispatcher") != dispatcher:
        return turn, None
    marker = Marker(dispatcher, *(str(held.get(field)) for field in ("state", "id", "asked_by")))
    return replace(turn, context=without_marker(turn.context)), marker


def without_marker(context: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in context.items() if key != PAUSE_KEY}


class OpenPauses:
    def __init__(self, dispatcher: str, checkpoints: Checkpoints) -> None:
        self._dispatcher = dispatcher
        self._checkpoints = checkpoints

    async def open(
        self, turn: Turn, caller: Caller, pause: Pause, values: object, after: Marker | None = None
    ) -> dict[str, str]:
        """Store the pause as this turn's checkpoint, and give its marker. `after` is the one just resumed."""
        saved = await self._checkpoints.save_pause(self._dispatcher, turn, values, vars(pause), caller)
        messages = [*(after.asked_by.split() if after else ()), _digest(turn.message_id or saved)]
        return vars(Marker(self._dispatcher, turn.state, saved, " ".join(messages[-_MESSAGES_REMEMBERED:])))

    async def claim(
        self, marker: Marker, journal: Journal, graph: GraphEngine | None, caller: Caller
    ) -> Pause | None:
        """The pause, if `graph` is to resume it with this turn. Otherwise it is void from now on.

        Raises `TurnFailed` while another message is answering it, and for one that came earlier in its run.
        """
        turn = journal.turn
        message = _digest(turn.message_id or uuid.uuid4().hex)
        is_an_answer = marker.state == turn.state and marker.asked_by != message
        resumer = graph if graph and graph.route.resumable and is_an_answer else None
        if resumer and message in marker.asked_by.split():
            raise TurnFailed("This message has already been answered, so nothing was done.")
        # A redelivery may resume again only where the journal remembers what the first delivery did.
        ours = {"by": message if journal.is_durable else uuid.uuid4().hex, "at": time.time()}
        try:
            await self._checkpoints.mark(turn, marker.id, "claim", ours, caller)
            stored, marks = await self._checkpoints.read_pause(turn, marker.id, caller)
        except Exception as error:
            if resumer:
                raise TurnFailed("The paused graph could not be loaded, so nothing was done.") from error
            _log_failure(turn, error)  # a rollback must not wait for the checkpointer
            return None
        if stored is not None and "void" not in marks:
            pause, claim = Pause(**stored), marks["claim"]
            if claim["by"] == ours["by"]:
                if resumer and resumer.can_resume(pause):
                    return pause
            elif "failed" not in marks and ours["at"] < claim["at"] + CLAIM_SECONDS:
                raise TurnFailed("Another message is answering the same question, so nothing was done.")
            await self.end(marker, turn, "void", caller)
        log.emit(logging.INFO, "pause.void", conversation=str(turn.key), state=marker.state)
        return None

    async def end(self, marker: Marker, turn: Turn, how: Literal["void", "failed"], caller: Caller) -> None:
        """After "failed" another message need not wait. After "void" not even a redelivery resumes."""
        try:
            await self._checkpoints.mark(turn, marker.id, how, True, caller)
        except Exception as error:  # noqa: BLE001 - the claim stands, and keeps every other message out
            _log_failure(turn, error)


def _digest(message_id: object) -> str:
    return sha256(str(message_id))[:16]


def _log_failure(turn: Turn, error: Exception) -> None:
    log.emit(logging.ERROR, "pause.not_marked", conversation=str(turn.key), error=log.describe(error, turn))
