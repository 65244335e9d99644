"""Where the planner model is. Both engines build their own client from the same endpoint."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from debt_assistant.settings import Settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from turnout.testing import ScriptedModel

# Sent to a server of the operator's own, so that a client never falls back on a provider's real key.
_NO_KEY = "unused"
# By name, since each provider's SDK has classes of its own and only one of them is imported.
_LOST_CONNECTION = {"APIConnectionError", "NetworkError", "RemoteProtocolError"}

T = TypeVar("T")


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    url: str | None
    timeout: float
    max_tokens: int | None
    key: str | None = field(repr=False)


class Model:
    """The configured model or, with none, a scripted stand-in that starts on loopback at first use.

    `system_prefix` is the operator's own text, which leads every persona's instructions.
    """

    def __init__(self, settings: Settings | None = None, system_prefix: str = "") -> None:
        self.system_prefix = system_prefix.strip()
        self._settings = settings or Settings.model_construct()
        self._scripted: ScriptedModel | None = None
        self._lock = threading.Lock()

    @property
    def label(self) -> str:
        return self._settings.assistant_model or "scripted (fixed replies, not a real model)"

    def endpoint(self) -> Endpoint:
        settings = self._settings
        provider, _, name = (settings.assistant_model or "openai:scripted").partition(":")
        url = settings.assistant_model_url if settings.assistant_model else self._scripted_url()
        key = settings.assistant_model_key.get_secret_value() if settings.assistant_model_key else None
        limits = settings.assistant_model_timeout, settings.assistant_model_max_tokens
        return Endpoint(provider, name, url, *limits, key or (url and _NO_KEY))

    @cached_property
    def client(self) -> "BaseChatModel":
        """A LangChain client with the endpoint's time-out and no retries of its own: see `reconnecting`."""
        from langchain.chat_models import init_chat_model

        to = self.endpoint()
        options: dict[str, Any] = (
            {"client_kwargs": {"timeout": to.timeout}, "num_predict": to.max_tokens}
            if to.provider == "ollama"
            else {"timeout": to.timeout, "max_retries": 0, "api_key": to.key, "max_tokens": to.max_tokens}
        )
        given = {name: value for name, value in {**options, "base_url": to.url}.items() if value is not None}
        client: BaseChatModel = init_chat_model(to.name, model_provider=to.provider, **given)
        return client

    def close(self) -> None:
        with self._lock:
            if self._scripted is not None:
                self._scripted.stop()

    def _scripted_url(self) -> str:
        from debt_assistant.sandbox.script import scripted_planner

        with self._lock:
            self._scripted = self._scripted or scripted_planner()
            return self._scripted.start().url


def reconnecting(ask: Callable[..., T], *arguments: Any) -> T:
    """Ask a model, and once more if the connection was lost. An error or a time-out is not tried again.

    A provider closes kept connections when it likes, and under load so does httpx's shared pool.
    """
    try:
        return ask(*arguments)
    except Exception as error:
        # Each client wraps the SDK's error at most twice.
        causes = (error, error.__cause__, error.__cause__ and error.__cause__.__cause__)
        kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
        if kinds.isdisjoint(_LOST_CONNECTION) or any("Timeout" in kind for kind in kinds):
            raise
    return ask(*arguments)
