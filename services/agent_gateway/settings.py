"""What an operator can set, besides the debt assistant's settings. `.env.example` lists the same names."""

from pathlib import Path

from pydantic import Field, SecretStr

from debt_assistant.settings import Settings as AssistantSettings

DEFAULT_STORE_URL = "sqlite:///agent-gateway.db"


class Settings(AssistantSettings):
    """Read with `from_environment()`. Only the command's entry point loads `.env`."""

    gateway_config: Path | None = None
    gateway_api_keys: SecretStr | None = None
    gateway_threads: int = Field(default=256, ge=1)
    erp_base_url: str | None = Field(default=None, pattern=r"^https?://")

    @property
    def store_url(self) -> str:
        return super().store_url or DEFAULT_STORE_URL
