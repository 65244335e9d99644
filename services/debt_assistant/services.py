"""The outside services: all live, or all sandboxes."""

import hmac
import secrets
import threading
from collections.abc import Callable
from datetime import datetime
from textwrap import wrap
from urllib.parse import urlencode

from debt_assistant.payment.asaas import Asaas, AsaasRefused
from debt_assistant.records.repository import Records
from debt_assistant.sandbox import asaas_keys
from debt_assistant.settings import Settings
from debt_assistant.vault import SANDBOX_KEY, Vault
from service_commons.sandbox import SandboxServer
from turnout import ConfigError


class Services:
    def __init__(
        self, settings: Settings, records: Records, clock: Callable[[], datetime] | None = None
    ) -> None:
        self.settings = settings
        self.records = records
        self.live = settings.asaas_api_key is not None
        keys = settings.debt_secret_key.get_secret_value().split(",") if settings.debt_secret_key else []
        # Sealed apart, so that neither kind of credential can be sent to the other kind of service.
        realm = "live" if self.live else "sandbox"
        self.vault = Vault(records.engine, [f"{realm}:{key.strip()}" for key in keys or [SANDBOX_KEY]])
        # Live and with no token set, it is one that nobody knows, so that every event is refused.
        default = secrets.token_urlsafe(32) if self.live else asaas_keys.WEBHOOK_TOKEN
        token = settings.asaas_webhook_token
        self.webhook_token = token.get_secret_value() if token else default
        self._hooked: set[str | None] = set()
        self._clock = clock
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
            self._sandboxes = self._sandboxes or start_sandboxes(clock=self._clock)
            return self._sandboxes

    def sandbox_url(self, name: str) -> str:
        return f"{(self.settings.debt_sandbox_url or self.sandboxes.url).rstrip('/')}/{name}"

    @property
    def asaas_host(self) -> str:
        """Stored with a subaccount's key, which is never sent anywhere else."""
        return self.settings.live_asaas_url() if self.live else "loopback sandbox"

    def asaas(self, tenant_id: str | None = None) -> Asaas:
        """Our account, or this contractor's. One that has none is refused with "no_subaccount"."""
        client = self._asaas(tenant_id)
        ready_made = not self.live and tenant_id in (None, *asaas_keys.SAMPLE_ACCOUNTS)
        if ready_made and tenant_id not in self._hooked:  # no sign-up ever registers their webhooks
            self.register_webhook(tenant_id, "sandbox@example.com")
            self._hooked.add(tenant_id)
        return client

    def webhook_token_for(self, tenant_id: str | None) -> str:
        """A contractor can read its own token at Asaas, so it must tell nothing of any other."""
        if tenant_id is None or tenant_id == self.settings.debt_platform_tenant:
            return self.webhook_token
        digest = hmac.new(self.webhook_token.encode(), ascii(tenant_id).encode(), "sha256").hexdigest()
        return "-".join(wrap(digest, 4))  # Asaas refuses five equal characters in a row

    def register_webhook(self, tenant_id: str | None, email: str) -> None:
        """Point an account's events at ASAAS_WEBHOOK_URL, if it is set. Asaas warns `email` of failures."""
        if url := self.settings.asaas_webhook_url:
            query = urlencode({"tenant": tenant_id or self.settings.debt_platform_tenant})
            self._asaas(tenant_id).ensure_webhook(f"{url}?{query}", self.webhook_token_for(tenant_id), email)

    def _asaas(self, tenant_id: str | None) -> Asaas:
        key, timeout = self._asaas_key(tenant_id), self.settings.asaas_timeout
        if self.live:
            return Asaas(self.asaas_host, key, timeout)
        return Asaas(self.sandbox_url("asaas"), key, timeout, pause=0)

    def _asaas_key(self, tenant_id: str | None) -> str:
        if tenant_id is None:
            ours = self.settings.asaas_api_key
            return ours.get_secret_value() if ours else asaas_keys.key_of(asaas_keys.PLATFORM)
        if stored := self.vault.get(tenant_id, "asaas"):
            if stored.get("host", self.asaas_host) != self.asaas_host:
                raise ConfigError(
                    f"This subaccount was opened at {stored['host']}, not at {self.asaas_host}. "
                    "Restore ASAAS_API_KEY and ASAAS_URL, or use another database."
                )
            return stored["api_key"]
        if not self.live and tenant_id in asaas_keys.SAMPLE_ACCOUNTS:
            return asaas_keys.key_of(tenant_id)
        raise AsaasRefused("no_subaccount")

    def close(self) -> None:
        if self._sandboxes is not None:
            self._sandboxes.close()
