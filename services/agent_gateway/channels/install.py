"""What the server calls to get its webhooks, and its way of sending codes."""

from typing import TYPE_CHECKING

from fastapi import APIRouter

from agent_gateway.channels.courier import Courier
from agent_gateway.channels.mailbox import Mailbox
from agent_gateway.channels.sandboxes import is_exposed
from agent_gateway.channels.settings import WhatsAppSettings
from agent_gateway.channels.webhooks import asaas_routes, channel_routes
from agent_gateway.channels.whatsapp.channel import WhatsApp
from agent_gateway.channels.whatsapp.numbers import Numbers
from agent_gateway.channels.whatsapp.sandbox import WhatsAppSandbox
from agent_gateway.settings import Settings
from debt_assistant.assistant import Assistant
from debt_assistant.sandbox.server import SandboxServer
from turnout import ConfigError

if TYPE_CHECKING:
    from agent_gateway.gateway import Gateway


class Channels:
    """One worker's side of WhatsApp and of Asaas's webhook."""

    def __init__(
        self, settings: Settings, whatsapp: WhatsAppSettings, mailbox: Mailbox, *, exposed: bool
    ) -> None:
        self._sandbox: SandboxServer | None = None
        if not (whatsapp.live or whatsapp.sandbox_url):
            self._sandbox = SandboxServer({"whatsapp": WhatsAppSandbox()})
            whatsapp = whatsapp.model_copy(update={"sandbox_url": f"{self._sandbox.url}/whatsapp"})
        self._settings, self._whatsapp = settings, whatsapp
        self._assistant: Assistant | None = None
        numbers = Numbers(
            whatsapp.numbers, sandbox=not whatsapp.live, platform_tenant=settings.debt_platform_tenant
        )
        self._courier = Courier(WhatsApp(whatsapp, numbers, exposed=exposed), mailbox)
        self.send_code = self._courier.send_code
        self.router = APIRouter()
        self.router.include_router(channel_routes(self._courier))
        self.router.include_router(asaas_routes(self._courier, lambda: self._assistant, exposed=exposed))

    def start(self, gateway: "Gateway") -> None:
        """Begin to answer what is stored, whichever worker stored it."""
        for number, (_, agent_id) in self._whatsapp.numbers.items():
            if agent_id not in gateway.agents:
                raise ConfigError(
                    f'WHATSAPP_NUMBERS gives {number} to "{agent_id}", which is no agent. '
                    f"Use one of: {', '.join(gateway.agents)}."
                )
        assistants = (getattr(hosted.agent, "assistant", None) for hosted in gateway.agents.values())
        self._assistant = next((found for found in assistants if isinstance(found, Assistant)), None)
        self._courier.start(gateway)

    def describe(self) -> list[str]:
        """What is real and what is not, for an operator to read at start-up."""
        live, sandboxes = self._whatsapp.live, self._settings.debt_sandbox_url
        sandbox = f"sandbox at {self._whatsapp.sandbox_url}; no message or code reaches a phone"
        lines = [f"WhatsApp: {'live' if live else sandbox}"]
        if sandboxes:
            lines.append(f"Asaas sandbox: {sandboxes.rstrip('/')}/asaas")
        if live and not self._settings.asaas_api_key:
            lines.append("Warning: WhatsApp is live but Asaas is a sandbox, so its PIX codes cannot be paid.")
        if self._settings.asaas_api_key and not live:
            lines.append(
                "Warning: Asaas is live but WhatsApp is a sandbox, so debtors get no verification code."
            )
        return lines

    def close(self) -> None:
        """Finish the turns in flight and send their replies. Call it before the gateway is closed."""
        self._courier.close()
        if self._sandbox:
            self._sandbox.close()


def open_channels(settings: Settings, store_url: str) -> Channels:
    return Channels(settings, WhatsAppSettings.from_environment(), Mailbox(store_url), exposed=is_exposed())
