"""What an operator can set, besides the model and the store. `.env.example` lists the same names."""

from pathlib import Path

from pydantic import Field, SecretStr

from service_commons.settings import CommonSettings

DEFAULT_STORE_URL = "sqlite:///agent-gateway.db"


class Settings(CommonSettings):
    gateway_config: Path | None = None
    gateway_api_keys: SecretStr | None = None
    gateway_threads: int = Field(default=256, ge=1)
    gateway_session_backlog: int = Field(default=32, ge=0)
    gateway_pin_workers: bool = False
    erp_base_url: str | None = Field(default=None, pattern=r"^https?://")

    @property
    def store_url(self) -> str:
        return super().store_url or DEFAULT_STORE_URL
