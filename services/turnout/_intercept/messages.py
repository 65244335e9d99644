"""An HTTP request and its answer, in a form that no client library owns."""

from __future__ import annotations

import io
import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from turnout._privacy.checksums import sha256

_CREDENTIAL = re.compile(r"auth|key|token|secret|account|organi[sz]ation|project|tenant|cookie")
_CHANGES_EACH_TIME = re.compile(r"idempoten|csrf|xsrf|request.?id|security-token")
_CREDENTIAL_PARAMETERS = ("key", "api_key", "apikey", "api-key", "access_token", "token")
# These name the operation, as at DynamoDB and in SOAP, or choose which part or form of an answer is meant.
_SELECTS = re.compile(r"x-amz-target|soapaction|x-http-method(-override)?|range|if-.*|accept-language")
_AWS_ACCOUNT = re.compile(r"AWS4-\S+ Credential=([^/]+)")
_DEEPEST = 100  # a deeper body is compared as bytes, since walking it could exhaust the stack
_FRAMING = ("content-length", "transfer-encoding", "connection")


class Request:
    """`body` is None for a stream, which cannot be read without using it up, and so equals no other."""

    def __init__(self, method: str, url: str, headers: Mapping[Any, Any], body: object) -> None:
        self.method = method.upper()
        self.url = url
        self._given_headers = headers
        if body is None or isinstance(body, str):
            body = (body or "").encode("utf-8", "surrogatepass")
        self.body = bytes(body) if isinstance(body, bytes | bytearray) else None

    @cached_property
    def headers(self) -> dict[str, str]:
        return {_text(name).lower(): _text(value) for name, value in self._given_headers.items()}

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    @cached_property
    def parameters(self) -> list[tuple[str, str]]:
        """Those of the query string, in one order."""
        return _pairs(urlsplit(self.url).query)

    @cached_property
    def parsed_body(self) -> Any:
        """JSON values that are equal for bodies that differ only in how a client wrote them."""
        body, kind = self.body or b"", self.headers.get("content-type", "")
        with suppress(ValueError, RecursionError):
            parsed = json.loads(body)
            if body.count(b"[") + body.count(b"{") <= _DEEPEST or _depth(parsed) <= _DEEPEST:
                return parsed
        if "x-www-form-urlencoded" in kind:
            return _pairs(body.decode("latin-1"))
        if boundary := re.search(r'boundary="?([^";]+)', kind):
            body = body.replace(boundary[1].encode(), b"")
        return sha256(body.decode("latin-1")) if body else None

    def account(self, *, with_cookies: bool) -> list[tuple[str, str]]:
        """The credentials, which at some providers are all that says whose data or money is meant."""
        named = [
            *self.headers.items(),
            *(p for p in self.parameters if p[0].lower() in _CREDENTIAL_PARAMETERS),
        ]
        return sorted(
            (name, signed[1] if (signed := _AWS_ACCOUNT.match(value)) else value)
            for name, value in named
            if _CREDENTIAL.search(name.lower())
            and not _CHANGES_EACH_TIME.search(name)
            and (with_cookies or name != "cookie")
        )

    def selecting_headers(self) -> list[tuple[str, str]]:
        """Those that do a parameter's job, named so that no parameter equals them."""
        return sorted(
            (f"header {name}", value) for name, value in self.headers.items() if _SELECTS.fullmatch(name)
        )

    def parameters_without_credentials(self) -> list[tuple[str, str]]:
        return [
            (name, value) for name, value in self.parameters if name.lower() not in _CREDENTIAL_PARAMETERS
        ]


@dataclass(frozen=True)
class Reply:
    """A recorded answer. Unless it is `whole`, reading past `body` fails like a cut connection."""

    status: int
    headers: tuple[tuple[str, str], ...]
    body: bytes
    whole: bool = True

    def header(self, name: str) -> str:
        return next((value for other, value in self.headers if other.lower() == name), "")

    def without(self, *names: str) -> Reply:
        return replace(self, headers=tuple(pair for pair in self.headers if pair[0].lower() not in names))

    def decoded(self) -> Reply:
        """The same answer, not compressed. One that nothing here can decode stays as it is."""
        encoding = self.header("content-encoding").lower()
        if not encoding or (body := _decompressed(self.body, encoding)) is None:
            return self
        return replace(self.without("content-encoding", "content-length"), body=body)

    def readable_by(self, request: Request) -> Reply:
        """Clients differ in the encodings that they offer. A file that is stored as gzip goes to all so."""
        encoding = self.header("content-encoding").lower()
        is_stored_so = encoding == "gzip" and "accept-encoding" not in self.header("vary").lower()
        is_offered = encoding in request.headers.get("accept-encoding", "")
        return self if is_stored_so or is_offered else self.decoded()

    def as_sent(self) -> bytes:
        """The bytes of an HTTP/1.1 response, for a client to parse as it would any other."""
        reason = next((status.phrase for status in HTTPStatus if status == self.status), "")
        # An answer to HEAD states the length of a body that it does not have.
        length = len(self.body) + (not self.whole) or self.header("content-length") or 0
        headers = [*self.without(*_FRAMING).headers, ("Content-Length", length)]
        head = [f"HTTP/1.1 {self.status} {reason}", *(f"{name}: {value}" for name, value in headers), "", ""]
        return "\r\n".join(head).encode("latin-1", "backslashreplace") + self.body


class Recording:
    """Fills as the client's own caller reads the answer, so a stream is neither held back nor read ahead.

    `reserve` says whether the turn has room for so many more bytes.
    """

    def __init__(self, method: str, reserve: Callable[[int], bool]) -> None:
        self.status = 0
        self._method = method
        self._reserve = reserve
        self._headers: tuple[tuple[str, str], ...] = ()
        self._chunks: list[bytes] | None = []
        self._ended = False
        self._is_decoded = False

    def start(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self.status, self._headers = status, tuple(headers)

    def add(self, chunk: bytes, *, decoded: bool = False) -> None:
        """`decoded` says that the client has undone the content encoding."""
        self._is_decoded |= decoded
        if self._chunks is not None and self._reserve(len(chunk)):
            self._chunks.append(bytes(chunk))
        else:
            self._chunks = None

    def end(self) -> None:
        self._ended = True

    def reply(self) -> Reply:
        reply = Reply(self.status, self._headers, b"".join(self._chunks or ()))
        if self._is_decoded and reply.header("content-encoding"):
            reply = reply.without("content-encoding", "content-length")
        has_no_body = self._method == "HEAD" or self.status in (204, 304)
        all_read = self._ended or has_no_body or reply.header("content-length") == str(len(reply.body))
        return replace(reply, whole=all_read and self._chunks is not None)


def _decompressed(body: bytes, encoding: str) -> bytes | None:
    from urllib3 import HTTPResponse

    if encoding in HTTPResponse.CONTENT_DECODERS:
        return HTTPResponse(io.BytesIO(body), {"content-encoding": encoding}).data
    # httpx offers zstd whenever this is installed, as it is with langsmith. urllib3 wants another library.
    if encoding == "zstd" and (zstandard := sys.modules.get("zstandard")):
        return bytes(zstandard.ZstdDecompressor().decompressobj(read_across_frames=True).decompress(body))
    return None


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [
        each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
    ]:
        depth, level = depth + 1, [item for items in level for item in items]
    return depth


def _pairs(query: str) -> list[tuple[str, str]]:
    return sorted(parse_qsl(query, keep_blank_values=True, encoding="latin-1"), key=lambda pair: pair[0])
