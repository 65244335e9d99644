"""Scene: a graph breaks after it has changed the world."""

from dataclasses import replace

from langgraph.graph import START, StateGraph

from debt_assistant import migration
from debt_assistant.conversation.answer import AUTH, NEGOTIATION
from debt_assistant.conversation.langgraph.auth.state import AuthState
from debt_assistant.demo.stage import confirm, stage
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.settings import Settings
from turnout import Turn


def broken_graph(settings: Settings) -> None:
    """The AUTH graph is made to crash just after it has sent a code"""
    sent_at_crash: list[str] = []

    def crash(state: AuthState) -> AuthState:
        outbox = state["state_manager_ref"].sender
        if isinstance(outbox, Outbox) and outbox.sent:
            sent_at_crash.extend(message.code for message in outbox.sent)
            raise RuntimeError("a crash planted by the demo")
        return {}

    route = migration.dispatcher.routes[AUTH]
    graph = StateGraph(AuthState, context_schema=Turn).add_node("auth", route.graph).add_node(crash)
    graph.add_edge(START, "auth").add_edge("auth", "crash")
    with stage(settings, migration.build_dispatcher([replace(route, graph=graph.compile())])) as debtor:
        debtor.set_flags({AUTH: "true"})
        rescued = debtor.say("oi")
        verified = debtor.say(debtor.codes[-1])
    confirm((rescued.engine, rescued.reason) == ("legacy", "fallback"), "legacy answered the same turn")
    confirm(len(debtor.codes) == 1 and debtor.codes == sent_at_crash, "no second code was sent")
    confirm(verified.next_state == NEGOTIATION, "the code that the broken graph sent still worked")
