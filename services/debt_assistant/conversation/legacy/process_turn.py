"""The engine being replaced: imperative code, with its effects inline and a crew where a model reads."""

from typing import Any

from debt_assistant.conversation import auth, closing, negotiation, planner, reading, session, signals
from debt_assistant.conversation.answer import AUTH, CHECKOUT, INGESTION, NEGOTIATION, Answer, hand_off
from debt_assistant.conversation.legacy.checkout import check_out
from debt_assistant.conversation.legacy.contractor import SIGN_UP_STATES, sign_up
from debt_assistant.conversation.legacy.crew import plan_reply
from debt_assistant.conversation.legacy.ingestion import ingest
from debt_assistant.conversation.limits import MAX_CODES
from debt_assistant.conversation.state_manager import StateManager
from turnout import Turn
from turnout.masking import mask_text


def process_turn(turn: Turn) -> dict[str, Any]:
    """Answer one turn in any state."""
    manager: StateManager = turn.deps
    context = dict(turn.context)
    telemetry: dict[str, Any] = {}
    if turn.state == AUTH:
        answer = _authenticate(manager, turn, context)
    elif turn.state == NEGOTIATION:
        answer = _negotiate(manager, turn.user_input, context, telemetry)
    elif turn.state in SIGN_UP_STATES:
        answer = sign_up(manager, turn, context, telemetry)
    elif turn.state == CHECKOUT:
        answer = check_out(manager, turn.user_input, context)
    elif turn.state == INGESTION:
        answer = ingest(manager, turn, context)
    else:
        answer = _follow_up(manager, turn, context)
    outcome = answer.outcome(context)
    if answer.ticket:
        manager.open_ticket(outcome["context"].get("debtor_id"), answer.ticket)
    return {**outcome, "telemetry": telemetry}


def _authenticate(manager: StateManager, turn: Turn, context: dict[str, Any]) -> Answer:
    text = turn.user_input
    debtor_id = auth.identify(manager, text, turn.metadata.get("user_id"), context)
    read = planner.read(plan_reply, manager.model, text, AUTH)
    answer = auth.screen(manager, text, read, debtor_id, context) or _verify(
        manager, text, debtor_id, context
    )
    return auth.with_caution(answer, read)


def _verify(manager: StateManager, text: str, debtor_id: str | None, context: dict[str, Any]) -> Answer:
    if debtor_id is None:
        return auth.ask_document(text)

    challenge = auth.load_challenge(manager, debtor_id, context)
    if auth.is_locked(challenge.attempts):
        return auth.lock_out(challenge, challenge.attempts)
    if auth.needs_code(challenge, text):
        if challenge.codes_sent >= MAX_CODES:
            return auth.no_more_codes(challenge)
        code = manager.new_otp()
        if problem := manager.send_otp(debtor_id, code):
            return auth.code_not_sent(challenge, problem)
        return auth.code_sent(challenge, code)

    submitted = auth.read_code(text)
    if submitted is None:
        return auth.ask_code()
    right, attempts = auth.try_code(manager, challenge, submitted)
    if right:
        answer = auth.welcome(manager, debtor_id)
        manager.clear_attempts(debtor_id)
        return answer
    return auth.lock_out(challenge, attempts) if auth.is_locked(attempts) else auth.wrong_code(attempts)


def _negotiate(
    manager: StateManager, text: str, context: dict[str, Any], telemetry: dict[str, Any]
) -> Answer:
    redacted = mask_text(text)
    if not session.is_verified(manager, context):
        telemetry["path"] = "stop"
        return session.refusal(planner.read(plan_reply, manager.model, redacted, NEGOTIATION).reason)
    context.update(session.renewal(manager))

    debtor_id = context["debtor_id"]
    memories = negotiation.memories(manager, context)
    telemetry.update(sentiment=signals.sentiment(redacted), pii_detected=redacted != text)
    if facts := signals.new_facts(redacted, memories):
        manager.remember(debtor_id, facts)
        memories = context["facts"] = {**memories, **facts}
    read = planner.read(plan_reply, manager.model, redacted, NEGOTIATION, memories)
    if read.by != "rule":
        telemetry["planner_problem"] = read.problem
    if read.reason:
        telemetry["path"] = "risk"
        return hand_off(read.reason)
    if not reading.is_clear(read, context):
        telemetry["path"] = "template"
        return reading.answer_unclear(read, NEGOTIATION, context)

    table = negotiation.load_table(manager, context)
    if isinstance(table, Answer):
        telemetry["path"] = "stop"
        return table
    telemetry["path"] = "rule" if read.by == "rule" else "planner"
    if negotiation.accepts(read.intent, table):
        account, terms = table.account, table.terms
        manager.record_agreement(
            debtor_id, account.debt_ids, terms.total_cents, terms.instalments, account.undone
        )
        return negotiation.agreed(table)
    if explanation := negotiation.explain(manager, read.intent, debtor_id):
        return negotiation.small_talk(explanation)
    return negotiation.answer_by_rule(read.intent, table)


def _follow_up(manager: StateManager, turn: Turn, context: dict[str, Any]) -> Answer:
    back = closing.load_return(plan_reply, manager, turn.user_input, context)
    step = closing.next_step(manager, turn.user_input, back)
    if step == "reopen":
        context.clear()
        return _authenticate(manager, turn, context)
    if step == "escalate":
        return closing.escalate(back)
    return closing.resume(manager, context) if step == "resume" else closing.status(manager, back, context)
