"""What the DONE graph knows during one turn."""

from debt_assistant.conversation.closing import Step
from debt_assistant.conversation.langgraph.turn import TurnState
from debt_assistant.conversation.reading import Reading


class DoneState(TurnState, total=False):
    reading: Reading
    step: Step
