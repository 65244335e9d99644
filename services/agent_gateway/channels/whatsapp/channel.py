"""WhatsApp as a `Channel`."""

import hmac
import logging
from collections.abc import Mapping
from typing import Any

from agent_gateway.channels.channel import Address, Forged, Inbound, Receipt, Refused, Unreadable
from agent_gateway.channels.settings import SANDBOX_APP_SECRET, SANDBOX_VERIFY_TOKEN, WhatsAppSettings
from agent_gateway.channels.whatsapp.client import CloudApi, TooLarge
from agent_gateway.channels.whatsapp.events import read_event, signature
from agent_gateway.channels.whatsapp.numbers import Numbers
from service_commons.delivery import MAX_BYTES, MB

_OTHER_TYPE = "Por aqui só consigo ler texto e documentos. Pode escrever a sua mensagem, por favor?"
_TOO_LARGE = f"Esse arquivo passa de {MAX_BYTES // MB} MB. Por favor, divida-o e envie uma parte de cada vez."
_NOT_DOWNLOADED = "Não consegui baixar esse arquivo. Por favor, envie de novo."
_log = logging.getLogger(__name__)


class WhatsApp:
    name = "whatsapp"
    max_body_bytes = 4 * 1024 * 1024  # Meta's largest batch is 3 MB
    max_characters = 4096

    def __init__(self, settings: WhatsAppSettings, numbers: Numbers, *, exposed: bool) -> None:
        """`exposed` says that the gateway listens beyond loopback, where a public secret proves nothing."""
        self._settings, self._numbers = settings, numbers
        self._app_secret, self._verify_token = settings.secrets
        self._public_secrets = (SANDBOX_APP_SECRET, SANDBOX_VERIFY_TOKEN) if exposed else ()
        self._api = CloudApi(settings)

    def handshake(self, query: Mapping[str, str]) -> str:
        proven = _same(query.get("hub.verify_token"), self._verify_token)
        if not proven or self._verify_token in self._public_secrets or query.get("hub.mode") != "subscribe":
            raise Forged("Send hub.mode=subscribe, and WHATSAPP_VERIFY_TOKEN as hub.verify_token.")
        return query.get("hub.challenge", "")

    def receive(self, headers: Mapping[str, str], body: bytes) -> tuple[list[Inbound], list[Receipt]]:
        proven = _same(headers.get("x-hub-signature-256"), signature(self._app_secret, body))
        if not proven or self._app_secret in self._public_secrets:
            raise Forged("X-Hub-Signature-256 is not this body's signature. Check WHATSAPP_APP_SECRET.")
        return read_event(body, self._numbers)

    def read(self, content: Mapping[str, Any]) -> tuple[str, list[dict[str, Any]]]:
        if "text" in content:
            return content["text"]["body"], []
        if "document" not in content:
            raise Unreadable(_OTHER_TYPE)
        document = content["document"]
        try:
            data = self._api.download(document["id"], document.get("sha256"))
        except TooLarge:
            raise Unreadable(_TOO_LARGE) from None
        except Refused as error:
            _log.error("A document was not downloaded: %s", error)
            raise Unreadable(_NOT_DOWNLOADED) from None
        filename = document.get("filename", "").replace("\\", "/").rpartition("/")[2][-200:]
        return document.get("caption", ""), [{"filename": filename or "documento", "content": data}]

    def send(self, address: Address, text: str, reference: str) -> None:
        message = {name: address[name] for name in ("to", "recipient") if name in address}
        body = {"type": "text", "text": {"body": text, "preview_url": False}}
        self._api.send(address["number"], {**message, **body, "biz_opaque_callback_data": reference})

    def send_code(self, tenant_id: str, phone: str, code: str) -> None:
        if (number := self._numbers.of(tenant_id)) is None:
            raise Refused(f"Tenant {tenant_id!r} has no number. Add one to WHATSAPP_NUMBERS.")
        parameters = [{"type": "text", "text": code}]
        template = {
            "name": self._settings.code_template,
            "language": {"code": self._settings.code_language},
            "components": [
                {"type": "body", "parameters": parameters},
                {"type": "button", "sub_type": "url", "index": 0, "parameters": parameters},
            ],
        }
        to = f"+{phone.removeprefix('+')}"
        self._api.send(number, {"to": to, "type": "template", "template": template})

    def close(self) -> None:
        self._api.close()


def _same(given: str | None, expected: str) -> bool:
    return hmac.compare_digest(ascii(given), ascii(expected))
