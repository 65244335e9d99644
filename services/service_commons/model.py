"""Where the model is, and how to call it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from service_commons.settings import CommonSettings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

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


def find_endpoint(settings: CommonSettings, start_scripted: Callable[[], str]) -> Endpoint:
    """That of ASSISTANT_MODEL or, with none set, of the stand-in whose URL `start_scripted` returns."""
    timeout, max_tokens = settings.assistant_model_timeout, settings.assistant_model_max_tokens
    if not settings.assistant_model:
        return Endpoint("openai", "scripted", start_scripted(), timeout, max_tokens, _NO_KEY)
    provider, _, name = settings.assistant_model.partition(":")
    url = settings.assistant_model_url
    key = settings.assistant_model_key.get_secret_value() if settings.assistant_model_key else None
    return Endpoint(provider, name, url, timeout, max_tokens, key or (_NO_KEY if url else None))


def chat_client(to: Endpoint) -> "BaseChatModel":
    """A LangChain client with the endpoint's time-out and no retries of its own: see `reconnecting`."""
    from langchain.chat_models import init_chat_model

    options: dict[str, Any] = (
        {"client_kwargs": {"timeout": to.timeout}, "num_predict": to.max_tokens}
        if to.provider == "ollama"
        else {"timeout": to.timeout, "max_retries": 0, "api_key": to.key, "max_tokens": to.max_tokens}
    )
    given = {name: value for name, value in {**options, "base_url": to.url}.items() if value is not None}
    client: BaseChatModel = init_chat_model(to.name, model_provider=to.provider, **given)
    return client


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
