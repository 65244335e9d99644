"""Reads a webhook's body."""

import hmac
import json
import logging
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from agent_gateway.channels.channel import Inbound, Malformed, Receipt
from agent_gateway.channels.whatsapp.numbers import Numbers
from service_commons.brazil import normal_phone
from turnout import ConversationKey
from turnout.masking import mask_text

_NEED_NO_REPLY = ("reaction", "system")
_log = logging.getLogger(__name__)
_M = TypeVar("_M", bound=BaseModel)
_Id = Annotated[str, Field(pattern=r"^[!-~]{1,256}$")]
# No database stores a NUL or half of an emoji.
_Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode().replace("\0", ""))]


class _Body(BaseModel):
    body: _Text


class _Document(BaseModel):
    id: str = Field(pattern=r"^[\w-]{1,128}$")
    filename: _Text | None = None
    caption: _Text | None = None
    sha256: str | None = None


class _Message(BaseModel):
    id: _Id
    phone: str | None = Field(default=None, alias="from", pattern=r"^(\+?[0-9]{5,20})?$")
    from_user_id: str | None = Field(default=None, pattern=r"^[A-Za-z0-9._-]{0,160}$")
    timestamp: int = 0
    type: _Text = ""
    text: _Body | None = None
    document: _Document | None = None


class _Error(BaseModel):
    code: int = 0
    title: _Text = ""


class _Status(BaseModel):
    id: _Id
    status: str
    biz_opaque_callback_data: _Id | None = None
    errors: list[_Error] = []


class _Metadata(BaseModel):
    phone_number_id: str


class _Value(BaseModel):
    metadata: _Metadata = _Metadata(phone_number_id="")
    errors: list[Any] = []
    messages: list[Any] = []
    statuses: list[Any] = []


class _Change(BaseModel):
    field: str = ""
    value: Any = None


class _Entry(BaseModel):
    changes: list[_Change] = []


class _Event(BaseModel):
    object: Literal["whatsapp_business_account"]
    entry: list[_Entry]


def signature(app_secret: str, body: bytes) -> str:
    """The value of X-Hub-Signature-256."""
    return f"sha256={hmac.new(app_secret.encode(), body, 'sha256').hexdigest()}"


def read_event(body: bytes, numbers: Numbers) -> tuple[list[Inbound], list[Receipt]]:
    """Every message and status of a batch. One that cannot be read is logged, and costs no other."""
    try:
        event = _Event.model_validate(json.loads(body))
    except (ValueError, RecursionError):
        raise Malformed("The body is not a WhatsApp Business Account event in JSON.") from None
    changes = (change for entry in event.entry for change in entry.changes if change.field == "messages")
    values = list(_valid(_Value, (change.value for change in changes)))
    for value in values:
        if causes := _causes(list(_valid(_Error, value.errors))):
            number = value.metadata.phone_number_id
            _log.error("WhatsApp reports a fault for phone_number_id %.40r: %s", number, causes)
    messages = [
        (m, value.metadata.phone_number_id) for value in values for m in _valid(_Message, value.messages)
    ]
    messages.sort(key=lambda pair: pair[0].timestamp)
    return (
        [inbound for message, number in messages if (inbound := _inbound(message, number, numbers))],
        [_receipt(status) for value in values for status in _valid(_Status, value.statuses)],
    )


def _valid(model: type[_M], items: Iterable[Any]) -> Iterator[_M]:
    for item in items:
        try:
            yield model.model_validate(item)
        except ValidationError as error:
            places = [".".join(map(str, fault["loc"])) for fault in error.errors()]
            _log.error("A WhatsApp %s was skipped, for its fields %s.", model.__name__[1:].lower(), places)


def _inbound(message: _Message, number: str, numbers: Numbers) -> Inbound | None:
    if message.type in _NEED_NO_REPLY:
        return None
    if (owner := numbers.owner(number)) is None:
        _log.error("A message to phone_number_id %.40r was dropped. Add it to WHATSAPP_NUMBERS.", number)
        return None
    if message.phone:
        phone = f"+{message.phone.removeprefix('+')}"
        # A foreign number keeps its plus sign, or it could be taken for a Brazilian one.
        sender, address = normal_phone(phone) or phone, {"to": phone}
    elif message.from_user_id:
        sender, address = message.from_user_id, {"recipient": message.from_user_id}
    else:
        _log.error("A WhatsApp message was skipped: it has neither from nor from_user_id.")
        return None
    key = ConversationKey(*owner, sender.removeprefix("+"))
    content = message.model_dump(include={message.type} & {"text", "document"}, exclude_none=True)
    alias = ConversationKey(*owner, message.from_user_id) if message.from_user_id else None
    return Inbound(message.id, key, sender, {"number": number, **address}, content, alias)


def _receipt(status: _Status) -> Receipt:
    failure = (_causes(status.errors) or "no cause given") if status.status == "failed" else None
    return Receipt(f"{status.id} {status.status}", status.biz_opaque_callback_data, failure)


def _causes(errors: list[_Error]) -> str:
    return "; ".join(f"error {error.code}, {mask_text(error.title[:200])!r}" for error in errors[:3])
