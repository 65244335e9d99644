"""What the debt agent adds to a gateway's settings, channels and sandboxes."""

from collections.abc import Iterator
from contextlib import ExitStack

from agent_gateway.channels.install import Channels
from agent_gateway.channels.mailbox import Mailbox
from agent_gateway.channels.settings import WhatsAppSettings
from agent_gateway.channels.whatsapp.numbers import PLATFORM_NUMBER, SAMPLE_NUMBER, Numbers
from agent_gateway.settings import Settings
from debt_assistant.sandbox.catalogue import start_sandboxes
from debt_assistant.sandbox.samples import TENANT
from debt_assistant.settings import Settings as AssistantSettings


class DebtSettings(Settings, AssistantSettings):
    """The assistant's settings, on the gateway's store."""


def open_channels(
    settings: DebtSettings, whatsapp: WhatsAppSettings, mailbox: Mailbox, *, exposed: bool
) -> Channels:
    """With the operator's numbers and, in the sandbox, sample ones that the debt agent answers."""
    samples = {PLATFORM_NUMBER: (settings.debt_platform_tenant, "debt"), SAMPLE_NUMBER: (TENANT, "debt")}
    numbers = Numbers(whatsapp.numbers) if whatsapp.live else Numbers(samples | whatsapp.numbers, "debt")
    return Channels(whatsapp, numbers, mailbox, list(_notes(settings, whatsapp)), exposed=exposed)


def share_asaas_sandbox(
    settings: DebtSettings, servers: ExitStack, webhooks_url: str | None, token: str | None
) -> dict[str, str]:
    """Start it in `servers` if no setting replaces it, and return the variables that point workers at it."""
    variables: dict[str, str] = {}
    if settings.asaas_api_key:
        return variables
    if webhooks_url and not settings.asaas_webhook_url:
        variables["ASAAS_WEBHOOK_URL"] = f"{webhooks_url}/asaas"
    if not settings.debt_sandbox_url:
        variables["DEBT_SANDBOX_URL"] = servers.enter_context(start_sandboxes()).url
        if token and not settings.asaas_webhook_token:
            variables["ASAAS_WEBHOOK_TOKEN"] = token
    return variables


def _notes(settings: DebtSettings, whatsapp: WhatsAppSettings) -> Iterator[str]:
    if settings.debt_sandbox_url:
        yield f"Asaas sandbox: {settings.debt_sandbox_url.rstrip('/')}/asaas"
    if whatsapp.live and not settings.asaas_api_key:
        yield "Warning: WhatsApp is live but Asaas is a sandbox, so its PIX codes cannot be paid."
    if settings.asaas_api_key and not whatsapp.live:
        yield "Warning: Asaas is live but WhatsApp is a sandbox, so debtors get no verification code."
