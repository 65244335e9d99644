"""The steps of NEGOTIATION. Each calls a business function and returns what changed."""

from debt_assistant.conversation import negotiation, planner, replies, session, signals
from debt_assistant.conversation.answer import Answer, hand_off
from debt_assistant.conversation.intent import read_intent
from debt_assistant.conversation.langgraph.client import plan_reply
from debt_assistant.conversation.langgraph.negotiation.state import NegotiationState
from debt_assistant.conversation.langgraph.turn import TurnState, finish
from turnout import EffectCall
from turnout.masking import mask_text


def redact(state: NegotiationState) -> NegotiationState:
    redacted = mask_text(state["user_input"])
    return {"redacted_input": redacted, "pii_detected": redacted != state["user_input"]}


def check_session(state: NegotiationState) -> NegotiationState:
    manager, context = state["state_manager_ref"], state["context"]
    if refusal := session.refusal(manager, state["redacted_input"], context):
        return _finish(state, "stop", refusal)
    return {"context": {**context, **session.renewal(manager)}}


def load_table(state: NegotiationState) -> NegotiationState:
    table = negotiation.load_table(state["state_manager_ref"], state["context"])
    return _finish(state, "stop", table) if isinstance(table, Answer) else {"table": table}


def recall(state: NegotiationState) -> NegotiationState:
    known = negotiation.memories(state["state_manager_ref"], state["context"])
    facts = signals.new_facts(state["redacted_input"], known)
    return {"relevant_memories": {**known, **facts}, "new_facts": facts}


def assess(state: NegotiationState) -> NegotiationState:
    text = state["redacted_input"]
    sentiment = signals.sentiment(text)
    return {
        "sentiment": sentiment,
        "risk_signal": signals.risk_signal(text),
        "intent": read_intent(text),
        "ai_telemetry": {"sentiment": sentiment, "pii_detected": state["pii_detected"]},
    }


def escalate(state: NegotiationState) -> NegotiationState:
    return _finish(state, "risk", hand_off(str(state["risk_signal"])))


def close(state: NegotiationState) -> NegotiationState:
    table = state["table"]
    record = state["state_manager_ref"].record_agreement.defer(
        state["context"]["debtor_id"],
        table.account.debt_ids,
        table.terms.total_cents,
        table.terms.instalments,
        table.account.undone,
    )
    return _finish(state, "rule", negotiation.agreed(table), record)


def apply_rules(state: NegotiationState) -> NegotiationState:
    manager, debtor_id = state["state_manager_ref"], state["context"]["debtor_id"]
    if explanation := negotiation.explain(manager, state["intent"], debtor_id):
        return _finish(state, "rule", negotiation.small_talk(explanation))
    answer = negotiation.answer_by_rule(state["intent"], state["table"])
    return _finish(state, "rule", answer) if answer else {}


def plan(state: NegotiationState) -> NegotiationState:
    table = state["table"]
    question = planner.prompt(table, state["redacted_input"], state["sentiment"], state["relevant_memories"])
    result = planner.consult(plan_reply, state["state_manager_ref"].model, question, table)
    telemetry = {**state["ai_telemetry"], "planner_problem": result.problem}
    return {"planner_message": result.message, "ai_telemetry": telemetry}


def speak(state: NegotiationState) -> NegotiationState:
    return _finish(state, "planner", negotiation.small_talk(str(state["planner_message"])))


def use_template(state: NegotiationState) -> NegotiationState:
    return _finish(state, "template", negotiation.small_talk(replies.TEMPLATE))


def _finish(state: NegotiationState, path: str, answer: Answer, *effects: EffectCall) -> NegotiationState:
    manager, context = state["state_manager_ref"], state["context"]
    if facts := state.get("new_facts"):
        effects = (manager.remember.defer(context["debtor_id"], facts), *effects)
        context = {**context, "facts": state["relevant_memories"]}
    known: TurnState = {"state_manager_ref": manager, "context": context}
    ended = finish(known, answer, *effects, **state.get("ai_telemetry", {}), path=path)
    return {"path_taken": path, "outcome": ended["outcome"]}
