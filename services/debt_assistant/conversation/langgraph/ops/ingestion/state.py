"""What the INGESTION graph carries. Attachments stay on the turn, which is its run context."""

from debt_assistant.conversation.imports.steps import Request
from debt_assistant.conversation.langgraph.turn import TurnState


class IngestionState(TurnState, total=False):
    request: Request
