"""A simulated customer of the desk or the kiosk, who reads replies as streams and is asked for approval."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from scripts.chaos.desk import REQUEST, YES
from scripts.chaos.town import Town

_DELIVERIES = 4

Heard = dict[str, Any]


class Guest:
    """Every answer brings the context of the question, however old. Only the kiosk reads it."""

    def __init__(self, town: Town, conversation: str, dice: random.Random) -> None:
        self._town, self._schedule = town, town.schedule
        self._conversation, self._dice = conversation, dice
        self._host = conversation.split(":")[1]
        self._context: dict[str, Any] = {}
        self._answered: set[str] = set()

    def visit(self) -> None:
        with self._schedule.offer("request", self._dice) as fault:
            asked = self._say("request", REQUEST, fault)
        if asked and asked["paused"]:
            self._context = asked["context"]
            self._answer()
        for _ in self._answered:
            self._schedule.count_turn()

    def _answer(self) -> None:
        with self._schedule.offer(f"{self._host} answer", self._dice) as fault:
            if fault in ("flip_at_desk", "flip_at_kiosk"):
                struck = self._answer_after_a_flip()
            elif fault in ("rivals_at_desk", "rivals_at_kiosk"):
                struck = all(self._at_once("yes", "yes-retyped"))
            elif fault == "approval_again":
                struck = all([*self._at_once("yes", "yes"), self._say("yes", YES)])
            else:
                self._say("yes", YES, fault)
                struck = False  # the worker tells the witness of any other fault
            if fault and struck:
                self._schedule.witness.saw(fault)

    def _answer_after_a_flip(self) -> bool:
        """Whether legacy took a message in the pause, and the graph then found no pause for a "yes"."""
        self._town.set_booking_flag("false")
        meanwhile = self._say("meanwhile", "um momento")
        self._town.set_booking_flag("true")
        late = self._say("yes", YES)
        return [heard and heard["engine"] for heard in (meanwhile, late)] == ["legacy", "declined"]

    def _at_once(self, *ids: str) -> list[Heard | None]:
        with ThreadPoolExecutor(len(ids)) as pool:
            return list(pool.map(lambda each: self._say(each, YES), ids))

    def _say(self, message_id: str, text: str, fault: str | None = None) -> Heard | None:
        schedule = self._schedule
        message = {
            "conversation": self._conversation,
            "id": message_id,
            "text": text,
            "context": self._context,
        }
        for attempt in range(_DELIVERIES):
            heard = self._read({**message, "fault": None if attempt else fault})
            if heard and heard["result"] != "try again":
                self._answered.add(message_id)
                return heard
            schedule.wait_until(lambda: not schedule.paused)
            time.sleep(0.2 * attempt**2)
        schedule.witness.saw("gave_up")
        return None

    def _read(self, message: dict[str, Any]) -> Heard | None:
        """The last line with the tokens, of which None is a reset. Nothing if it broke off or was left."""
        tokens: list[str | None] = []
        link = HTTPConnection(urlsplit(self._town.url).netloc, timeout=90)
        with suppress(OSError, HTTPException, ValueError), closing(link):
            link.request("POST", "/stream", json.dumps(message).encode())
            with link.getresponse() as response:
                for line in map(json.loads, response):
                    if "result" in line:
                        self._town.heard.append(
                            heard := {**message, **line, "tokens": tokens, "at": time.time()}
                        )
                        return heard
                    if message["fault"] == "stream_left":
                        break
                    tokens.append(line["token"])
        return None
