"""What an operator can set. `.env.example` lists the same names."""

import re
from typing import Self

from pydantic import Field, SecretStr, field_validator

from service_commons.settings import CommonSettings
from turnout import ConfigError

_ASAAS_HOSTS = {
    "$aact_prod_": "https://api.asaas.com/v3",
    "$aact_hmlg_": "https://api-sandbox.asaas.com/v3",
}
_HTTPS_OR_LOOPBACK = r"^(https://[^\s/?#@]+|http://(127\.0\.0\.1|localhost):\d+)(/[^\s?#]*)?$"
_WITH_ANY_QUERY = _HTTPS_OR_LOOPBACK.removesuffix("$") + r"(\?[^\s#]*)?$"


class Settings(CommonSettings):
    debt_database_url: SecretStr | None = None
    debt_platform_tenant: str = "plataforma"
    debt_secret_key: SecretStr | None = Field(default=None, min_length=32)
    debt_sandbox_url: str | None = Field(default=None, pattern=r"^http://(127\.0\.0\.1|localhost):\d+/?$")
    debt_ticket_webhook_url: str | None = Field(default=None, pattern=_WITH_ANY_QUERY)
    debt_ticket_webhook_token: SecretStr | None = None
    asaas_api_key: SecretStr | None = None
    asaas_url: str | None = Field(default=None, pattern=_HTTPS_OR_LOOPBACK)
    asaas_timeout: float = Field(default=10.0, gt=0)
    asaas_webhook_url: str | None = Field(default=None, pattern=_HTTPS_OR_LOOPBACK)
    asaas_webhook_token: SecretStr | None = None

    @field_validator("asaas_webhook_token")
    @classmethod
    def _is_a_token_that_asaas_takes(cls, value: SecretStr | None) -> SecretStr | None:
        if value and not re.fullmatch(r"(?!.*(.)\1{4})[!-~]{32,255}", value.get_secret_value()):
            raise ValueError("use 32 to 255 ASCII characters, with no space and no five equal ones in a row")
        return value

    @field_validator("debt_ticket_webhook_token")
    @classmethod
    def _fits_a_header(cls, value: SecretStr | None) -> SecretStr | None:
        if value and not re.fullmatch(r"[!-~]+", value.get_secret_value()):
            raise ValueError("use ASCII characters, with no space")
        return value

    @classmethod
    def from_environment(cls) -> Self:
        settings = super().from_environment()
        if settings.asaas_api_key and settings.debt_sandbox_url:
            raise ConfigError("ASAAS_API_KEY and DEBT_SANDBOX_URL are both set. Choose live or sandboxes.")
        if settings.asaas_api_key and not (settings.debt_secret_key and settings.database_url):
            raise ConfigError(
                "With ASAAS_API_KEY, also set DEBT_SECRET_KEY and a database. See .env.example."
            )
        if settings.asaas_url and not settings.asaas_api_key:
            raise ConfigError("ASAAS_URL is set but ASAAS_API_KEY is not. Quote the key: it starts with $.")
        if settings.asaas_api_key:
            settings.live_asaas_url()
            if settings.asaas_webhook_url and not settings.asaas_webhook_token:
                raise ConfigError("With ASAAS_API_KEY and ASAAS_WEBHOOK_URL, also set ASAAS_WEBHOOK_TOKEN.")
        return settings

    def live_asaas_url(self) -> str:
        """ASAAS_URL, or the host that the key's prefix names. Production is never a guess."""
        key = self.asaas_api_key.get_secret_value() if self.asaas_api_key else ""
        if url := self.asaas_url or _ASAAS_HOSTS.get(key[: len("$aact_prod_")]):
            return url.rstrip("/")
        raise ConfigError(
            "ASAAS_API_KEY starts with neither $aact_prod_ nor $aact_hmlg_. Put it in single quotes, "
            "or set ASAAS_URL if it is an older key."
        )

    @property
    def database_url(self) -> str | None:
        return self.debt_database_url.get_secret_value() if self.debt_database_url else self.store_url
