"""A worker process that charges for each line it reads, and can be told to die or freeze on the way.

The payment provider is a file with one line for each charge. Like a real one, it does not deduplicate.
"""

import json
import os
import signal
import sys
from pathlib import Path

from turnout import ConversationKey, Conversations, Dispatcher, TurnoutError, effect, idempotency_key

url, provider, idempotent = sys.argv[1], Path(sys.argv[2]), sys.argv[3] == "True"
order = {}


def reach(point):
    if order.get("at") == point:
        print(json.dumps({"reached": point}), flush=True)
        os.kill(os.getpid(), signal.Signals[order["signal"]])


@effect(key=lambda agreement, **_: agreement, idempotent=idempotent)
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
for line in sys.stdin:
    order = json.loads(line)
    try:
        outcome = conversations.send(ConversationKey("acme", "debt", "s-1"), "sim", order["id"])
        print(json.dumps({"reply": outcome.message, **outcome.context}), flush=True)
    except TurnoutError as error:
        print(json.dumps({"error": type(error).__name__}), flush=True)
