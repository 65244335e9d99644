"""Flags from any OpenFeature provider, such as LaunchDarkly, Unleash or flagd."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from turnout._core.errors import ConfigError, TurnoutError
from turnout._runtime.extras import require_extra

if TYPE_CHECKING:
    from openfeature.client import OpenFeatureClient
    from openfeature.evaluation_context import EvaluationContext
    from openfeature.flag_evaluation import FlagEvaluationDetails


class OpenFeatureFlags:
    """A flag source for `Dispatcher(flag_sources=[...])`, which reads string and boolean flags.

    Args:
        client: From `openfeature.api.get_client()`.
        context: Describes this service. Flags are read in the background, never for one conversation.
        keys: The provider's key for a flag, as a mapping or a function. By default, the flag's own name.
        poll_seconds: The time between reads.
        name: What decisions and `turnout status` call this source.
    """

    def __init__(
        self,
        client: OpenFeatureClient,
        *,
        context: EvaluationContext | None = None,
        keys: Mapping[str, str] | Callable[[str], str] | None = None,
        poll_seconds: float = 1.0,
        name: str = "openfeature",
    ) -> None:
        if not isinstance(client, require_extra("openfeature", "openfeature.client").OpenFeatureClient):
            raise ConfigError("OpenFeatureFlags takes a client. Pass openfeature.api.get_client().")
        if poll_seconds <= 0:
            raise ConfigError("The poll_seconds of OpenFeatureFlags must be above zero.")
        self.name = name
        self.poll_seconds = poll_seconds
        self._client = client
        self._context = context
        self._keys = keys or {}

    def read(self, flags: Sequence[str]) -> Mapping[str, str]:
        """Raises where the SDK would answer with a default, since a default could lift a rollback."""
        self._check_provider()
        values = {flag: value for flag in flags if (value := self._value(flag))}
        self._check_provider()  # it may have been shut down meanwhile
        return values

    def _check_provider(self) -> None:
        from openfeature.provider.no_op_provider import NoOpProvider

        if type(self._client.provider) is NoOpProvider:
            raise TurnoutError("No OpenFeature provider is set. Call openfeature.api.set_provider().")
        status = self._client.get_provider_status().value
        if status not in ("READY", "STALE"):
            raise TurnoutError(f"The OpenFeature provider's status is {status}.")

    def _value(self, flag: str) -> str | None:
        from openfeature.exception import ErrorCode

        key = self._keys(flag) if callable(self._keys) else self._keys.get(flag, flag)
        details: FlagEvaluationDetails[Any] = self._client.get_string_details(key, "", self._context)
        if details.error_code == ErrorCode.TYPE_MISMATCH:
            details = self._client.get_boolean_details(key, False, self._context)
        if details.reason == "DISABLED":
            return "false"
        if details.error_code == ErrorCode.FLAG_NOT_FOUND:
            return None
        if details.error_code == ErrorCode.TYPE_MISMATCH:
            # An invalid value holds this state on legacy. A failed read would freeze every other flag too.
            return "neither a string nor a boolean"
        if details.error_code or details.reason == "ERROR":
            raise TurnoutError(f'OpenFeature could not evaluate "{key}": {details.error_code or "ERROR"}.')
        return str(details.value).lower() if isinstance(details.value, bool) else str(details.value)
