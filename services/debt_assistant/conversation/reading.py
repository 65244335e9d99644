"""What a debtor's message means, if the rules can tell. They do not guess at words that they do not know."""

from dataclasses import dataclass
from typing import Literal

from debt_assistant.conversation import replies, signals, vocabulary
from debt_assistant.conversation.answer import NOT_UNDERSTOOD, Answer, Context, hand_off
from debt_assistant.conversation.figures import plain
from debt_assistant.conversation.intent import Intent, read_intent
from turnout.masking import mask_text

# These rules match nothing less than a whole message, so no word is left to check.
_WHOLE = ("yes", "unsure_yes", "pay", "undo")
_FILLERS = ("yes", "unsure_yes", "small_talk")


@dataclass(frozen=True)
class Reading:
    """A risk or an intent, and who accounted for the whole message. `problem` is why the model did not."""

    risk: str | None = None
    intent: Intent = None
    by: Literal["rule", "model"] | None = None
    problem: str | None = None

    @property
    def understood(self) -> bool:
        return bool(self.risk or self.intent)

    @property
    def reason(self) -> str | None:
        """Why a person must take over. To have paid is a dispute, except where Asaas can be asked."""
        return self.risk or ("dispute" if self.intent == "paid" else None)


def by_rule(text: str) -> Reading:
    """A risk or a claim to have paid counts wherever it is found. An intent counts only among known words."""
    text = plain(mask_text(text))
    risk, paid = signals.risk_besides_payment(text), signals.says_paid(text)
    if risk or paid:
        complete = risk == "distress" or vocabulary.is_known(signals.without_risks(text))
        return Reading(risk, "paid" if paid else None, "rule" if complete else None)
    intent = read_intent(text) or ("small_talk" if vocabulary.is_small_talk(text) else None)
    if intent in _WHOLE or (intent and vocabulary.is_known(text)):
        return Reading(intent=intent, by="rule")
    return Reading()


def is_clear(read: Reading, context: Context) -> bool:
    """Whether money may be spoken of. A bare "ok" does not explain a message that was not understood."""
    return read.understood and not (context.get(NOT_UNDERSTOOD) and read.intent in _FILLERS)


def answer_unclear(read: Reading, state: str, context: Context) -> Answer:
    """It asks for no money. A second message that is not understood goes to a person."""
    if not read.understood and context.get(NOT_UNDERSTOOD):
        return hand_off("unclear")
    message = replies.SMALL_TALK if read.understood else replies.NOT_UNDERSTOOD
    return Answer(message, state, {NOT_UNDERSTOOD: True, "offer_stated_at": None})
