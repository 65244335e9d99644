"""A session store for hosts that have none."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from turnout._app.dispatcher import Dispatcher, store_link_of, wiring_of
from turnout._app.holds import Hold, Holds, Taken
from turnout._core.errors import ConfigError, StoreUnavailable, TurnFailed
from turnout._core.outcome import PAUSE_KEY, Outcome
from turnout._core.turn import ConversationKey, Turn
from turnout._dispatch.pauses.open_pauses import without_marker
from turnout._dispatch.pipeline import Request
from turnout._dispatch.sink import Event, Sink
from turnout._journal.run import in_dry_run
from turnout._runtime.callers import BLOCKING, COOPERATIVE, Caller, finish

if TYPE_CHECKING:
    from turnout._store.leases import Lease
    from turnout._store.transcripts import Transcript


@dataclass(frozen=True)
class Conversation:
    """A conversation as it was last saved."""

    state: str
    context: dict[str, Any]
    history: list[dict[str, str]]


def _refuse_in_dry_run() -> None:
    if in_dry_run():
        raise TurnFailed("A shadow or golden run cannot change a conversation. Do that inside an @effect.")


def _own_copy(context: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return deepcopy(dict(context))
    except Exception as error:
        raise TurnFailed(
            f"The initial context cannot be copied ({type(error).__name__}), so nothing was done. "
            "Keep it to plain JSON, and pass live objects as deps."
        ) from error


class _Options(TypedDict, total=False):
    initial_state: str | None
    context: Mapping[str, Any] | None
    history: Sequence[Mapping[str, Any]]
    attachments: Sequence[Any]
    metadata: Mapping[str, Any]
    deps: Any


class Conversations:
    """Loads, dispatches and saves, one turn at a time per conversation, across every process on the store.

    Args:
        dispatcher: It needs a store.
        initial_state: Where a new conversation starts.
        history_turns: How many earlier turns an engine gets as `history`. All of them are kept.
        wait: Seconds that a message waits for the turn before it, before it fails.
        longest_turn: Seconds after which a turn that hangs loses its conversation to the next message.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        initial_state: str | None = None,
        *,
        history_turns: int = 50,
        wait: float = 60.0,
        longest_turn: float = 300.0,
    ) -> None:
        wiring, link = wiring_of(dispatcher), store_link_of(dispatcher)
        self._pipeline, self._router = wiring.pipeline, wiring.router
        if link is None:
            raise ConfigError(
                "Conversations needs a store. Set TURNOUT_STORE_URL, or pass Dispatcher(store=...)."
            )
        from turnout._store.leases import Leases

        self.dispatcher = dispatcher
        self._link = link
        self._store = link.store
        self.initial_state = initial_state
        self._history_turns = history_turns
        self.wait = wait
        self._leases = Leases(self._store, longest_turn)
        self._holds = Holds(self._store, self._leases, wait)
        link.leases.add(self._leases)

    def send(
        self, key: ConversationKey, text: str, message_id: str | None = None, **options: Unpack[_Options]
    ) -> Outcome:
        """Answer one message. A `message_id` that was already answered gets its first reply again.

        `initial_state` and `context` start a new conversation, and are ignored by one that exists.
        `attachments`, `metadata` and `deps` go to the `Turn`, as does `history` in place of the saved one.
        """
        return finish(self._send(key, text, message_id, options, BLOCKING))

    async def asend(
        self, key: ConversationKey, text: str, message_id: str | None = None, **options: Unpack[_Options]
    ) -> Outcome:
        return await self._send(key, text, message_id, options, COOPERATIVE)

    def stream(
        self, key: ConversationKey, text: str, message_id: str | None = None, **options: Unpack[_Options]
    ) -> Iterator[Event]:
        """`send`, as `Token` and `Reset` events and then the `Outcome`, which is saved in any case."""
        return self._pipeline.streams.stream(key, partial(self._send, key, text, message_id, options))

    def astream(
        self, key: ConversationKey, text: str, message_id: str | None = None, **options: Unpack[_Options]
    ) -> AsyncIterator[Event]:
        return self._pipeline.streams.astream(key, partial(self._send, key, text, message_id, options))

    @contextmanager
    def hold(
        self, key: ConversationKey, *, waited: bool = False, also_read: Conversations | None = None
    ) -> Iterator[Hold | None]:
        """Take and read the conversation now, or give None if a turn has it. It never waits.

        Inside, `get` answers from that one reading, until a `send` or an `amend` goes on from it. That may be
        another thread's, on this same object: it is no lock between them. Pass `waited` for a message that
        queued behind another, so that it answers no question that it did not see.

        The context that `also_read` has under this key comes along: in the same statement, if both are on
        one Postgres.
        """
        transcript, lease = self._open(key)
        at_once = also_read and self._leases.reads_ahead and also_read._link.url == self._link.url
        other = also_read.dispatcher.name if also_read and at_once else None
        taken = self._holds.try_to_take(transcript, lease, self._history_turns, other)
        with self._holds.keep(key, taken, waited=waited):
            if taken is None:
                yield None
            elif at_once and self._leases.has_read_ahead(taken.row):
                yield Hold(taken.row.other_context or {})
            else:
                saved = also_read.get(key, history_turns=0) if also_read else None
                yield Hold(saved.context if saved else {})

    def get(self, key: ConversationKey, *, history_turns: int | None = None) -> Conversation | None:
        """The saved conversation, with all its history unless limited; None if it has had no turn."""
        if (taken := self._holds.look(key)) and (history := taken.history(history_turns)) is not None:
            row = taken.row
            return None if row.state is None else Conversation(row.state, deepcopy(row.context), history)
        saved = self._transcript(key).read(history_turns)
        return None if saved is None else Conversation(*saved)

    def answered(self, key: ConversationKey, message_id: str | None) -> bool:
        """Whether `send` would repeat this message's first result, reply or failure, and run no engine."""
        try:
            return bool(message_id and self._transcript(key).first_reply(message_id))
        except TurnFailed:
            return True

    def amend(
        self,
        key: ConversationKey,
        *,
        state: str | None = None,
        context: Mapping[str, Any] | Callable[[dict[str, Any]], Mapping[str, Any]] | None = None,
        said: str | None = None,
        only_if: Callable[[str, dict[str, Any]], bool] | None = None,
    ) -> bool:
        """Change a conversation between turns, for a handoff or a webhook. What is left out stays as it is.

        `context` is the whole new context or, so that a turn in flight loses nothing, a function of the saved
        one. `said` joins the history as a message of the assistant. `only_if` gets the saved state and
        context; when it is false, or there is no such conversation, nothing changes and this returns False.
        """
        transcript, lease = self._open(key)
        taken = self._holds.use(key) or finish(self._holds.take(transcript, lease, 0, BLOCKING))
        lease, row = taken.lease, taken.row
        try:
            saved = row.context or {}
            if only_if is not None and not (row.state and only_if(row.state, saved)):
                return False
            context = context(saved) if callable(context) else saved if context is None else context
            if state not in (None, row.state):
                context = without_marker(context)  # an open pause is void, even if the state comes back
            transcript.amend(lease, row.turns + 1, self._state(state or row.state), dict(context), said)
            self._leases.ended(lease)
        finally:
            self._leases.release(lease)
        return True

    def forget(self, key: ConversationKey) -> None:
        """Erase the conversation: its messages, journals, checkpoints and rows in the ledger."""
        from turnout._store.retention import forget

        _refuse_in_dry_run()
        if self._pipeline.checkpoints:
            self._pipeline.checkpoints.require_a_free_loop()
        if taken := self._holds.use(key):
            self._leases.release(taken.lease)
        # Or its shadow runs, and rows still waiting for the ledger, would outlive it.
        self._pipeline.shadows.pool.forget(key)
        self._link.flush()
        forget(self._store, key, self.dispatcher.name)
        if self._pipeline.checkpoints:
            self._pipeline.checkpoints.forget(str(key))

    def _transcript(self, key: ConversationKey) -> Transcript:
        from turnout._store.store import stored_key
        from turnout._store.transcripts import Transcript

        return Transcript(self._store, self.dispatcher.name, stored_key(key))

    def _open(self, key: ConversationKey) -> tuple[Transcript, Lease]:
        from turnout._store.leases import Lease

        _refuse_in_dry_run()
        return self._transcript(key), Lease(self.dispatcher.name, str(key))

    async def _send(
        self,
        key: ConversationKey,
        text: str,
        message_id: str | None,
        options: _Options,
        caller: Caller,
        sink: Sink | None = None,
    ) -> Outcome:
        from turnout._store.transcripts import check_savable, why_unsavable

        transcript, lease = self._open(key)
        try:
            try:
                taken, saw_the_question = await self._take_in_turn(key, transcript, lease, caller)
                lease, row = taken.lease, taken.row
                if message_id and (first := await caller.complete(transcript.first_reply, message_id)):
                    return first
            except StoreUnavailable as error:
                raise TurnFailed(
                    f"The conversation could not be loaded, so nothing was done. {error}"
                ) from error
            fields: dict[str, Any] = {"history": taken.history(self._history_turns), **options}
            initial_state = fields.pop("initial_state", None)
            initial_context = fields.pop("context", None) or {}
            state = self._state(row.state or initial_state)
            context = row.context if row.turns else _own_copy(initial_context)
            turn = Turn(key, state, text, context, message_id=message_id, **fields)
            # No engine is to blame for what the host began with. The save refuses it, if it is still there.
            check = None if not row.turns and why_unsavable(context) else check_savable
            request = Request(turn, caller, self._router, lease, check, sink, saw_the_question)
            try:
                outcome = await self._pipeline.answer(request)
            except TurnFailed as failure:
                if decided := request.decided:
                    await self._save(transcript, lease, row.turns + 1, turn, decided, failure, caller)
                raise
            await self._save(transcript, lease, row.turns + 1, turn, outcome, None, caller)
            return outcome
        finally:
            if self._leases.holds(lease):
                await caller.complete(self._leases.release, lease)

    def _state(self, known: str | None) -> str:
        if state := known or self.initial_state:
            return state
        raise ConfigError("A new conversation needs an initial_state, in Conversations() or in send().")

    async def _take_in_turn(
        self, key: ConversationKey, transcript: Transcript, lease: Lease, caller: Caller
    ) -> tuple[Taken, bool]:
        """The conversation, and whether its pause, if it has one, was open before the message had to wait."""
        in_time, turns = not self._holds.waited(key), self._history_turns
        at_once = partial(self._holds.try_to_take, transcript, lease, turns)
        if taken := self._holds.use(key) or await caller.complete(at_once):
            return taken, in_time
        on_arrival = await caller.complete(transcript.read, 0)
        taken = await self._holds.take(transcript, lease, turns, caller)
        seen = Conversation(*on_arrival).context.get(PAUSE_KEY) if on_arrival else None
        return taken, in_time and (taken.row.context or {}).get(PAUSE_KEY) == seen

    async def _save(
        self,
        transcript: Transcript,
        lease: Lease,
        number: int,
        turn: Turn,
        outcome: Outcome,
        failure: TurnFailed | None,
        caller: Caller,
    ) -> None:
        try:
            await caller.complete(transcript.save, lease, number, turn, outcome, failure)
        except (StoreUnavailable, TurnFailed) as error:
            raise TurnFailed(
                f"The conversation could not be saved. {error}", effects=outcome.effects
            ) from error
        self._leases.ended(lease)
