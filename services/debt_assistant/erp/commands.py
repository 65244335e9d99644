"""`debt-assistant connect`: the only way in for an ERP's credentials."""

import re
import sys
from contextlib import closing
from secrets import token_urlsafe
from typing import TYPE_CHECKING, Annotated
from urllib.parse import parse_qsl

import typer

from turnout import ConfigError

if TYPE_CHECKING:
    from debt_assistant.services import Services


def connect(
    erp: Annotated[str, typer.Argument(help="bling, omie or sankhya.")],
    tenant: Annotated[str, typer.Option(help="The contractor's id.")],
    remove: Annotated[bool, typer.Option("--remove", help="Forget the stored credentials.")] = False,
) -> None:
    """Check and store a contractor's ERP credentials, from hidden prompts or one a line from stdin."""
    from debt_assistant.erp import sources
    from debt_assistant.erp.errors import ErpError
    from debt_assistant.records.repository import Records
    from debt_assistant.services import Services
    from debt_assistant.settings import Settings

    name, tenant, settings = erp.strip().lower(), tenant.strip(), Settings.from_environment()
    if name not in sources.NAMES:
        raise ConfigError(f"That is not a supported ERP. Choose one of {', '.join(sources.NAMES)}.")
    if settings.database_url is None:
        raise ConfigError("Credentials need a database. Set DEBT_DATABASE_URL or TURNOUT_STORE_URL.")
    with closing(Records(settings.database_url)) as records, closing(Services(settings, records)) as services:
        if records.of(tenant).contractor() is None:
            raise ConfigError(f"No contractor has the id {tenant!r}. Check --tenant and the database.")
        if not (remove or services.live or settings.debt_sandbox_url):
            raise ConfigError(
                "Set ASAAS_API_KEY to go live, or run `debt-assistant sandbox` and set DEBT_SANDBOX_URL."
            )
        try:
            if remove:
                sources.disconnect(services, tenant, name)
            else:
                typed = {field: _ask(field) for field in sources.ERPS[name].asks_for}
                if name == "bling":
                    typed["code"] = _consent(services, typed["client_id"])
                sources.connect(services, tenant, name, typed)
        except ErpError as error:
            raise ConfigError(f"{error} Nothing was changed.") from None
        typer.echo(f"{name} is {'disconnected' if remove else 'connected'} for {tenant} ({services.label}).")


def _consent(services: "Services", client_id: str) -> str:
    from debt_assistant.erp.sources import bling_consent_url

    state = token_urlsafe(16)
    typer.echo(f"Open {bling_consent_url(services, client_id, state)}", err=True)
    typer.echo("Approve, then within a minute paste the address that it leads to, or its code.", err=True)
    pasted = _ask("code")
    if "?" not in pasted:
        return pasted
    answer = dict(parse_qsl(pasted.partition("?")[2].partition("#")[0]))
    if answer.get("state") != state:
        raise ConfigError("That address answers another attempt. Run the command again and use its link.")
    if "code" not in answer:
        raise ConfigError("Bling did not grant access. Run the command again and approve it.")
    return answer["code"]


def _ask(field: str) -> str:
    typed = typer.prompt(field, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    value = str(typed).removeprefix("\ufeff").strip()
    if not re.fullmatch("[!-~]+", value):
        raise ConfigError(f"{field} is missing, or has spaces or accents. Copy it again from the ERP.")
    return value
