"""Plays one conversation on legacy, on the graphs, and changing engine at every turn."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle

from turnout._app.dispatcher import Dispatcher
from turnout._core.outcome import Engine, Outcome
from turnout._core.turn import ConversationKey, Turn, exchange
from turnout._journal.dry import Answer, ScriptedError
from turnout._parity.compare import Comparison, compare, compare_in_full
from turnout._release.crashes import describe_crash
from turnout._release.golden.as_typed import with_numbers, with_texts
from turnout._release.golden.cases import GoldenCase, Step
from turnout._release.golden.expectations import unmet_on_the_way
from turnout._release.golden.recorded.tape import Tape
from turnout._release.golden.rehearsal import Rehearsed, rehearse
from turnout._release.golden.report import CaseResult, Edge, FailedCheck, Failure

Scorer = Callable[[Step, Outcome, Comparison], list[FailedCheck]]

_PLAYS: dict[str, tuple[Engine, ...]] = {
    "legacy": ("legacy",),
    "graph": ("graph",),
    "legacy first": ("legacy", "graph"),
    "graph first": ("graph", "legacy"),
}


@dataclass
class _Played:
    """One turn of one play. It has an outcome, findings, or both."""

    play: str
    number: int
    state: str
    engine: Engine
    rehearsed: Rehearsed | None = None
    outcome: Outcome | None = None
    comparison: Comparison = field(default=Comparison(()))
    findings: list[FailedCheck] = field(default_factory=list)


class CasePlayer:
    """All plays of one case."""

    def __init__(
        self,
        case: GoldenCase,
        dispatcher: Dispatcher,
        deps: Callable[[Turn], object] | None,
        score: Scorer,
        tape: Tape | None,
    ) -> None:
        self._case = case
        self._steps = case.script.turns
        self._dispatcher = dispatcher
        self._deps = deps
        self._score = score
        self._tape = tape
        # By the engines that have answered so far: plays that begin alike share those turns.
        self._played: dict[tuple[Engine, ...], _Played] = {}

    def run(self) -> CaseResult:
        started = time.perf_counter()
        for play in _PLAYS if self._dispatcher.has_legacy else ["graph"]:
            self._play(play)
        turns = self._played.values()
        if not any(turn.findings for turn in turns):
            self._find_unused_calls()
        return CaseResult(
            name=self._case.name,
            category=self._case.category,
            state=self._case.state,
            file=str(self._case.file),
            line=self._case.line,
            plays=tuple(dict.fromkeys(turn.play for turn in turns)),
            turns_scored=len(turns),
            seconds=round(time.perf_counter() - started, 3),
            failures=tuple(
                Failure(
                    t.play, t.number, t.state, t.engine, self._steps[t.number - 1].user, tuple(t.findings)
                )
                for t in turns
                if t.findings
            ),
            runs_failed=int(any(turn.findings for turn in turns)),
            ignored=tuple(
                sorted({d.path for turn in turns for d in turn.comparison.differences if d.ignored})
            ),
        )

    def graph_turns(self) -> Iterator[tuple[str, Iterable[Edge]]]:
        """The state of each turn that a graph played, and the edges that it took."""
        for turn in self._played.values():
            if turn.engine == "graph" and turn.rehearsed is not None:
                yield from turn.rehearsed.edges.items()

    def _play(self, play: str) -> None:
        engines: tuple[Engine, ...] = ()
        earlier: list[Outcome] = []
        for _, wanted in zip(self._steps, cycle(_PLAYS[play])):
            state = (earlier[-1].next_state if earlier else None) or self._case.state
            before = self._played.get(engines)
            engines += (self._engine(wanted, state, before),)
            if engines not in self._played:
                played = _Played(play, len(engines), state, engines[-1])
                self._play_turn(played, earlier, before.rehearsed if before else None)
                self._played[engines] = played
            played = self._played[engines]
            # What follows a wrong turn would only repeat its failure in other words.
            if played.findings or played.outcome is None:
                return
            earlier.append(played.outcome)

    def _engine(self, wanted: Engine, state: str, before: _Played | None) -> Engine:
        """Legacy where no graph could have the turn. An answer stays with the engine that paused."""
        if before and (
            self._steps[before.number - 1].expect.pauses or (before.rehearsed and before.rehearsed.pause)
        ):
            return before.engine
        number = before.number + 1 if before else 1
        expect, reference = self._steps[number - 1].expect, self._legacy_turn(number)
        states = {state, *(reference.rehearsed.states[1:] if reference and reference.rehearsed else ())}
        unrouted = self._dispatcher.has_legacy and states.isdisjoint(self._dispatcher.routes)
        return "legacy" if unrouted and not (expect.declines or expect.pauses) else wanted

    def _play_turn(self, played: _Played, earlier: list[Outcome], before: Rehearsed | None) -> None:
        step = self._steps[played.number - 1]
        reference = self._legacy_turn(played.number)
        try:
            played.rehearsed = rehearse(
                self._dispatcher,
                self._turn(played.state, earlier),
                played.engine,
                answers=[
                    Answer(call.name, with_numbers(call.returns), call.raises, with_texts(call.returns))
                    for call in step.calls
                ],
                after=reference.rehearsed if reference else None,
                prepare=partial(self._tape.prepare, played.number) if self._tape else None,
                resumed=before.pause if before else None,
            )
            if self._tape and (unrecorded := self._tape.after(played.number, played.rehearsed.run)):
                played.findings = unrecorded
                return
            if played.rehearsed.error is not None:
                raise played.rehearsed.error
            outcome = played.outcome = played.rehearsed.outcome
            assert outcome is not None
            if reference and reference.outcome:
                played.comparison = self._compare(played, reference.outcome, outcome, earlier)
            way = tuple(unmet_on_the_way(step.expect, played.rehearsed, on_graphs=played.engine == "graph"))
            played.findings = (
                [FailedCheck("expectations", way)] if way else self._score(step, outcome, played.comparison)
            )
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a crash in the app fails one case, not the run
            reason = "\n".join([describe_crash(error), *self._hints(error, played.rehearsed)])
            played.findings = [FailedCheck("error", reason=reason)]

    def _hints(self, error: BaseException, rehearsed: Rehearsed | None) -> Iterator[str]:
        if isinstance(error, ScriptedError):
            yield "That is the case's own `raises`. If the app catches it by class, name the class in full."
        elif "NoneType" in str(error):
            for name in rehearsed.unanswered if rehearsed else ():
                yield f"{name} answered None. Give the turn `calls: [{{name: {name}, returns: ...}}]`."
            if self._deps is None and isinstance(error, AttributeError):
                yield 'If that is turn.deps, name its maker in turnout.toml: deps = "module:function"'

    def _legacy_turn(self, number: int) -> _Played | None:
        legacy: Engine = "legacy"
        return self._played.get((legacy,) * number)

    def _turn(self, state: str, earlier: list[Outcome]) -> Turn:
        script, step = self._case.script, self._steps[len(earlier)]
        history = [message.model_dump() for message in script.history]
        for asked, answered in zip(self._steps, earlier, strict=False):
            history += exchange(asked.user, answered.message)
        turn = Turn(
            key=ConversationKey.parse(script.key),
            state=state,
            user_input=step.user,
            context=deepcopy(earlier[-1].context if earlier else script.context),
            history=history,
            message_id=f"golden-{len(earlier) + 1}",
            attachments=deepcopy(step.attachments),
            metadata=deepcopy(step.metadata),
        )
        if self._deps is None:
            return turn
        return replace(
            turn, deps=self._deps(replace(turn, metadata={**turn.metadata, "deps": deepcopy(script.deps)}))
        )

    def _compare(
        self, played: _Played, legacy: Outcome, outcome: Outcome, earlier: list[Outcome]
    ) -> Comparison:
        route = self._dispatcher.routes.get(played.rehearsed.states[-1] if played.rehearsed else played.state)
        # An unrouted state has no rules, and may quote wording that an earlier graph was free to choose.
        found, reworded = compare_in_full(
            legacy, outcome, rules=route.compare if route else "facts", ignore=route.ignore if route else ()
        )
        before = self._legacy_turn(played.number - 1)
        # A context difference that an earlier route excused stays excused while it is only carried along.
        carried = compare(before.outcome, earlier[-1]) if before and before.outcome else ()
        excused = (
            replace(d, ignored=True) if d.path.startswith("context") and d in carried else d for d in found
        )
        return Comparison(tuple(excused), reworded)

    def _find_unused_calls(self) -> None:
        """An answer may serve one engine only, but one that serves none is a mistake in the case."""
        for number in range(1, len(self._steps) + 1):
            turns = [turn for turn in self._played.values() if turn.number == number]
            unused = Counter(call.name for call in self._steps[number - 1].calls)
            for turn in turns:
                unused &= Counter(turn.rehearsed.unused if turn.rehearsed else ())
            turns[0].findings += [
                FailedCheck(
                    "calls", reason=f'no engine took the answer for "{name}". Correct its name, or remove it.'
                )
                for name in unused
            ]
