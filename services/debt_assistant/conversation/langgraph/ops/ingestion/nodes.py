"""The steps of INGESTION. Each calls a business function and returns what changed."""

from langgraph.runtime import Runtime

from debt_assistant.conversation.answer import hand_off
from debt_assistant.conversation.imports import steps
from debt_assistant.conversation.langgraph.ops.ingestion.state import IngestionState
from debt_assistant.conversation.langgraph.turn import TurnState, finish
from turnout import Turn


def read_request(state: IngestionState, runtime: Runtime[Turn]) -> IngestionState:
    return {"request": steps.read_request(state["user_input"], runtime.context.attachments, state["context"])}


def person(state: IngestionState) -> TurnState:
    return finish(state, hand_off("human"))


def file(state: IngestionState, runtime: Runtime[Turn]) -> TurnState:
    imports = state["state_manager_ref"].imports
    return finish(state, steps.preview_file(imports, runtime.context.attachments[0], state["context"]))


def erp(state: IngestionState) -> TurnState:
    imports, name = state["state_manager_ref"].imports, str(steps.named_erp(state["user_input"]))
    return finish(state, steps.preview_erp(imports, name, state["context"]))


def confirm(state: IngestionState) -> TurnState:
    return finish(state, steps.confirm(state["state_manager_ref"].imports, state["context"]))


def discard(state: IngestionState) -> TurnState:
    imports, context = state["state_manager_ref"].imports, state["context"]
    deletion = imports.discard.defer(context["contractor_id"], context["import_id"])
    return finish(state, steps.discarded(), deletion)


def discount(state: IngestionState) -> TurnState:
    imports = state["state_manager_ref"].imports
    return finish(state, steps.discount(imports, state["user_input"], state["context"]))


def guide(state: IngestionState, runtime: Runtime[Turn]) -> TurnState:
    return finish(state, steps.guide(state["user_input"], runtime.context.attachments, state["context"]))
