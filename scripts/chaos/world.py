"""What lies outside the workers: the Asaas sandbox, the customers' phones, and the count of faults."""

import json
import os
import time
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection
from typing import Any, Protocol
from urllib.parse import urlsplit

from debt_assistant.sandbox.asaas import AsaasSandbox
from debt_assistant.settings import Settings
from service_commons.sandbox import Request, Response, Sandbox

FOR_THE_MODEL = "hmm, deixa eu pensar um pouco nisso"
_OUTSIDE = ("MIGRATE_", "TURNOUT_", "LANGSMITH_", "LANGCHAIN_", *map(str.upper, Settings.model_fields))


class Server(Protocol):
    """A Postgres server that is the campaign's own."""

    def start(self) -> None: ...
    def stop(self) -> None: ...
    def pause(self) -> None: ...
    def resume(self) -> None: ...
    def new_database(self) -> str: ...


def forget_settings() -> None:
    """Clear the user's own from the environment: a real key or store must never meet simulated customers."""
    for name in [name for name in os.environ if name.upper().startswith(_OUTSIDE)]:
        del os.environ[name]


def model_settings(url: str) -> dict[str, str]:
    return {"assistant_model": "openai:scripted", "assistant_model_url": url}


def post(url: str, body: object, headers: dict[str, str] | None = None) -> Any:
    """One attempt, with no retry. Anything but a whole 200 raises `OSError` or `HTTPException`."""
    address = urlsplit(url)
    with closing(HTTPConnection(address.netloc, timeout=90)) as connection:
        connection.request("POST", address.path, json.dumps(body).encode(), headers or {})
        response = connection.getresponse()
        if response.status != 200:
            raise ConnectionError(f"{address.path} answered {response.status}.")
        return json.loads(response.read())


class Witness(Sandbox):
    """Hears each code, deed and fault as it happens, so that a killed worker hides none."""

    def __init__(self) -> None:
        super().__init__()
        self.codes: list[dict[str, str]] = []
        self.deeds: list[dict[str, Any]] = []
        self.happened: Counter[str] = Counter()
        self.struck: set[tuple[str, str]] = set()  # fault and conversation

    def handle(self, request: Request) -> Response:
        match request.path:
            case "/code":
                self.codes.append(request.json())
            case "/deed":
                self.deeds.append({**request.json(), "at": time.time()})
            case "/fault":
                told = request.json()
                self.struck.add((told["what"], told["conversation"]))
                self.saw(told["what"])
            case "/_state":
                return Response(body={"codes": self.codes, "deeds": self.deeds})
        return Response(body={})

    def saw(self, fault: str) -> None:
        with self.lock:
            self.happened[fault] += 1

    def last_code(self, phone: str) -> str | None:
        return next((sent["code"] for sent in reversed(self.codes) if sent["phone"] == phone), None)


class WatchedAsaas(AsaasSandbox):
    """Counts the replies that it really dropped, and the webhooks that a worker really took twice."""

    def __init__(self, witness: Witness) -> None:
        super().__init__()
        self._witness = witness

    def pay(self, charge_id: str, *, twice: bool = False) -> None:
        super().pay(charge_id, twice=twice)
        ends = [each["status"] for each in self.deliveries if each["body"]["payment"]["id"] == charge_id]
        if ends.count(200) > 1:
            self._witness.saw("webhook_twice")

    def serve(self, request: Request) -> Response | None:
        response = super().serve(request)
        if response is None:
            self._witness.saw("asaas_reply_lost")
        return response
