"""The steps of NEGOTIATION. Each calls a business function and returns what changed."""

from debt_assistant.conversation import negotiation, planner, session, signals
from debt_assistant.conversation.answer import NEGOTIATION, Answer, hand_off
from debt_assistant.conversation.langgraph.client import plan_reply
from debt_assistant.conversation.langgraph.negotiation.state import NegotiationState
from debt_assistant.conversation.langgraph.turn import TurnState, finish
from debt_assistant.conversation.reading import answer_unclear, by_rule
from turnout import EffectCall
from turnout.masking import mask_text


def redact(state: NegotiationState) -> NegotiationState:
    redacted = mask_text(state["user_input"])
    return {"redacted_input": redacted, "pii_detected": redacted != state["user_input"]}


def check_session(state: NegotiationState) -> NegotiationState:
    manager, context = state["state_manager_ref"], state["context"]
    if not session.is_verified(manager, context):
        read = planner.read(plan_reply, manager.model, state["redacted_input"], NEGOTIATION)
        return _finish(state, "stop", session.refusal(read.reason))
    return {"context": {**context, **session.renewal(manager)}}


def recall(state: NegotiationState) -> NegotiationState:
    known = negotiation.memories(state["state_manager_ref"], state["context"])
    facts = signals.new_facts(state["redacted_input"], known)
    return {"relevant_memories": {**known, **facts}, "new_facts": facts}


def assess(state: NegotiationState) -> NegotiationState:
    text = state["redacted_input"]
    telemetry = {"sentiment": signals.sentiment(text), "pii_detected": state["pii_detected"]}
    return {"reading": by_rule(text), "ai_telemetry": telemetry}


def plan(state: NegotiationState) -> NegotiationState:
    model, text = state["state_manager_ref"].model, state["redacted_input"]
    read = planner.consult(plan_reply, model, state["reading"], text, NEGOTIATION, state["relevant_memories"])
    return {"reading": read, "ai_telemetry": {**state["ai_telemetry"], "planner_problem": read.problem}}


def escalate(state: NegotiationState) -> NegotiationState:
    return _finish(state, "risk", hand_off(str(state["reading"].reason)))


def use_template(state: NegotiationState) -> NegotiationState:
    return _finish(state, "template", answer_unclear(state["reading"], NEGOTIATION, state["context"]))


def load_table(state: NegotiationState) -> NegotiationState:
    table = negotiation.load_table(state["state_manager_ref"], state["context"])
    return _finish(state, "stop", table) if isinstance(table, Answer) else {"table": table}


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
    manager, read = state["state_manager_ref"], state["reading"]
    path = "rule" if read.by == "rule" else "planner"
    if explanation := negotiation.explain(manager, read.intent, state["context"]["debtor_id"]):
        return _finish(state, path, negotiation.small_talk(explanation))
    return _finish(state, path, negotiation.answer_by_rule(read.intent, state["table"]))


def _finish(state: NegotiationState, path: str, answer: Answer, *effects: EffectCall) -> NegotiationState:
    manager, context = state["state_manager_ref"], state["context"]
    if facts := state.get("new_facts"):
        effects = (manager.remember.defer(context["debtor_id"], facts), *effects)
        context = {**context, "facts": state["relevant_memories"]}
    known: TurnState = {"state_manager_ref": manager, "context": context}
    ended = finish(known, answer, *effects, **state.get("ai_telemetry", {}), path=path)
    return {"path_taken": path, "outcome": ended["outcome"]}
