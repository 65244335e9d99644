"""The `debt-assistant` command."""

import sys
import threading
from contextlib import closing, suppress
from typing import Annotated
from uuid import uuid4

import typer

from debt_assistant.erp.commands import connect
from debt_assistant.ingestion.command import import_file
from debt_assistant.tickets import commands as tickets
from service_commons.entry import new_app, run
from turnout import ConfigError, ConversationKey

app = new_app("A debt-collection assistant that is moving from CrewAI to LangGraph.")
# Commands import the service when they run: `--help` is quick, and a missing extra is named.


@app.command()
def chat(
    tenant: Annotated[str | None, typer.Option(help="The contractor. Default: the sample one.")] = None,
    phone: Annotated[str | None, typer.Option(help="The sender's phone. Without it, type a CPF.")] = None,
    contractor: Annotated[bool, typer.Option("--contractor", help="Sign up as a business.")] = False,
) -> None:
    """Talk to the assistant as a debtor or a contractor, and see which engine answers. Ctrl-D ends it."""
    from debt_assistant.assistant import Assistant
    from debt_assistant.sandbox import outbox, samples
    from debt_assistant.settings import Settings
    from debt_assistant.terminal import show, show_reply

    settings, codes = Settings.from_environment(), outbox.Outbox()
    if contractor and tenant:
        raise ConfigError("--contractor signs up a new business, which has no tenant yet. Drop --tenant.")
    default = settings.debt_platform_tenant if contractor else samples.TENANT
    key = ConversationKey((tenant or "").strip() or default, "debt", uuid4().hex)
    with Assistant(settings, sender=codes) as assistant:
        show("\n".join(assistant.describe()), "dim")
        if contractor:
            show("The plans, prices and terms are samples.", "dim")
        elif settings.database_url is None:
            show(f"A sample debtor has the CPF {samples.DOCUMENT}.", "dim")
        while True:
            try:
                text = input("you> ")
            except EOFError:
                return show()
            if not sys.stdin.isatty():
                show(text)
            show_reply(assistant.send(key, text, metadata={"user_id": phone}), codes)


@app.command()
def demo() -> None:
    """Play the whole migration on simulated traffic, and leave a store for `turnout console`."""
    from debt_assistant.demo.programme import play
    from debt_assistant.settings import Settings

    raise typer.Exit(0 if play(Settings.from_environment()) else 1)


@app.command()
def add_samples() -> None:
    """Add the sample contractors and debtors to the configured database."""
    from debt_assistant.clock import day_of, system_clock
    from debt_assistant.records.repository import Records
    from debt_assistant.sandbox import samples
    from debt_assistant.settings import Settings

    url = Settings.from_environment().database_url
    if url is None:
        raise ConfigError("No database is configured. Set DEBT_DATABASE_URL or TURNOUT_STORE_URL.")
    samples.add_samples(Records(url), day_of(system_clock()))
    typer.echo(f"The sample debtors are in the database, under the tenant {samples.TENANT}.")


@app.command()
def discounts(
    tenant: Annotated[str, typer.Option(help="The contractor.")],
    limit: Annotated[
        int | None, typer.Option("--max", min=0, max=100, help="Its largest discount, in %.")
    ] = None,
) -> None:
    """Show the discounts that a contractor's debtors are offered, or limit them."""
    from debt_assistant.conversation import policy
    from debt_assistant.records.repository import Records
    from debt_assistant.settings import Settings

    url = Settings.from_environment().database_url
    if url is None:
        raise ConfigError("No database is configured. Set DEBT_DATABASE_URL or TURNOUT_STORE_URL.")
    with closing(Records(url)) as records:
        ledger = records.of(tenant)
        if not ledger.is_known():
            raise ConfigError(f"The tenant {tenant!r} has no contract and no debtor. Check --tenant.")
        if limit is not None:
            ledger.set_max_discount(limit)
        for days, first, most in reversed(policy.discounts(ledger.max_discount())):
            typer.echo(
                f"From {days} days overdue: {first}% at first, and up to {most}% for a single payment."
            )


@app.command()
def sandbox(port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8090) -> None:
    """Serve stand-ins for Asaas and the ERPs on loopback, for several processes to share. Ctrl-C ends it."""
    from debt_assistant.sandbox.catalogue import start_sandboxes

    try:
        server = start_sandboxes(port)
    except OSError as error:
        raise ConfigError(
            f"Port {port} cannot be used: {error.strerror}. Choose another with --port."
        ) from None
    with server, suppress(KeyboardInterrupt):
        typer.echo(f"Sandboxes ({', '.join(server.sandboxes)}): no money moves.")
        typer.echo(f"DEBT_SANDBOX_URL={server.url}")
        threading.Event().wait()


app.command()(connect)
app.command("import")(import_file)
app.add_typer(tickets.app, name="tickets")


def main() -> None:
    run(app, "debt-assistant", "debt,crewai")
