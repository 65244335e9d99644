"""One engine's pass over a turn: what it may perform, and what it must claim from earlier passes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from contextvars import Token
from typing import Any, NoReturn

from turnout._callers import Caller
from turnout._errors import EffectInDoubt, TurnFailed
from turnout._journal.calls import Call, EffectCall
from turnout._journal.journal import Entry, Journal, sha256
from turnout._journal.scope import Scope, current, inside

Body = Callable[[], Awaitable[Any]]

# How long a call waits for the same call, still running, before it is in doubt.
CLAIM_SECONDS = 60.0

in_progress: set[Run] = set()


class Run:
    """A context manager: marked calls made inside it go through the journal."""

    performs_effects = True

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.refusal: TurnFailed | None = None
        self._abandoned = False
        self._claimed: set[str] = set()
        self._asked: dict[str, int] = {}
        self._token: Token[Scope] | None = None

    def __enter__(self) -> None:
        outer = current.get().run
        # A dispatcher that is called from inside a shadow or golden run must not perform effects either.
        stays_dry = outer is not None and not outer.performs_effects and self.performs_effects
        self._token = current.set(Scope(outer if stays_dry else self))
        in_progress.add(self)

    def __exit__(self, *_: object) -> None:
        in_progress.discard(self)
        if self._token is not None:
            current.reset(self._token)

    def abandon(self) -> None:
        """Refuse every effect that this run has not started yet."""
        with self.journal.lock:
            self._abandoned = True

    def effects(self) -> tuple[EffectCall, ...]:
        """The effects that this run's answer stands on, without those that other effects called."""
        with self.journal.lock:
            return tuple(
                entry.as_call()
                for entry in self.journal.effects.values()
                if self._covers(entry) and self.journal.effects.keys().isdisjoint(entry.parents)
            )

    def check_claims(self, deferred: Iterable[Call]) -> None:
        """Raise unless the answer, with its deferred calls, accounts for all that the turn has done."""
        with self.journal.lock:
            if self.refusal is not None:
                raise self.refusal
            coming = {self.journal.effect_id(call) for call in deferred}
            for entry in self._unclaimed():
                if coming.isdisjoint((entry.id, *entry.parents)):
                    did = "performed" if entry.status == "performed" else "may have performed"
                    self._refuse(
                        f"An earlier attempt at this turn {did} {entry.name}, which this reply would hide."
                    )

    async def query(self, call: Call, body: Body, scope: Scope, caller: Caller) -> Any:
        if scope.idempotency_key is not None:
            # An effect that looks for its own earlier work must see the world as it is now.
            return await body()
        journal = self.journal
        digest = journal.digest(call.text)
        series = sha256(*scope.parents, call.mark.name, digest)
        with journal.lock:
            self._asked[series] = number = self._asked.get(series, 0) + 1
            entry_id = f"{series}.{number}"
            recorded = journal.queries.get(entry_id)
            if recorded is not None:
                self._claimed.add(entry_id)
        if recorded is not None:
            return recorded.replay()
        with inside(Scope(self, (*scope.parents, entry_id))):
            result = await body()
        entry = Entry(entry_id, call.mark.name, digest, scope.parents, status="performed")
        entry.record(result)
        with journal.lock:
            if not self._abandoned:
                journal.queries.setdefault(entry_id, entry)
        return result

    async def effect(self, call: Call, body: Body, scope: Scope, caller: Caller) -> Any:
        while True:
            with self.journal.lock:
                entry = self._claim(call, scope)
                running = entry.running
                if running is None and self._may_run(entry, call):
                    entry.status, entry.error, entry.running = "in_doubt", None, Future()
                    break
            if running is None and (entry.status == "performed" or entry.error is not None):
                return entry.replay()
            if running is None or not await caller.wait(running, CLAIM_SECONDS):
                raise EffectInDoubt(
                    f"An earlier call of {entry.name} may have happened. It is not run again."
                )
        try:
            with inside(Scope(self, (*scope.parents, entry.id), lambda: self.journal.idempotency_key(call))):
                return await self._perform(entry, call, body)
        finally:
            with self.journal.lock:
                running, entry.running = entry.running, None
            if running is not None:
                running.set_result(None)

    async def _perform(self, entry: Entry, call: Call, body: Body) -> Any:
        try:
            result = await body()
        except Exception as error:
            entry.error = error
            if call.mark.did_nothing(error):
                entry.status = "not_performed"
            raise
        entry.record(result)
        entry.status = "not_performed" if call.mark.did_nothing(result) else "performed"
        return result

    def _claim(self, call: Call, scope: Scope) -> Entry:
        """This call's entry, made if it is new. Raises when the call must not happen."""
        name = call.mark.name
        # An effect that has started is allowed to finish, with whatever it calls.
        if scope.idempotency_key is None:
            if self._abandoned:
                raise TurnFailed(f"{name} was refused: the turn has gone on without this engine.")
            if self.refusal is not None:
                raise self.refusal
        entry_id, digest = self.journal.effect_id(call), self.journal.digest(call.text)
        entry = self.journal.effects.get(entry_id)
        if entry is None and any(other.name == name for other in self._unclaimed()) and not self._abandoned:
            self._refuse(
                f"{name} was refused: an earlier attempt at this turn called it with other arguments.", call
            )
        if entry is not None and entry.digest != digest and entry.status != "not_performed":
            self._refuse(f"{name} was refused: its key was already used with other arguments.", call)
        if entry is None:
            entry = Entry(entry_id, name, digest, scope.parents, status="not_performed")
            self.journal.effects[entry_id] = entry
        entry.digest, entry.args = digest, call.args
        self._claimed.add(entry_id)
        return entry

    @staticmethod
    def _may_run(entry: Entry, call: Call) -> bool:
        return entry.status == "not_performed" or (entry.status == "in_doubt" and call.mark.idempotent)

    def _covers(self, entry: Entry) -> bool:
        return entry.id in self._claimed or not self._claimed.isdisjoint(entry.parents)

    def _unclaimed(self) -> list[Entry]:
        entries = self.journal.effects.values()
        return [entry for entry in entries if entry.status != "not_performed" and not self._covers(entry)]

    def _refuse(self, why: str, call: Call | None = None) -> NoReturn:
        """Fail the turn, in a way that outlasts an engine that swallows the error."""
        refused = [EffectCall(call.mark.name, call.args, "refused")] if call else []
        self.refusal = self.refusal or TurnFailed(why, effects=refused)
        raise self.refusal
