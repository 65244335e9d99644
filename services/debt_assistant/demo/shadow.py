"""Scene: a wrong graph is caught before it has answered anyone."""

from debt_assistant.conversation.answer import NEGOTIATION
from debt_assistant.conversation.langgraph.negotiation.state import NegotiationState
from debt_assistant.demo.stage import confirm, stage, with_a_fault
from debt_assistant.settings import Settings
from debt_assistant.terminal import show
from turnout import ShadowEvent

_RIGHT, _WRONG = "R$ 450,00", "R$ 405,00"


def planted_difference(settings: Settings) -> None:
    """The NEGOTIATION graph is made to misquote an instalment, and runs in shadow"""

    def misquote(state: NegotiationState) -> NegotiationState:
        outcome = state["outcome"]
        return {"outcome": {**outcome, "message": outcome["message"].replace(_RIGHT, _WRONG)}}

    events: list[object] = []
    route = with_a_fault(NEGOTIATION, NegotiationState, misquote)
    with stage(settings, [route], [events.append]) as debtor:
        debtor.set_flags({NEGOTIATION: "shadow"})
        debtor.say("oi")
        debtor.say(debtor.codes[-1])
        debtor.say("quanto eu devo?")
        quoted = debtor.say("em 3x")
    runs = sorted((event for event in events if isinstance(event, ShadowEvent)), key=lambda run: run.at)
    for run in runs:
        show(f"shadow run: {run.result}", "cyan")
        for found in run.differences:
            show(f"  {found.path}\n    legacy: {found.legacy}\n    graph:  {found.graph}", "cyan")
    confirm(quoted.engine == "legacy" and _RIGHT in quoted.message, "the debtor got the right amount")
    confirm([run.result for run in runs] == ["match", "differ"], "shadow caught the planted difference")
