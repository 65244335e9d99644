"""The business of INGESTION: preview, confirm, report."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from debt_assistant.conversation import signals
from debt_assistant.conversation.answer import INGESTION, Answer, Context
from debt_assistant.conversation.contractor import discounts
from debt_assistant.conversation.contractor.credentials import holds_credential
from debt_assistant.conversation.figures import plain
from debt_assistant.conversation.imports import replies
from debt_assistant.conversation.imports.facet import Imports, Preview, Unreadable
from debt_assistant.conversation.intent import read_intent

Attachments = Sequence[Mapping[str, Any]]
Request = Literal["person", "file", "erp", "confirm", "discard", "discount", "guide"]

_ERPS = {"bling": r"blin?gu?e?", "omie": r"omie?", "sankhya": r"san(?:kh|k|qu)[yi]a"}
_GO_AHEAD = re.compile(r"(?:sim\W+)?(?:pode )?(?:importar?|importe|confirmar?)(?: sim| tudo)?[.! ]*")
_CANCEL = re.compile(r"(?:nao\W+)?(?:pode )?(?:cancel|descart)\w+[.! ]*")


def read_request(text: str, attachments: Attachments, context: Context) -> Request:
    if len(attachments) == 1:
        return "file"
    if signals.risk_signal(text) == "human":
        return "person"
    if attachments or holds_credential(text):
        return "guide"
    if discounts.is_mentioned(text) and not named_erp(text):
        return "discount"
    if context.get("import_id"):
        intent, words = read_intent(text), plain(text)
        if intent == "yes" or _GO_AHEAD.fullmatch(words):
            return "confirm"
        if intent == "no" or _CANCEL.fullmatch(words):
            return "discard"
    return "erp" if named_erp(text) else "guide"


def named_erp(text: str) -> str | None:
    """The one ERP that the message names, and does not deny."""
    words = plain(text)
    named = [name for name, spelling in _ERPS.items() if re.search(rf"\b{spelling}\b", words)]
    return named[0] if len(named) == 1 and not re.search(r"\b(?:nao|nem)\b", words) else None


def guide(text: str, attachments: Attachments, context: Context) -> Answer:
    if attachments:
        return Answer(replies.ONE_FILE, INGESTION, {"import_id": None})
    if holds_credential(text):
        return Answer(replies.NO_SECRETS, INGESTION)
    return Answer(replies.ASK_CONFIRMATION if context.get("import_id") else replies.ASK_SOURCE, INGESTION)


def preview_file(imports: Imports, attachment: Mapping[str, Any], context: Context) -> Answer:
    content = attachment["content"]
    data = content.encode() if isinstance(content, str) else content
    found = imports.read_file(context["contractor_id"], data)
    if isinstance(found, Unreadable):
        return Answer(replies.file_refused(found.cause), INGESTION, {"import_id": None})
    return _previewed(found, worth_confirming=bool(found.debts or found.settled))


def preview_erp(imports: Imports, erp: str, context: Context) -> Answer:
    found = imports.read_erp(context["contractor_id"], erp)
    if isinstance(found, Unreadable):
        return Answer(replies.erp_failed(erp, found.cause), INGESTION, {"import_id": None})
    # Even an empty list is news: what the ERP no longer lists stops being collected.
    return _previewed(found, worth_confirming=True)


def confirm(imports: Imports, context: Context) -> Answer:
    done = imports.load(context["contractor_id"], context["import_id"])
    return Answer(replies.loaded(done) if done else replies.TOO_OLD, INGESTION, {"import_id": None})


def discount(imports: Imports, text: str, context: Context) -> Answer:
    """Show the policy, after changing its limit if the message gives one."""
    limit = asked = discounts.limit_in(text)
    if limit is None:
        limit = imports.max_discount(context["contractor_id"])
    else:
        imports.limit_discounts(context["contractor_id"], limit)
    return Answer(
        replies.policy(
            limit,
            missed=asked is None and len(text.split()) > 1,
            preview_waits=bool(context.get("import_id")),
        ),
        INGESTION,
    )


def discarded() -> Answer:
    return Answer(replies.DISCARDED, INGESTION, {"import_id": None})


def _previewed(found: Preview, *, worth_confirming: bool) -> Answer:
    return Answer(
        replies.preview(found, confirm=worth_confirming),
        INGESTION,
        {"import_id": found.id if worth_confirming else None},
        data={"report_id": found.id} if found.rejected or found.warnings else {},
    )
