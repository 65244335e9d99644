"""A worker process that charges for each order it gets, and can be told to die or freeze on the way.

The payment provider is a file with one line for each charge. Like a real one, it does not deduplicate.
"""

import os
import signal

from turnout import ConversationKey, Conversations, Dispatcher, TurnoutError, effect, idempotency_key


def work(line, url, provider, idempotent):
    def reach(point):
        if order.get("at") == point:
            line.send({"reached": point})
            os.kill(os.getpid(), signal.Signals[order["signal"]])

    @effect(name="charge", key=lambda agreement, **_: agreement, idempotent=idempotent)
    def charge(agreement: str, cents: int) -> str:
        if not (idempotent and idempotency_key() in provider.read_text()):
            reach("before the charge")
            with provider.open("a") as charges:
                charges.write(idempotency_key() + "\n")
            reach("after the charge")
        return "pay-1"

    def process_turn(turn):
        reach("before the intent")
        reply = charge("deal-1", 15090)
        reach("before the save")
        return {"message": reply, "context": {"turns": turn.context.get("turns", 0) + 1}}

    conversations = Conversations(Dispatcher(process_turn, store=url), "CHECKOUT")
    while order := line.recv():
        try:
            outcome = conversations.send(ConversationKey("acme", "debt", "s-1"), "sim", order["id"])
            line.send({"reply": outcome.message, **outcome.context})
        except TurnoutError as error:
            line.send({"error": type(error).__name__})
