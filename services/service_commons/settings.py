"""The settings of both services: the model and the store. `.env.example` lists the same names."""

from typing import Self

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from service_commons.misspelling import warn_of_misspellings
from turnout import ConfigError

_PROVIDERS = ("openai", "anthropic", "ollama")


class FromEnvironment(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, str_strip_whitespace=True, frozen=True)

    @classmethod
    def _read(cls, manual: str) -> Self:
        prefix = cls.model_config.get("env_prefix", "")
        warn_of_misspellings([f"{prefix}{field.upper()}" for field in cls.model_fields])
        try:
            return cls()
        except ValidationError as error:
            faults = (f"{prefix}{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
            raise ConfigError(f"{'; '.join(faults)}. See {manual}.") from None


class CommonSettings(FromEnvironment):
    """Only a command's entry point loads `.env`."""

    assistant_model: str | None = None
    assistant_model_url: str | None = Field(default=None, pattern=r"^https?://")
    assistant_model_key: SecretStr | None = None
    assistant_model_timeout: float = Field(default=20.0, gt=0)
    assistant_model_max_tokens: int | None = Field(default=None, gt=0)
    turnout_store_url: SecretStr | None = None

    @field_validator("assistant_model")
    @classmethod
    def _names_a_provider(cls, value: str | None) -> str | None:
        if value is not None:
            provider, _, name = value.partition(":")
            if provider not in _PROVIDERS or not name:
                raise ValueError(
                    f"write provider:model, where the provider is one of {', '.join(_PROVIDERS)}"
                )
        return value

    @classmethod
    def from_environment(cls) -> Self:
        """The current settings, or a `ConfigError` that names each wrong one without its value."""
        settings = cls._read(".env.example")
        if settings.assistant_model_url and not settings.assistant_model:
            raise ConfigError("ASSISTANT_MODEL_URL is set but ASSISTANT_MODEL is not. Set both or neither.")
        return settings

    @property
    def store_url(self) -> str | None:
        return self.turnout_store_url.get_secret_value() if self.turnout_store_url else None
