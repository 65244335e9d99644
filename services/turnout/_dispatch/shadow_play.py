"""One dry play of a turn that legacy has answered, and how it differs from that answer."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace

from turnout._core.outcome import Outcome
from turnout._dispatch.host_loop import LoopUnavailable
from turnout._dispatch.route import Route
from turnout._intercept.interceptor import MODEL, Interceptor
from turnout._intercept.questions import excerpts, first_parting
from turnout._intercept.settings import Intercept
from turnout._journal.dry import ShadowRun
from turnout._journal.journal import Journal
from turnout._journal.states import State
from turnout._parity.compare import Comparison, compare_in_full
from turnout._parity.difference import MISSING, Difference, Rewording
from turnout._privacy.masking import mask
from turnout._runtime import log
from turnout._runtime.callers import BLOCKING, Caller, finish

DryEngine = Callable[[Caller], Awaitable[Outcome]]


class ShadowPlay:
    """Plays `engine` at once. `outcome` is None if it failed, and `failure` then says how."""

    run: ShadowRun
    interceptor: Interceptor | None = None

    def __init__(
        self,
        engine: DryEngine,
        caller: Caller,
        legacy: Journal,
        intercept: Intercept | None,
        *,
        replays_models: bool,
    ) -> None:
        self._legacy = legacy
        self.outcome: Outcome | None = None
        self.failure: BaseException | None = None
        for each in (caller, BLOCKING):
            self.run = ShadowRun(legacy)
            if intercept is not None:
                self.interceptor = Interceptor(self.run, intercept, records=False)
                self.interceptor.replays_models = replays_models
            try:
                self.outcome = finish(self._play(engine, each))
            except LoopUnavailable:
                continue
            except BaseException as error:  # noqa: BLE001 - whatever ends a shadow run is a difference
                self.failure = error
            return

    async def _play(self, engine: DryEngine, caller: Caller) -> Outcome:
        try:
            with self.run:
                return await engine(caller)
        finally:
            self.run.abandon()

    def against(self, legacy: Outcome, route: Route) -> Comparison:
        """Unmasked, with the ignored differences."""
        run = self.run
        if self.interceptor and (blocked := self.interceptor.blocked):
            wrote_there = blocked.place in self._writes_left_out()
            theirs = (
                f"A write to {blocked.place}, which cannot stand for this one" if wrote_there else MISSING
            )
            return Comparison((Difference("unmarked", theirs, str(run.refusal)),))
        found: list[Difference] = []
        reworded: tuple[Rewording, ...] = ()
        if self.outcome or run.unrecorded:
            effects = run.effects_with(self.outcome.effects if self.outcome else ())
            # A run that ended at an unrecorded effect has no answer, so only its effects can differ.
            answer = legacy if run.unrecorded or self.outcome is None else self.outcome
            differences, reworded = compare_in_full(
                legacy, replace(answer, effects=effects), rules=route.compare, ignore=route.ignore
            )
            found += differences
        if (ended_by := run.refusal or self.failure) is None:
            found += (
                Difference("unmarked", f"A write to {place}", MISSING) for place in self._writes_left_out()
            )
        elif all(difference.ignored for difference in found):
            found.append(Difference("error", None, log.describe(ended_by, self._legacy.turn)))
        return Comparison(tuple(found), reworded)

    def declined_cleanly(self) -> bool:
        """Whether a live turn would have got as far as legacy, having done nothing that legacy does not."""
        return self.run.refusal is None and not self.run.called_with_other_arguments

    def request_difference(self, beside: object) -> Difference | None:
        """Where the first model request that was not replayed parts from legacy's next one, masked."""
        asked = self.interceptor and self.interceptor.first_new_question
        hop = self.run.journal.earlier_hops
        theirs = (
            entry.result.question
            for entry in self._legacy.queries.values()
            if entry.unmarked and entry.name == MODEL and entry.id not in self.run.claims.replayed
            if not (hop and entry in hop.entries_at_its_end)
        )
        if not asked or not (others := [each for each in theirs if each.digest != asked.digest]):
            return None
        # Legacy may also have counted tokens, or made embeddings.
        earlier = min(others, key=lambda each: each.content["path"] != asked.content["path"])
        path, *sides = first_parting(earlier, asked)
        legacy, graph = excerpts(*mask([beside, sides])[1])
        return Difference(f"model.{path}", legacy, graph, ignored=True)

    def _writes_left_out(self) -> Iterator[str]:
        left_out = self.run.claims.unclaimed_writes()
        return iter(dict.fromkeys(entry.name for entry in left_out if entry.state is not State.NOT_PERFORMED))
