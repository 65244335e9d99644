"""The outside services: all live, or all sandboxes."""

import threading

from debt_assistant.records.repository import Records
from debt_assistant.sandbox.server import SandboxServer
from debt_assistant.settings import Settings
from debt_assistant.vault import SANDBOX_KEY, Vault


class Services:
    def __init__(self, settings: Settings, records: Records) -> None:
        self.settings = settings
        self.records = records
        self.live = settings.asaas_api_key is not None
        keys = settings.debt_secret_key.get_secret_value().split(",") if settings.debt_secret_key else []
        # Sealed apart, so that neither kind of credential can be sent to the other kind of service.
        realm = "live" if self.live else "sandbox"
        self.vault = Vault(records.engine, [f"{realm}:{key.strip()}" for key in keys or [SANDBOX_KEY]])
        self._sandboxes: SandboxServer | None = None
        self._starting = threading.Lock()

    @property
    def label(self) -> str:
        return "live" if self.live else "sandboxes on loopback; no money moves"

    @property
    def sandboxes(self) -> SandboxServer:
        """This process's own, started at first use."""
        from debt_assistant.sandbox.catalogue import start_sandboxes

        with self._starting:
            self._sandboxes = self._sandboxes or start_sandboxes()
            return self._sandboxes

    def sandbox_url(self, name: str) -> str:
        return f"{(self.settings.debt_sandbox_url or self.sandboxes.url).rstrip('/')}/{name}"

    def close(self) -> None:
        if self._sandboxes is not None:
            self._sandboxes.close()
