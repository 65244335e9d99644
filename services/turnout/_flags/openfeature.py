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

_TARGETING_KEY = "turnout"
# An invalid value holds its state on legacy. A failed read would freeze every other flag too.
_OF_ANOTHER_TYPE = "neither a string nor a boolean"


class OpenFeatureFlags:
    """A flag source for `Dispatcher(flag_sources=[...])`, which reads string and boolean flags.

    Args:
        client: From `openfeature.api.get_client()`.
        context: Describes this service. Flags are read in the background, never for one conversation.
            Where no context has a targeting key, it is "turnout".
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
        context = self._with_targeting_key()
        values = {flag: value for flag in flags if (value := self._value(self._key_of(flag), context))}
        self._check_provider()  # it may have been shut down meanwhile
        return values

    def _check_provider(self) -> None:
        from openfeature.provider.no_op_provider import NoOpProvider

        if type(self._client.provider) is NoOpProvider:
            raise TurnoutError("No OpenFeature provider is set. Call openfeature.api.set_provider().")
        status = self._client.get_provider_status().value
        if status not in ("READY", "STALE"):
            raise TurnoutError(f"The OpenFeature provider's status is {status}.")

    def _key_of(self, flag: str) -> str:
        return self._keys(flag) if callable(self._keys) else self._keys.get(flag, flag)

    def _with_targeting_key(self) -> EvaluationContext | None:
        """LaunchDarkly evaluates nothing without one, and Unleash would draw a rollout anew at each read."""
        from openfeature.api import get_evaluation_context
        from openfeature.evaluation_context import EvaluationContext

        given = filter(None, (get_evaluation_context(), self._client.context, self._context))
        if any(each.targeting_key or {"key", "userId"} & each.attributes.keys() for each in given):
            return self._context
        return EvaluationContext(_TARGETING_KEY, self._context.attributes if self._context else {})

    def _value(self, key: str, context: EvaluationContext | None) -> str | None:
        from openfeature.exception import ErrorCode

        text = self._client.get_string_details(key, "", context)
        if text.error_code == ErrorCode.TYPE_MISMATCH:
            switch = self._client.get_boolean_details(key, False, context)
            # Unleash calls a flag true whatever its variant holds, such as the number 25.
            is_variant = switch.value and text.variant and not switch.variant
            return _OF_ANOTHER_TYPE if is_variant else _meaning(switch)
        value = _meaning(text)
        if value != "":
            return value
        # Unleash gives the default, and no error, for a flag that is off, has no variant, or does not exist.
        # Only the last of these follows a boolean's default too.
        answers = [self._client.get_boolean_details(key, default, context) for default in (False, True)]
        # Switched on meanwhile with a share, the flag must not count as fully on.
        if value := _meaning(self._client.get_string_details(key, "", context)):
            return value
        is_known = answers[0].value == answers[1].value and not any(each.error_code for each in answers)
        return _meaning(answers[0]) if is_known else None


def _meaning(details: FlagEvaluationDetails[Any]) -> str | None:
    from openfeature.exception import ErrorCode

    if details.reason == "DISABLED":
        return "false"
    if details.error_code == ErrorCode.FLAG_NOT_FOUND:
        return None
    if details.error_code == ErrorCode.TYPE_MISMATCH:
        return _OF_ANOTHER_TYPE
    if details.error_code or details.reason == "ERROR":
        raise TurnoutError(
            f'OpenFeature could not evaluate "{details.flag_key}": {details.error_code or "ERROR"}.'
        )
    return str(details.value).lower() if isinstance(details.value, bool) else str(details.value)
