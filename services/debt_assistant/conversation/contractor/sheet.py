"""Looks a question up in the fact sheet, by rule."""

import re
from collections.abc import Sequence

from debt_assistant.conversation.contractor.offer import FACTS
from debt_assistant.conversation.figures import plain

MAX_FACTS = 3


def topics(text: str) -> list[str]:
    text = plain(text)
    return [topic for topic, (words, _) in FACTS.items() if re.search(rf"\b(?:{words})\b", text)][:MAX_FACTS]


def facts(about: Sequence[str]) -> str:
    return "\n".join(FACTS[topic][1] for topic in about)
