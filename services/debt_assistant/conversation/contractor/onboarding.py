"""ONBOARDING: one field at a time, then a summary to confirm or correct."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from debt_assistant.clock import day_of
from debt_assistant.conversation.answer import ONBOARDING, SALES, Answer, Context
from debt_assistant.conversation.contractor import fields, plans, replies, wishes
from debt_assistant.conversation.contractor.fields import FIELDS
from debt_assistant.conversation.state_manager import StateManager


def is_new(context: Context) -> bool:
    return context.get("registration") is None


def is_complete(context: Context) -> bool:
    return fields.missing(context.get("registration") or {}) is None


def welcome(manager: StateManager, text: str) -> Answer:
    return ask_next(fields.read("document", text, _today(manager)), replies.WELCOME)


def corrections(text: str, context: Context, state: str) -> dict[str, str]:
    """The fields that the message corrects. Naming one is enough only while the summary is on show."""
    named = wishes.named_fields(text)
    if wishes.asks_for_change(text):
        return {} if state != ONBOARDING and wishes.is_question(text) else named
    if state != ONBOARDING or wishes.is_question(text):
        return {}
    if is_complete(context):
        return named
    # "Bairro Novo" and "Renda Fixa Ltda" answer the question; "meu bairro é Centro" names its own field.
    labelled = re.search(r":|\s(?:é|eh)\s|^\W*(?:o |a )?(?:meu|minha)\b", text, re.IGNORECASE)
    return {name: value for name, value in named.items() if value and labelled}


def correct(manager: StateManager, changes: Mapping[str, str], context: Context) -> Answer:
    """Replace each value or, where no usable one was given, forget it so that it is asked for again."""
    details, hint = dict(context.get("registration") or {}), ""
    for name, text in changes.items():
        values = fields.read(name, text, _today(manager))
        details.pop(name, None)
        details.update(values)
        if text and not values and fields.missing(details) == name:
            hint = FIELDS[name].hint
    return ask_next(details, hint)


def collect(manager: StateManager, text: str, context: Context) -> Answer:
    details = dict(context["registration"])
    name = str(fields.missing(details))
    without_lead = re.sub(r"(?i)^\s*(?:me chamo|sou [oa]|é|eh|fica n[oa])\s", "", text)
    values = fields.read(name, without_lead, _today(manager))
    if name == "address_number" and values:  # "Rua das Flores 120" had it already
        details["address"] = details["address"].removesuffix(f" {values[name]}")
    return ask_next({**details, **values}, "" if values else FIELDS[name].hint)


def review(text: str, context: Context) -> Answer:
    """Answer a reply to the summary that corrects nothing."""
    if wishes.confirms(text):
        if context.get("plan"):
            return plans.show_terms(context["plan"], context, replies.CONFIRMED)
        return Answer(f"{replies.CONFIRMED} {replies.SALES_PROMPT}", SALES)
    if wishes.is_negative(text) or wishes.asks_for_change(text):
        return Answer(replies.WHICH_FIELD, ONBOARDING)
    return ask_next(context["registration"])


def ask_next(details: Mapping[str, Any], lead: str = "") -> Answer:
    """The next question or, with every field given, the summary. Terms shown for other details are void."""
    kept = {name: details[name] for name in fields.needed(details) if name in details}
    if name := fields.missing(kept):
        message = FIELDS[name].question
    else:
        lines = (f"{FIELDS[name].label}: {FIELDS[name].show(value)}" for name, value in kept.items())
        message = "\n".join(["Confira o seu cadastro:", *lines, replies.CONFIRM])
    return Answer(f"{lead} {message}".strip(), ONBOARDING, {"registration": kept, "terms_shown": None})


def _today(manager: StateManager) -> date:
    return day_of(manager.now())
