"""What the server calls to get its webhooks, and its way of sending codes."""

from agent_gateway.channels.courier import Courier
from agent_gateway.channels.mailbox import Mailbox
from agent_gateway.channels.settings import WhatsAppSettings
from agent_gateway.channels.webhooks import channel_routes
from agent_gateway.channels.whatsapp.channel import WhatsApp
from agent_gateway.channels.whatsapp.numbers import Numbers
from agent_gateway.channels.whatsapp.sandbox import WhatsAppSandbox
from agent_gateway.gateway import Gateway
from service_commons.sandbox import SandboxServer
from turnout import ConfigError


class Channels:
    """One worker's side of WhatsApp. `notes` are for the operator."""

    def __init__(
        self,
        whatsapp: WhatsAppSettings,
        numbers: Numbers,
        mailbox: Mailbox,
        notes: list[str],
        *,
        exposed: bool,
    ) -> None:
        self._sandbox: SandboxServer | None = None
        if not (whatsapp.live or whatsapp.sandbox_url):
            self._sandbox = SandboxServer({"whatsapp": WhatsAppSandbox()})
            whatsapp = whatsapp.model_copy(update={"sandbox_url": f"{self._sandbox.url}/whatsapp"})
        self._whatsapp, self._notes = whatsapp, notes
        self.courier = Courier(WhatsApp(whatsapp, numbers, exposed=exposed), mailbox)
        self.send_code = self.courier.send_code
        self.router = channel_routes(self.courier)

    def start(self, gateway: Gateway) -> None:
        """Begin to answer what is stored, whichever worker stored it."""
        for number, (_, agent_id) in self._whatsapp.numbers.items():
            if agent_id not in gateway.agents:
                raise ConfigError(
                    f'WHATSAPP_NUMBERS gives {number} to "{agent_id}", which is no agent. '
                    f"Use one of: {', '.join(gateway.agents)}."
                )
        self.courier.start(gateway)

    def describe(self) -> list[str]:
        """What is real and what is not, for an operator to read at start-up."""
        sandbox = f"sandbox at {self._whatsapp.sandbox_url}; no message or code reaches a phone"
        return [f"WhatsApp: {'live' if self._whatsapp.live else sandbox}", *self._notes]

    def close(self) -> None:
        """Finish the turns in flight and send their replies. Call it before the gateway is closed."""
        self.courier.close()
        if self._sandbox:
            self._sandbox.close()
