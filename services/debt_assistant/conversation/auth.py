"""The rules for proving who is talking, which both engines call. No model has a say in them."""

import hashlib
import hmac
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from debt_assistant.conversation import holds, replies, session
from debt_assistant.conversation.answer import AUTH, DONE, NOT_UNDERSTOOD, Answer, Context, hand_off
from debt_assistant.conversation.figures import plain
from debt_assistant.conversation.limits import CODE_MINUTES, LOCK_HOURS, MAX_ATTEMPTS
from debt_assistant.conversation.negotiation import open_negotiation
from debt_assistant.conversation.reading import Reading
from debt_assistant.conversation.state_manager import StateManager
from debt_assistant.identity import find_document
from service_commons.brazil import normal_phone

_DIGIT_RUN = re.compile(r"[0-9](?:[ .-]?[0-9])*")
_RESEND = re.compile(
    r"(?<!nao )(?<!nao precisa )\b(?:re-?envi\w+|(?:novo|outro) codigo|(?:mand|envi)\w+ (?:de novo"
    r"|novamente|outro))"
    r"|\b(?:nao|n) (?:recebi|chegou|veio)\b"
)


@dataclass(frozen=True)
class Challenge:
    """Where one debtor's verification stands, over this session and all others."""

    debtor_id: str
    now: datetime
    code: str | None
    """The code that is still valid, if there is one."""
    expired: bool
    attempts: int
    codes_sent: int


def identify(manager: StateManager, text: str, sender: object, context: Context) -> str | None:
    """Who this claims to be: by a typed document, else as earlier in the session, else by the sender's phone.

    An unknown document gets a stand-in id and goes through the same steps as a known one.
    """
    if document := find_document(text):
        stand_in = hashlib.sha256(f"{manager.key.tenant_id}:{document}".encode()).hexdigest()[:8]
        return manager.find_debtor("document", document) or f"unknown-{stand_in}"
    if known := context.get("debtor_id"):
        return str(known)
    phone = normal_phone(str(sender or ""))
    return manager.find_debtor("phone", phone) if phone else None


def load_challenge(manager: StateManager, debtor_id: str, context: Context) -> Challenge:
    now, use = manager.now(), manager.code_use(debtor_id)
    expiry = datetime.fromisoformat(context.get("otp_expires_at") or now.isoformat())
    # A code proves only the debtor it was sent to.
    code = context.get("expected_otp") if context.get("debtor_id") == debtor_id else None
    own = context if now - expiry < timedelta(hours=LOCK_HOURS) else {}
    return Challenge(
        debtor_id,
        now,
        code=code if now < expiry else None,
        expired=bool(code) and now >= expiry,
        attempts=max(use.wrong, own.get("attempts", 0)),
        codes_sent=max(use.sent, own.get("codes_sent", 0)),
    )


def read_code(text: str) -> str | None:
    """The six digits in a message. Several different codes are no code: one message is one attempt."""
    codes = {run for run in _digit_runs(text) if len(run) == 6}
    return codes.pop() if len(codes) == 1 else None


def needs_code(challenge: Challenge, text: str) -> bool:
    return challenge.code is None or (read_code(text) is None and bool(_RESEND.search(plain(text))))


def try_code(manager: StateManager, challenge: Challenge, submitted: str) -> tuple[bool, int]:
    """Whether the code is right, and the attempts used with this one.

    The attempt is counted first, since other sessions may have used up the rest since the challenge was read.
    """
    attempts = max(manager.count_attempt(challenge.debtor_id) or 0, challenge.attempts + 1)
    if attempts > MAX_ATTEMPTS or challenge.code is None:
        return False, MAX_ATTEMPTS
    return hmac.compare_digest(submitted.encode(), challenge.code.encode()), attempts


def is_locked(attempts: int) -> bool:
    return attempts >= MAX_ATTEMPTS


def screen(
    manager: StateManager, text: str, read: Reading, debtor_id: str | None, context: Context
) -> Answer | None:
    """The answer to a message that takes verification no further, if this is one."""
    # Asaas can be asked about the payment of a debtor who was in CHECKOUT, once they are verified again.
    if reason := read.risk if context.get("was_paying") else read.reason:
        return hand_off(reason, debtor_id=debtor_id)
    if stop := holds.lasting_stop(manager):
        changes = {"handoff_reason": stop.reason, "expected_otp": None}
        return Answer(replies.FINISHED, DONE, changes, handoff=stop.status == "open")
    if read_code(text) or find_document(text):
        return None
    if read.intent == "who":
        # The creditor's name is the same for everyone who writes here, so it tells nothing of any debt.
        next_step = replies.ASK_CODE if context.get("expected_otp") else replies.VERIFY_FIRST
        return Answer(f"{replies.who(manager.creditor())} {next_step}", AUTH)
    if not read.understood and context.get(NOT_UNDERSTOOD):
        return hand_off("unclear", debtor_id=debtor_id)
    return None


def with_caution(answer: Answer, read: Reading) -> Answer:
    """Verification goes on past words that nobody understood, but then it offers a person and no terms."""
    if read.understood or answer.next_state == DONE:
        return answer
    still_verifying = answer.next_state == AUTH
    message = f"{answer.message} {replies.ASK_FOR_A_PERSON}" if still_verifying else replies.VERIFIED_ONLY
    return replace(
        answer, message=message, changes={**answer.changes, NOT_UNDERSTOOD: True, "offer_stated_at": None}
    )


def ask_document(text: str) -> Answer:
    tried = any(len(run) >= 9 for run in _digit_runs(text))
    return Answer(replies.BAD_DOCUMENT if tried else replies.ASK_DOCUMENT, AUTH)


def ask_code() -> Answer:
    return Answer(replies.ASK_CODE, AUTH)


def code_sent(challenge: Challenge, code: str) -> Answer:
    changes = {
        "debtor_id": challenge.debtor_id,
        "verified": False,
        "expected_otp": code,
        "otp_expires_at": (challenge.now + timedelta(minutes=CODE_MINUTES)).isoformat(),
        "attempts": challenge.attempts,
        "codes_sent": challenge.codes_sent + 1,
    }
    return Answer(replies.code_sent(CODE_MINUTES, expired=challenge.expired), AUTH, changes)


def code_not_sent(challenge: Challenge, problem: str) -> Answer:
    if problem == "code_limit":
        return no_more_codes(challenge)
    return hand_off(problem, debtor_id=challenge.debtor_id)


def no_more_codes(challenge: Challenge) -> Answer:
    if challenge.code:
        return Answer(replies.USE_LAST_CODE, AUTH)
    return hand_off("code_limit", debtor_id=challenge.debtor_id)


def wrong_code(attempts: int) -> Answer:
    return Answer(replies.wrong_code(MAX_ATTEMPTS - attempts), AUTH, {"attempts": attempts})


def lock_out(challenge: Challenge, attempts: int) -> Answer:
    until = (challenge.now + timedelta(hours=LOCK_HOURS)).isoformat()
    message = replies.locked(LOCK_HOURS)
    return hand_off("otp", message, debtor_id=challenge.debtor_id, attempts=attempts, locked_until=until)


def welcome(manager: StateManager, debtor_id: str) -> Answer:
    opening = open_negotiation(manager, debtor_id)
    spent = {"verified": True, "expected_otp": None, "otp_expires_at": None, "attempts": 0, "codes_sent": 0}
    return replace(
        opening, changes={**opening.changes, **spent, **session.renewal(manager), "was_paying": None}
    )


def _digit_runs(text: str) -> list[str]:
    return [re.sub(r"\D", "", run) for run in _DIGIT_RUN.findall(plain(text))]
