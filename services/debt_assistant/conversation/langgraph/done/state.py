"""What the DONE graph knows during one turn."""

from debt_assistant.conversation.closing import Return, Step
from debt_assistant.conversation.langgraph.turn import TurnState


class DoneState(TurnState, total=False):
    back: Return
    step: Step
