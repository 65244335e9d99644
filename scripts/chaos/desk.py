"""A shop that streams, and asks before it books. Its effects have no key, so only turnout keeps them single.

Two hosts share its dispatcher. The desk keeps sessions in `Conversations`. The kiosk is async and keeps none:
each message brings its own context, so nothing queues two answers or stops one that is out of date.
"""

import re
import time
from collections.abc import Callable
from contextlib import aclosing, closing
from typing import Any, TypedDict

from langchain_core.language_models import GenericFakeChatModel
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from scripts.chaos.sabotage import delivery, trapped
from scripts.chaos.world import post
from turnout import ConversationKey, Conversations, Decline, Dispatcher, Route, Turn, TurnFailed, effect
from turnout._journal.run import in_dry_run
from turnout.streaming import Reset, Token, emit

BOOKING = "BOOKING"
REQUEST, YES = "quero reservar", "sim"
_SLOW_SECONDS = 0.1

Send = Callable[[dict[str, Any]], None]


class _Booking(TypedDict, total=False):
    user_input: str
    outcome: str


@effect(name="deed")
def _do(deed: str) -> None:
    now = delivery.get()
    post(f"{now.witness_url}/deed", {"deed": deed, "conversation": now.conversation, "id": now.message_id})


def _say(reply: str) -> str:
    """Word by word, and slowly enough to outlast a client that is going to leave."""
    for word in re.findall(r"\s*\S+", reply):
        if not in_dry_run() and delivery.get().fault == "stream_left":
            time.sleep(_SLOW_SECONDS)
        emit(word)
    return reply


def _legacy(turn: Turn) -> str:
    """It never books, so every booking is a resumed graph's."""
    if turn.user_input != REQUEST:
        return _say("Não há nada a confirmar.")
    _do("hold")
    return _say("Anotado. Ligaremos para confirmar.")


def _ask(state: _Booking) -> _Booking:
    if state["user_input"] != REQUEST:
        raise Decline("Only bookings are ported.")
    GenericFakeChatModel(messages=iter(["Posso confirmar"])).invoke(REQUEST)
    if not in_dry_run() and delivery.get().strikes("crash_in_stream"):
        delivery.get().graph_broken = True
        raise RuntimeError("The campaign crashed this graph.")
    _say(" a sua reserva?")
    return {}


def _book(state: _Booking) -> _Booking:
    _do("hold")  # the node runs again from here when it resumes
    if interrupt("Posso confirmar a sua reserva?") != YES:
        return {"outcome": _say("Nada foi reservado.")}
    _do("booking")
    delivery.get().die_if("kill_after_booking")
    return {"outcome": _say("Reserva confirmada.")}


class Desk:
    def __init__(self, store: str, checkpointer: Any) -> None:
        builder = StateGraph(_Booking).add_sequence([("ask", _ask), ("book", _book)]).add_edge(START, "ask")
        routes = [trapped(Route(BOOKING, builder.compile(), stream=["ask"], resumable=True))]
        self.dispatcher = Dispatcher(_legacy, routes, store=store, checkpointer=checkpointer, name="desk")
        self._conversations = Conversations(self.dispatcher, BOOKING)

    def at_the_desk(self, key: ConversationKey, message: dict[str, Any], send: Send) -> None:
        events: Any = self._conversations.stream(key, message["text"], message["id"])
        with closing(events):
            for event in events:
                send(_line(event))

    async def at_the_kiosk(self, key: ConversationKey, message: dict[str, Any], send: Send) -> None:
        turn = Turn(key, BOOKING, message["text"], message["context"], message_id=message["id"])
        events: Any = self.dispatcher.astream(turn)
        async with aclosing(events):
            async for event in events:
                send(_line(event))


def _line(event: Any) -> dict[str, Any]:
    if isinstance(event, Token | Reset):
        return {"token": event.text if isinstance(event, Token) else None}
    return {
        "reply": event.message,
        "result": "answered",
        "engine": event.reason if event.reason in ("fallback", "declined") else event.engine,
        "graph_broken": delivery.get().graph_broken,
        "context": event.context,
        "paused": event.paused,
    }


def last_line_of(failure: TurnFailed) -> dict[str, Any]:
    result = "refused" if "Another message is answering" in str(failure) else "try again"
    return {"reply": "", "result": result, "engine": None, "graph_broken": False, "paused": False}
