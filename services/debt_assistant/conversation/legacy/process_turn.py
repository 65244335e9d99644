"""The engine being replaced: imperative code, with its effects inline and a crew where a model speaks."""

from typing import Any

from debt_assistant.conversation import auth, closing, negotiation, planner, replies, session, signals
from debt_assistant.conversation.answer import AUTH, CHECKOUT, INGESTION, NEGOTIATION, Answer, hand_off
from debt_assistant.conversation.intent import read_intent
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
    if risk := signals.risk_signal(text):
        return hand_off(risk, debtor_id=debtor_id)
    if auth.only_asks_who(text, read_intent(text)):
        return auth.introduce(manager, context)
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
    if refusal := session.refusal(manager, redacted, context):
        telemetry["path"] = "stop"
        return refusal
    context.update(session.renewal(manager))
    table = negotiation.load_table(manager, context)
    if isinstance(table, Answer):
        telemetry["path"] = "stop"
        return table

    debtor_id = context["debtor_id"]
    memories = negotiation.memories(manager, context)
    sentiment = signals.sentiment(redacted)
    telemetry.update(sentiment=sentiment, pii_detected=redacted != text)
    if facts := signals.new_facts(redacted, memories):
        manager.remember(debtor_id, facts)
        memories = context["facts"] = {**memories, **facts}
    if risk := signals.risk_signal(redacted):
        telemetry["path"] = "risk"
        return hand_off(risk)

    telemetry["path"] = "rule"
    intent = read_intent(redacted)
    if negotiation.accepts(intent, table):
        account, terms = table.account, table.terms
        manager.record_agreement(
            debtor_id, account.debt_ids, terms.total_cents, terms.instalments, account.undone
        )
        return negotiation.agreed(table)
    if explanation := negotiation.explain(manager, intent, debtor_id):
        return negotiation.small_talk(explanation)
    if answer := negotiation.answer_by_rule(intent, table):
        return answer

    question = planner.prompt(table, redacted, sentiment, memories)
    plan = planner.consult(plan_reply, manager.model, question, table)
    telemetry.update(path="planner" if plan.message else "template", planner_problem=plan.problem)
    return negotiation.small_talk(plan.message or replies.TEMPLATE)


def _follow_up(manager: StateManager, turn: Turn, context: dict[str, Any]) -> Answer:
    step = closing.next_step(manager, turn.user_input, context)
    if step == "reopen":
        context.clear()
        return _authenticate(manager, turn, context)
    if step == "escalate":
        return closing.escalate(turn.user_input, context)
    return closing.resume(manager, context) if step == "resume" else closing.status(manager, context)
