"""What a caller may send. A refusal names the field and the cause, and repeats nothing that was sent."""

import base64
import codecs
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Self

from fastapi import HTTPException, Request
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, model_validator
from starlette.concurrency import run_in_threadpool

from agent_gateway.bodies import read_body
from turnout.hosting import first_mistake

_MAX_BODY_BYTES = 16 * 2**20
_QUICK_BYTES = 2**14  # below this, parsing costs less than handing it to a thread
_MAX_CONTEXT_CHARACTERS = 8192
_MAX_CONTEXT_DEPTH = 8


def _without_nul(text: str) -> str:
    if "\x00" in text:
        raise ValueError("must not hold a NUL character")
    return text


def _fit_for_a_key(text: str) -> str:
    if re.search(r"[:/%]", text) or not text.isprintable() or not text.strip(". "):
        raise ValueError("must be your own id: not blank, and with no colon, slash, % or control character")
    return text


def _small_and_plain(context: dict[str, Any]) -> dict[str, Any]:
    try:
        text = json.dumps(context, ensure_ascii=False, allow_nan=False)
    except ValueError:
        raise ValueError("must hold only finite numbers") from None
    if len(text) > _MAX_CONTEXT_CHARACTERS:
        raise ValueError(f"must have at most {_MAX_CONTEXT_CHARACTERS} characters as JSON")
    _check_nested(context, _MAX_CONTEXT_DEPTH)
    return context


def _check_nested(value: object, levels: int) -> None:
    if isinstance(value, str):
        _without_nul(value)
    elif isinstance(value, dict | list):
        if not levels:
            raise ValueError(f"must nest at most {_MAX_CONTEXT_DEPTH} levels")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_nested(item, levels - 1)


def _decoded(text: object) -> bytes:
    try:
        if isinstance(text, str):
            return base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True)
    except ValueError:
        pass
    raise ValueError("must be base64 text")


_Id = Annotated[str, Field(min_length=1, max_length=128), AfterValidator(_fit_for_a_key)]
_Label = Annotated[str, Field(max_length=256), AfterValidator(_without_nul)]


class _Attachment(BaseModel):
    filename: _Label
    content: Annotated[bytes, BeforeValidator(_decoded)]


class _Payload(BaseModel):
    session_id: _Id
    user_id: _Label | None = None
    message: Annotated[str, Field(max_length=100_000), AfterValidator(_without_nul)] = ""
    message_id: _Label | None = None
    context: Annotated[dict[str, Any], AfterValidator(_small_and_plain)] | None = None
    attachments: Annotated[list[_Attachment], Field(max_length=5, fail_fast=True)] | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.message.strip() or self.attachments):
            raise ValueError("needs a message or an attachment")
        return self


class Envelope(BaseModel):
    channel: _Id = "api"
    agent_id: _Id | None = None
    tenant_id: _Id
    payload: _Payload


class Address(BaseModel):
    """A conversation, as a URL names it."""

    tenant_id: _Id
    agent_id: _Id | None = None
    session_id: _Id


async def read_envelope(request: Request) -> Envelope:
    # A web page may post any other type to another site without asking it first.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send the header Content-Type: application/json.")
    body = (await read_body(request, _MAX_BODY_BYTES, too_deep=422)).removeprefix(codecs.BOM_UTF8)
    with _refusing():
        if len(body) < _QUICK_BYTES:
            return Envelope.model_validate_json(body)
        return await run_in_threadpool(Envelope.model_validate_json, body)


def read_address(request: Request) -> Address:
    with _refusing():
        return Address.model_validate({**request.query_params, **request.path_params})


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise HTTPException(422, first_mistake(error)[1].replace("the entry", "The body:", 1)) from None
