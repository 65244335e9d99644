"""Scene: a graph breaks after it has changed the world."""

from debt_assistant.conversation.answer import AUTH, NEGOTIATION
from debt_assistant.conversation.langgraph.auth.state import AuthState
from debt_assistant.demo.stage import confirm, stage, with_a_fault
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.settings import Settings


def broken_graph(settings: Settings) -> None:
    """The AUTH graph is made to crash just after it has sent a code"""
    sent_at_crash: list[str] = []

    def crash(state: AuthState) -> AuthState:
        outbox = state["state_manager_ref"].sender
        if isinstance(outbox, Outbox) and outbox.sent:
            sent_at_crash.extend(message.code for message in outbox.sent)
            raise RuntimeError("a crash planted by the demo")
        return {}

    with stage(settings, [with_a_fault(AUTH, AuthState, crash)]) as debtor:
        debtor.set_flags({AUTH: "true"})
        rescued = debtor.say("oi")
        verified = debtor.say(debtor.codes[-1])
    confirm((rescued.engine, rescued.reason) == ("legacy", "fallback"), "legacy answered the same turn")
    confirm(len(debtor.codes) == 1 and debtor.codes == sent_at_crash, "no second code was sent")
    confirm(verified.next_state == NEGOTIATION, "the code that the broken graph sent still worked")
