"""A conversation for tests."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from functools import partial
from typing import Any

from turnout._app.dispatcher import Dispatcher, wiring_of
from turnout._core.errors import ConfigError, TurnFailed
from turnout._core.outcome import Outcome
from turnout._core.turn import ConversationKey, Turn, exchange
from turnout._dispatch.pipeline import Request
from turnout._dispatch.sink import Event, Sink
from turnout._flags.router import Given
from turnout._flags.values import FLAG_NAME, flag_name
from turnout._runtime.callers import BLOCKING, COOPERATIVE, Caller, finish
from turnout._runtime.copying import copy_all_but_rows
from turnout._runtime.threads import imitating_a_host_loop


class Chat:
    """Plays the host: carries `state`, `context` and `history` from each turn to the next. Effects are real.

    `flags` maps states, groups or flag names to values. While it is not None it replaces every flag source,
    for this chat alone, and it may be changed between turns.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        state: str,
        *,
        context: Mapping[str, Any] | None = None,
        flags: Mapping[str, str] | None = None,
        key: ConversationKey | None = None,
        deps: Any = None,
    ) -> None:
        self.state = state
        self.context = _copy(dict(context or {}))
        self.history: list[dict[str, str]] = []
        self.flags = None if flags is None else dict(flags)
        self.key = key or ConversationKey("test", "test", "chat")
        self.deps = deps
        self._dispatcher = dispatcher
        self._pipeline = wiring_of(dispatcher).pipeline

    def send(self, text: str, **turn_fields: Any) -> Outcome:
        """Say `text`. Other fields of the `Turn`, such as `message_id`, go by keyword."""
        return finish(self._send_blocking(text, turn_fields, BLOCKING))

    async def asend(self, text: str, **turn_fields: Any) -> Outcome:
        return await self._send(text, turn_fields, COOPERATIVE)

    def stream(self, text: str, **turn_fields: Any) -> Iterator[Event]:
        """`send`, as `Token` and `Reset` events and then the `Outcome`."""
        return self._pipeline.streams.stream(self.key, partial(self._send_blocking, text, turn_fields))

    def astream(self, text: str, **turn_fields: Any) -> AsyncIterator[Event]:
        return self._pipeline.streams.astream(self.key, partial(self._send, text, turn_fields))

    async def _send_blocking(
        self, text: str, turn_fields: dict[str, Any], caller: Caller, sink: Sink | None = None
    ) -> Outcome:
        token = imitating_a_host_loop.set(self._pipeline.intercept is None)
        try:
            return await self._send(text, turn_fields, caller, sink)
        finally:
            imitating_a_host_loop.reset(token)

    async def _send(
        self, text: str, turn_fields: dict[str, Any], caller: Caller, sink: Sink | None = None
    ) -> Outcome:
        fields = {"history": list(self.history), "deps": self.deps, **turn_fields}
        turn = Turn(self.key, self.state, text, _copy(self.context), **fields)
        router = wiring_of(self._dispatcher).router
        if self.flags is not None:
            router = router.with_sources([Given("chat", self._flag_values(self.flags))])
        request = Request(turn, caller, router, sink=sink)
        try:
            outcome = await self._pipeline.answer(request)
        except TurnFailed:
            if decided := request.decided:
                self.state, self.context = decided.next_state, decided.context
            raise
        self.state, self.context = outcome.next_state, outcome.context
        self.history += exchange(text, outcome.message)
        return outcome

    def _flag_values(self, flags: Mapping[str, str]) -> dict[str, str]:
        values = {name if FLAG_NAME.fullmatch(name) else flag_name(name): str(flags[name]) for name in flags}
        known = {flag for route in self._dispatcher.routes.values() for flag in route.flags}
        if unknown := values.keys() - known:
            raise ConfigError(f"No route reads {min(unknown)}. Check the spelling in Chat(flags=...).")
        return values


def _copy(context: dict[str, Any]) -> dict[str, Any]:
    try:
        copy: dict[str, Any] = copy_all_but_rows(context)
    except Exception as error:
        raise ConfigError(
            f"The context cannot be copied ({type(error).__name__}). Pass live objects as Chat(deps=...)."
        ) from error
    return copy
