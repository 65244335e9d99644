"""What an operator can set about WhatsApp. `.env.example` lists the same names."""

import re
from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import NoDecode, SettingsConfigDict

from service_commons.settings import FromEnvironment
from turnout import ConfigError

SANDBOX_ACCESS_TOKEN = "sandbox-access-token"
SANDBOX_APP_SECRET = "sandbox-app-secret"
SANDBOX_VERIFY_TOKEN = "sandbox-verify-token"
_LOOPBACK = r"http://(127\.0\.0\.1|localhost):\d+(/[\w/-]*)?"
_NUMBER = re.compile(r"(\d+)\s*=\s*([^\s:=]+)\s*:\s*([^\s:=]+)", re.ASCII)


class WhatsAppSettings(FromEnvironment):
    """Read from the variables that start with WHATSAPP_."""

    model_config = SettingsConfigDict(env_prefix="WHATSAPP_")

    access_token: SecretStr | None = None
    app_secret: SecretStr | None = None
    verify_token: SecretStr | None = None
    numbers: Annotated[dict[str, tuple[str, str]], NoDecode] = Field(default_factory=dict)
    api_url: str | None = Field(default=None, pattern=rf"^(https://[^\s/?#@]+/?|{_LOOPBACK})$")
    api_version: str = Field(default="v26.0", pattern=r"^v\d+\.\d+$")
    media_hosts: str = "lookaside.fbsbx.com"
    code_template: str = "codigo_acesso"
    code_language: str = "pt_BR"
    timeout: float = Field(default=10.0, gt=0)
    sandbox_url: str | None = Field(default=None, pattern=rf"^{_LOOPBACK}$")

    @field_validator("numbers", mode="before")
    @classmethod
    def _read_numbers(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        numbers: dict[str, tuple[str, str]] = {}
        for entry in filter(None, map(str.strip, value.split(","))):
            if not (found := _NUMBER.fullmatch(entry)):
                raise ValueError("write PHONE_NUMBER_ID=tenant:agent, with commas between entries")
            if found[1] in numbers:
                raise ValueError(f"{found[1]} is listed twice")
            numbers[found[1]] = (found[2], found[3])
        return numbers

    @field_validator("access_token")
    @classmethod
    def _fits_a_header(cls, value: SecretStr | None) -> SecretStr | None:
        if value and not re.fullmatch(r"[!-~]+", value.get_secret_value()):
            raise ValueError("use ASCII characters only, with no space")
        return value

    @property
    def live(self) -> bool:
        return self.access_token is not None

    @property
    def secrets(self) -> tuple[str, str]:
        """The app secret and the verify token: the sandbox's public ones, where none is set."""
        return (
            self.app_secret.get_secret_value() if self.app_secret else SANDBOX_APP_SECRET,
            self.verify_token.get_secret_value() if self.verify_token else SANDBOX_VERIFY_TOKEN,
        )

    @classmethod
    def from_environment(cls) -> Self:
        """The current settings, or a `ConfigError` that names each wrong one without its value."""
        settings = cls._read("docs/examples/gateway/whatsapp.md")
        if not settings.live:
            if settings.api_url:
                raise ConfigError("WHATSAPP_API_URL is set but WHATSAPP_ACCESS_TOKEN is not. Set both.")
        elif settings.sandbox_url:
            raise ConfigError(
                "WHATSAPP_ACCESS_TOKEN and WHATSAPP_SANDBOX_URL are both set. Choose live or the sandbox."
            )
        elif {SANDBOX_APP_SECRET, SANDBOX_VERIFY_TOKEN} & {*settings.secrets} or not settings.numbers:
            raise ConfigError(
                "With WHATSAPP_ACCESS_TOKEN, also set WHATSAPP_NUMBERS, and your own WHATSAPP_APP_SECRET "
                "and WHATSAPP_VERIFY_TOKEN. See docs/examples/gateway/whatsapp.md."
            )
        return settings
