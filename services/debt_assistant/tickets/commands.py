"""`debt-assistant tickets`: list, show, answer and close."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from turnout import ConfigError

if TYPE_CHECKING:
    from debt_assistant.assistant import Assistant

app = typer.Typer(help="List, show, answer and close the tickets that wait for a person.")

Id = Annotated[str, typer.Argument(metavar="ID", help="A ticket's id, or its first characters.")]
Tenant = Annotated[str | None, typer.Option(help="Only this contractor's tickets.")]


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_tickets()


@app.command("list")
def list_tickets(
    tenant: Tenant = None, everything: Annotated[bool, typer.Option("--all", help="Closed ones too.")] = False
) -> None:
    """List the open tickets: distress first, then the oldest."""
    with _assistant() as assistant:
        cases = assistant.tickets.list(tenant, everything=everything)
    for case in cases:
        answered = ", answered" if case.answered_at else ""
        _print(
            f"{case.id}  {_when(case.opened_at)}  {case.tenant_id}  {case.reason}  {case.status}{answered}"
        )
    if not cases:
        _print("No tickets." if everything else "No open tickets.")


@app.command()
def show(ticket: Id, tenant: Tenant = None) -> None:
    """Show a ticket, its debtor, what they owe and its whole conversation."""
    with _assistant() as assistant:
        case = assistant.tickets.find(ticket, tenant)
        conversation = assistant.tickets.conversation(case)
        debtor = assistant.records.of(case.tenant_id).debtor(case.debtor_id or "")
        statement = assistant.tickets.statement(case)
    facts = {
        "Ticket": f"{case.id} ({case.reason}, {case.status})",
        "Contractor": case.tenant_id,
        "Debtor": debtor and f"{debtor.name}, document {debtor.document}, phone {debtor.phone or 'unknown'}",
        "Opened": _when(case.opened_at),
        "Answered": case.answered_at and _when(case.answered_at),
        "Closed": case.closed_at and _when(case.closed_at),
        "Conversation": f"{case.conversation} ({conversation.state if conversation else 'not in the store'})",
    }
    _print("\n".join(f"{name}: {value}" for name, value in facts.items() if value))
    if statement:
        _print(statement)
    for said in conversation.history if conversation else []:
        # Indented, so that no line of a message can pass for another speaker's.
        _print(f"{'customer' if said['role'] == 'user' else 'us'}>\n{indent(said['content'], '    ')}")


@app.command()
def answer(
    ticket: Id, text: Annotated[str, typer.Argument(help="Sent as it is.")], tenant: Tenant = None
) -> None:
    """Write to the ticket's conversation. The ticket stays open."""
    with _assistant() as assistant:
        assistant.tickets.answer(assistant.tickets.find(ticket, tenant), text)
    _print("The answer is in the conversation. A running gateway sends it, if that came by WhatsApp.")


@app.command()
def close(
    ticket: Id,
    tenant: Tenant = None,
    resume: Annotated[
        bool | None,
        typer.Option(
            "--resume/--keep-stopped",
            help="Whether to collect again. Required for an opt-out, a death or a wrong person.",
        ),
    ] = None,
) -> None:
    """Close a ticket. With its last one closed, a conversation returns to the assistant."""
    with _assistant() as assistant:
        case = assistant.tickets.find(ticket, tenant)
        assistant.tickets.close(case, resume=resume)
        has_conversation = assistant.tickets.conversation(case) is not None  # an import's ticket has none
        cases = assistant.tickets.list(case.tenant_id, everything=True) if has_conversation else []
    _print(f"Ticket {case.id} is closed{', and its conversation stays stopped' if resume is False else ''}.")
    for other in cases:
        if other.conversation == case.conversation and other.id != case.id and other.status != "closed":
            _print(f"Its conversation also has {other.id} ({other.reason}, {other.status}).")


@contextmanager
def _assistant() -> Iterator["Assistant"]:
    from debt_assistant.assistant import Assistant
    from debt_assistant.settings import Settings

    settings = Settings.from_environment()
    if settings.database_url is None:
        raise ConfigError(
            "Tickets are in the service's database. "
            "Set DEBT_DATABASE_URL and TURNOUT_STORE_URL as they are set for the service."
        )
    with Assistant(settings) as assistant:
        yield assistant


def _when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _print(text: str) -> None:
    from debt_assistant import terminal

    terminal.show(text)
