"""How often `turnout promote` lets a correct graph, and a wrong one, out of shadow.

The engines and the judge are simulated, and the sample is kept in memory. The comparison of each turn, what
is kept of it and the decision are the product's own.
"""

import argparse
import random
import statistics
import sys
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from turnout import ConversationKey, EffectCall, Outcome, Route, ShadowEvent
from turnout._parity.compare import compare_in_full
from turnout._release.checks import Result, overall
from turnout._release.config import Thresholds
from turnout._release.judging import Judge
from turnout._release.noise.checks import shadow_checks
from turnout._release.noise.verdicts import Verdicts
from turnout._release.noise.window import Window
from turnout._store.samples import SIZE, Pair, SampledRun, runs_of

ROUTE = Route("RETURNS", None, compare="meaning", baseline=0.1)
GRANTED = 0.7
SLIPS_IN_ANSWER = 0.01
SLIPS_IN_PRIORITY = 0.05
LEGACY_WORDS = {
    True: ["Yes, you can return it.", "That return is accepted.", "Please send it back to us."],
    False: ["No, you cannot return it.", "That return is declined.", "Please do not send it back."],
}
GRAPH_WORDS = {
    True: ["Your return is approved.", "We will take it back.", "Go ahead and return it."],
    False: ["Your return is refused.", "We will not take it back.", "This one has to stay with you."],
}
CLOSINGS = ["", " Thanks!", " Anything else?", " Have a good day.", " Thank you for asking.", " Bye."]
GRANTS = tuple(LEGACY_WORDS[True] + GRAPH_WORDS[True])


class Graph(NamedTuple):
    """It is wrong in `fault` on a `share` of turns. The share of runs that promote it must be in `target`."""

    name: str
    fault: str | None
    share: float
    target: tuple[float, float]


GRAPHS = [
    Graph("Correct", None, 0, (0.9, 1)),
    Graph("The opposite answer on 10% of turns", "answer", 0.1, (0, 0.01)),
    Graph("The other priority on 10% of turns", "priority", 0.1, (0, 0.01)),
    Graph("Another next state on 10% of turns", "next_state", 0.1, (0, 0.01)),
    Graph("The opposite answer on 3% of turns", "answer", 0.03, (0, 1)),
]


class Play(NamedTuple):
    message: str
    urgent: bool
    next_state: str

    def outcome(self, note: str) -> Outcome:
        ticket = EffectCall("open_ticket", {"urgent": self.urgent, "note": note})
        return Outcome(message=self.message, next_state=self.next_state, effects=(ticket,))


def play(dice: random.Random, words: dict[bool, list[str]], grants: bool, fault: str | None = None) -> Play:
    """Every engine words its reply by chance, and slips as often as any other."""
    grants ^= (dice.random() < SLIPS_IN_ANSWER) ^ (fault == "answer")
    urgent = (dice.random() < SLIPS_IN_PRIORITY) ^ (fault == "priority")
    message = dice.choice(words[grants]) + dice.choice(CLOSINGS)
    return Play(message, urgent, "MENU" if fault == "next_state" else "DONE")


@cache
def _compared(first: Play, second: Play) -> SampledRun:
    """The ticket's note is free text, which no two plays word alike."""
    found, reworded = compare_in_full(first.outcome("one"), second.outcome("another"), rules=ROUTE.compare)
    key, now = ConversationKey("acme", "shop", "1"), datetime.now(UTC)
    ((_, run),) = runs_of(ShadowEvent(key, ROUTE.state, now, differences=found, reworded=reworded))
    return run


def sampled(first: Play, second: Play) -> SampledRun:
    run = _compared(first, second)
    return SampledRun(run.fields, tuple(Pair(**vars(pair)) for pair in run.pairs))


class ErringJudge(Judge):
    """Knows what each reply means, and errs at random."""

    def __init__(self, dice: random.Random, fails_same: float, passes_different: float) -> None:
        self.name, self._dice = "simulated", dice
        self._error_rates = {True: fails_same, False: passes_different}

    def same_meaning(self, legacy: str, graph: str) -> bool:
        same = legacy.startswith(GRANTS) == graph.startswith(GRANTS)
        return same ^ (self._dice.random() < self._error_rates[same])


class Kept(NamedTuple):
    lot: float
    turn: int
    run: SampledRun


@dataclass
class RecordInMemory:
    turns_a_day: int
    since: float = 0.0
    graph: list[Kept] = field(default_factory=list)
    baseline: list[Kept] = field(default_factory=list)

    def window(self, enough: float) -> Window:
        first = int(max(len(self.graph) - max(self.turns_a_day, enough), 0))
        recent = self.graph[first:]
        differ = sum(bool(kept.run.fields) for kept in recent)
        graph, baseline = (
            [kept.run for kept in sorted(side, key=attrgetter("lot"))[:SIZE]]
            for side in (recent, [kept for kept in self.baseline if kept.turn >= first])
        )
        return Window(len(recent) - differ, differ, graph, baseline)


def shadow(graph: Graph, seed: int, options: argparse.Namespace) -> list[Result]:
    """What `promote` said each time, until it passed or the days ran out."""
    dice, record = random.Random(f"{graph.name}-{seed}"), RecordInMemory(options.turns_a_day)
    verdicts = Verdicts(ErringJudge(dice, options.judge_fails_same, options.judge_passes_different))
    between_asks = max(options.turns_a_day // options.asks_a_day, 1)
    said: list[Result] = []
    for turn in range(options.days * options.turns_a_day):
        grants, fault = dice.random() < GRANTED, graph.fault if dice.random() < graph.share else None
        legacy, ours = play(dice, LEGACY_WORDS, grants), play(dice, GRAPH_WORDS, grants, fault)
        record.graph.append(Kept(dice.random(), turn, sampled(legacy, ours)))
        if dice.random() < options.baseline:
            again = play(dice, LEGACY_WORDS, grants)
            record.baseline.append(Kept(dice.random(), turn, sampled(legacy, again)))
        if (turn + 1) % between_asks == 0:
            said.append(overall(shadow_checks(record, ROUTE, verdicts, Thresholds())))
            if said[-1] == "pass":
                break
    return said


def report(graph: Graph, options: argparse.Namespace) -> str | None:
    """Print one row, and return what is wrong with it."""
    runs = [shadow(graph, seed, options) for seed in range(options.runs)]
    waits = [len(said) / options.asks_a_day for said in runs if "pass" in said]
    after = f", after a median of {statistics.median(waits):g} days" if waits else ""
    failed = sum("fail" in said for said in runs)
    print(f"{graph.name}: {len(waits)} of {len(runs)} promoted{after}; {failed} ever failed", flush=True)
    (least, most), share = graph.target, len(waits) / len(runs)
    return None if least <= share <= most else f"{graph.name}: {share:.1%} is not {least:.0%} to {most:.0%}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="for each graph")
    parser.add_argument("--days", type=int, default=7, help="in shadow, at most")
    parser.add_argument("--turns-a-day", type=int, default=1000)
    parser.add_argument("--asks-a-day", type=int, default=1, help="runs of `promote`")
    parser.add_argument("--baseline", type=float, default=ROUTE.baseline)
    parser.add_argument("--judge-fails-same", type=float, default=0.10)
    parser.add_argument("--judge-passes-different", type=float, default=0.10)
    options = parser.parse_args()
    if min(options.runs, options.days, options.turns_a_day, options.asks_a_day) < 1:
        parser.error("Every count starts at 1.")
    if not all(0 <= value <= 1 for value in vars(options).values() if isinstance(value, float)):
        parser.error("Every share is between 0 and 1.")
    print(f"Simulated engines and judge: {', '.join(f'{k}={v}' for k, v in vars(options).items())}")
    sys.exit("\n".join(filter(None, (report(graph, options) for graph in GRAPHS))) or 0)


if __name__ == "__main__":
    main()
