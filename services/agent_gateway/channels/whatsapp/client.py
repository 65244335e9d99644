"""Calls to the Cloud API, each made once, with every failure sorted by whether the work was done."""

import base64
import hashlib
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import httpx

from agent_gateway.channels.channel import InDoubt, Refused, TryLater
from agent_gateway.channels.settings import SANDBOX_ACCESS_TOKEN, WhatsAppSettings
from service_commons.delivery import MAX_BYTES

_BACK_OFF = (2, 4, 80007, 130429, 131000, 131016, 131056, 131057)
_NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class TooLarge(Refused):
    """The file is over `MAX_BYTES`."""


class CloudApi:
    def __init__(self, settings: WhatsAppSettings) -> None:
        origin = settings.sandbox_url or settings.api_url or "https://graph.facebook.com"
        token = settings.access_token.get_secret_value() if settings.access_token else SANDBOX_ACCESS_TOKEN
        self._url = f"{origin.rstrip('/')}/{settings.api_version}"
        hosts = settings.media_hosts.split(",") if settings.live else []
        self._media_origins = {_origin(origin), *(_origin(f"https://{host.strip()}") for host in hosts)}
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"},
            timeout=settings.timeout,
            trust_env=origin.startswith("https:"),  # loopback never goes through a proxy
            # A kept connection that the server has dropped would put a message in doubt for nothing.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def send(self, number: str, message: Mapping[str, Any]) -> None:
        body = {"messaging_product": "whatsapp", "recipient_type": "individual", **message}
        try:
            response = self._http.post(f"{self._url}/{quote(number, safe='')}/messages", json=body)
        except _NEVER_LEFT as error:
            raise TryLater(f"WhatsApp could not be reached ({type(error).__name__}).") from None
        except httpx.HTTPError as error:
            raise InDoubt(f"WhatsApp's answer was lost ({type(error).__name__}).") from None
        _check(response)

    def download(self, media_id: str, sha256: str | None) -> bytes:
        """A received file, whole and unchanged. After any error but `Refused`, calling again may work."""
        described = self._http.get(f"{self._url}/{media_id}")
        _check(described)
        media = described.json()
        if int(media.get("file_size") or 0) > MAX_BYTES:
            raise TooLarge
        if _origin(media["url"]) not in self._media_origins:
            raise Refused("The file is on a host that WHATSAPP_MEDIA_HOSTS does not list.")
        content = self._fetch(media["url"])
        digest = hashlib.sha256(content).digest()
        spellings = {
            digest.hex(),
            base64.b64encode(digest).decode(),
            base64.urlsafe_b64encode(digest).decode(),
        }
        claimed = {claim.rstrip("=") for claim in (sha256, media.get("sha256")) if claim}
        if claimed - {spelling.rstrip("=") for spelling in spellings}:
            raise Refused("The file does not match its hash.")
        return content

    def close(self) -> None:
        self._http.close()

    def _fetch(self, url: str) -> bytes:
        content = bytearray()
        with self._http.stream("GET", url, headers={"Accept-Encoding": "identity"}) as response:
            if response.is_redirect:
                raise Refused("The file's address redirects, and no redirect is followed.")
            if response.status_code != 200:  # an address lasts five minutes; the next call gets a new one
                raise TryLater(f"The file's address gave HTTP {response.status_code}.")
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_BYTES:
                    raise TooLarge
        return bytes(content)


def _origin(url: str) -> tuple[str, str, int | None]:
    address = httpx.URL(url)
    return address.scheme, address.host, address.port


def _check(response: httpx.Response) -> None:
    if response.is_success:
        return
    try:
        error = response.json()["error"]
        code, transient = int(error["code"]), error.get("is_transient") is True
    except (ValueError, KeyError, TypeError):
        code, transient = None, False
    # Only numbers: Meta's wording can quote the phone.
    cause = (
        f"WhatsApp answered HTTP {response.status_code}, error {code}. See docs/examples/gateway/whatsapp.md."
    )
    if code in _BACK_OFF or response.status_code == 429:
        raise TryLater(cause)
    if response.is_server_error:
        raise InDoubt(cause)
    raise TryLater(cause) if transient else Refused(cause)
