"""The steps of AUTH. Each calls a business function and returns what changed."""

from langgraph.runtime import Runtime

from debt_assistant.conversation import auth, planner
from debt_assistant.conversation.answer import AUTH, Answer
from debt_assistant.conversation.langgraph.auth.state import AuthState
from debt_assistant.conversation.langgraph.client import plan_reply
from debt_assistant.conversation.langgraph.turn import finish
from turnout import EffectCall, Turn


def identify(state: AuthState, runtime: Runtime[Turn]) -> AuthState:
    text, sender = state["user_input"], runtime.context.metadata.get("user_id")
    return {"debtor_id": auth.identify(state["state_manager_ref"], text, sender, state["context"])}


def read(state: AuthState) -> AuthState:
    return {"reading": planner.read(plan_reply, state["state_manager_ref"].model, state["user_input"], AUTH)}


def screen(state: AuthState) -> AuthState:
    manager, text = state["state_manager_ref"], state["user_input"]
    answer = auth.screen(manager, text, state["reading"], state["debtor_id"], state["context"])
    return _finish(state, answer) if answer else {}


def ask_document(state: AuthState) -> AuthState:
    return _finish(state, auth.ask_document(state["user_input"]))


def load_challenge(state: AuthState) -> AuthState:
    challenge = auth.load_challenge(state["state_manager_ref"], str(state["debtor_id"]), state["context"])
    return {
        "challenge": challenge,
        "expected_otp": challenge.code,
        "submitted_otp": auth.read_code(state["user_input"]),
        "attempts": challenge.attempts,
    }


def send_code(state: AuthState) -> AuthState:
    manager, challenge = state["state_manager_ref"], state["challenge"]
    code = manager.new_otp()
    # Not deferred: the reply depends on whether the channel took the code.
    if problem := manager.send_otp(challenge.debtor_id, code):
        return _finish(state, auth.code_not_sent(challenge, problem))
    return _finish(state, auth.code_sent(challenge, code))


def refuse_code(state: AuthState) -> AuthState:
    return _finish(state, auth.no_more_codes(state["challenge"]))


def ask_code(state: AuthState) -> AuthState:
    return _finish(state, auth.ask_code())


def verify(state: AuthState) -> AuthState:
    # Its effect is not deferred either: an attempt is counted before the code is compared.
    submitted = str(state["submitted_otp"])
    right, attempts = auth.try_code(state["state_manager_ref"], state["challenge"], submitted)
    return {"otp_verified": right, "attempts": attempts}


def welcome(state: AuthState) -> AuthState:
    manager, debtor_id = state["state_manager_ref"], state["challenge"].debtor_id
    return _finish(state, auth.welcome(manager, debtor_id), manager.clear_attempts.defer(debtor_id))


def retry(state: AuthState) -> AuthState:
    return _finish(state, auth.wrong_code(state["attempts"]))


def lock_out(state: AuthState) -> AuthState:
    return _finish(state, auth.lock_out(state["challenge"], state["attempts"]))


def _finish(state: AuthState, answer: Answer, *effects: EffectCall) -> AuthState:
    answer = auth.with_caution(answer, state["reading"])
    return {"outcome": finish(state, answer, *effects)["outcome"], "next_state": answer.next_state}
