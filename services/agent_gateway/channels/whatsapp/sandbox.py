"""A stand-in for the Cloud API and for the customers' phones. No message leaves this machine."""

import base64
import hashlib
import json
import re
import threading
import time
from collections import deque
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

import httpx

from agent_gateway.channels.settings import SANDBOX_ACCESS_TOKEN, SANDBOX_APP_SECRET
from agent_gateway.channels.whatsapp.events import signature
from agent_gateway.channels.whatsapp.numbers import SAMPLE_NUMBER
from service_commons.sandbox import Request, Response, Sandbox

Json = dict[str, Any]
_KEEPS_THE_NINE = r"55(1\d|2[12478])"
_LANDLINE = r"\+55\d\d[2-5]\d{7}"


def event(number: str, **value: Any) -> Json:
    """A webhook's body, given its `messages` or `statuses`."""
    value = {"messaging_product": "whatsapp", "metadata": {"phone_number_id": number}, **value}
    entry = {"id": "100000000000001", "changes": [{"field": "messages", "value": value}]}
    return {"object": "whatsapp_business_account", "entry": [entry]}


def _wa_id(phone: str) -> str:
    digits = re.sub(r"\D", "", phone)
    loses_it = re.fullmatch(r"55\d\d9\d{8}", digits) and not re.match(_KEEPS_THE_NINE, digits)
    return digits[:4] + digits[5:] if loses_it else digits


def _user_id(wa_id: str) -> str:
    return f"BR.{int(hashlib.sha256(wa_id.encode()).hexdigest()[:13], 16)}"


def _error(code: int, status: int = 400) -> Response:
    return Response(status, {"error": {"message": "Sandbox error", "type": "OAuthException", "code": code}})


class WhatsAppSandbox(Sandbox):
    """`webhook_url` is the gateway's, on this machine. With none, no webhook is sent."""

    def __init__(self, webhook_url: str | None = None, app_secret: str = SANDBOX_APP_SECRET) -> None:
        super().__init__()
        self.sent: deque[Json] = deque(maxlen=2000)
        self.deliveries: deque[Json] = deque(maxlen=2000)
        self.media: dict[str, Json] = {}
        self.refusals: list[int] = []
        self._files: dict[str, bytes] = {}
        self._written_to: set[str] = set()
        self._twice: dict[str, bool] = {}
        self._webhook_url, self._app_secret = webhook_url, app_secret

    def upload(self, content: bytes, filename: str) -> Json:
        """Hold a file, and return the `document` of a message that carries it."""
        media_id, digest = str(uuid4().int)[:15], hashlib.sha256(content)
        with self.lock:
            self._files[media_id] = content
            url, size = f"{self.url}/files/{media_id}", str(len(content))
            self.media[media_id] = {
                "id": media_id,
                "url": url,
                "sha256": digest.hexdigest(),
                "file_size": size,
            }
        return {"id": media_id, "filename": filename, "sha256": base64.b64encode(digest.digest()).decode()}

    def refusal(self, status: int) -> Response:
        return _error(130429, 429) if status == 429 else Response(status)

    def serve(self, request: Request) -> Response | None:
        """Adds the controls, which need no token, meet no fault and do not hold the lock over a webhook."""
        match request.method, request.path:
            case "GET", "/_state":
                with self.lock:
                    return Response(body={"sent": [*self.sent], "deliveries": [*self.deliveries]})
            case "POST", "/_send":
                return Response(body=self._write(dict(request.json())))
            case "POST", "/_refuse":
                self.refusals.append(int(request.json()["code"]))
                return Response()
        return super().serve(request)

    def handle(self, request: Request) -> Response:
        if request.headers.get("Authorization") != f"Bearer {SANDBOX_ACCESS_TOKEN}":
            return _error(190, 401)
        match request.method, request.path.split("/")[1:]:
            case "POST", [_, number, "messages"]:
                return self._accept(unquote(number), request.json())
            case "GET", ["files", media_id] if media_id in self._files:
                headers = {"Content-Type": "application/octet-stream"}
                return Response(body=self._files[media_id], headers=headers)
            case "GET", [_, media_id] if media_id in self.media:
                return Response(body=self.media[media_id])
        return _error(100, 404)

    def _write(self, order: Json) -> Json:
        """A customer writes to one of the business's numbers."""
        message: Json = {"id": f"wamid.{uuid4().hex}", "timestamp": str(int(time.time()))}
        phone = _wa_id(order["from"]) if "from" in order else None
        sender = message["from_user_id"] = order.get("user_id") or _user_id(_wa_id(order["from"]))
        if phone and (not order.get("hidden") or phone in self._written_to):
            sender = message["from"] = phone
        if "filename" in order:
            content = (
                base64.b64decode(order["base64"]) if "base64" in order else str(order["content"]).encode()
            )
            document = {**self.upload(content, order["filename"]), "caption": order.get("text", "")}
            message |= {"type": "document", "document": document}
        else:
            message |= {"type": "text", "text": {"body": order["text"]}}
        self._twice[sender] = self._twice[phone or sender] = bool(order.get("twice"))
        number = str(order.get("number", SAMPLE_NUMBER))
        return {"id": message["id"], "statuses": self._deliver(sender, number, "messages", message)}

    def _accept(self, number: str, body: Json) -> Response:
        if self.refusals:
            return _error(self.refusals.pop(0))
        if body["type"] == "template":
            codes = [part["parameters"][0]["text"] for part in body["template"]["components"]]
            if len(codes) != 2 or "to" not in body:
                return _error(132000 if "to" in body else 131062)
            text = codes[0]
        elif not 0 < len(text := body["text"]["body"]) <= 4096:
            return _error(131009)
        if re.fullmatch(_LANDLINE, body.get("to", "")):
            return _error(131026)
        to, sent_id = body.get("to") or body["recipient"], f"wamid.{uuid4().hex}"
        self.sent.append({"id": sent_id, "number": number, "to": to, "type": body["type"], "text": text})
        person = _wa_id(to) if "to" in body else to
        self._written_to.add(person)
        status = {"id": sent_id, "status": "sent", "recipient_id": person}
        if reference := body.get("biz_opaque_callback_data"):
            status["biz_opaque_callback_data"] = reference
        threading.Thread(target=self._deliver, args=(person, number, "statuses", status), daemon=True).start()
        return Response(body={"messaging_product": "whatsapp", "messages": [{"id": sent_id}]})

    def _deliver(self, person: str, number: str, kind: str, item: Json) -> list[int | str]:
        if self._webhook_url is None:
            return []
        body = json.dumps(event(number, **{kind: [item]})).encode()
        headers = {
            "Content-Type": "application/json",
            "X-Hub-Signature-256": signature(self._app_secret, body),
        }
        answers: list[int | str] = []
        # Plain HTTP on this machine, and loading certificates would be most of the cost.
        with httpx.Client(headers=headers, timeout=10, trust_env=False, verify=False) as http:
            for _ in range(2 if self._twice.get(person) else 1):
                try:
                    answers.append(http.post(self._webhook_url, content=body).status_code)
                except httpx.HTTPError as error:
                    answers.append(type(error).__name__)
        with self.lock:
            self.deliveries.append({"id": item["id"], "kind": kind, "statuses": answers})
        return answers
