"""INGESTION on the engine being replaced."""

from debt_assistant.conversation.answer import Answer, Context, hand_off
from debt_assistant.conversation.imports import steps
from debt_assistant.conversation.state_manager import StateManager
from turnout import Turn


def ingest(manager: StateManager, turn: Turn, context: Context) -> Answer:
    text, files = turn.user_input, turn.attachments
    request = steps.read_request(text, files, context)
    if request == "person":
        return hand_off("human")
    if request == "file":
        return steps.preview_file(manager.imports, files[0], context)
    if request == "erp":
        return steps.preview_erp(manager.imports, str(steps.named_erp(text)), context)
    if request == "confirm":
        return steps.confirm(manager.imports, context)
    if request == "discard":
        manager.imports.discard(context["contractor_id"], context["import_id"])
        return steps.discarded()
    if request == "discount":
        return steps.discount(manager.imports, text, context)
    return steps.guide(text, files, context)
