"""Both error rates of the judge that is configured here: the local one, unless TURNOUT_JUDGE_URL is set."""

import argparse
import sys
import time

from scripts.judge_check.pairs import HALVES, Pair, pairs_of
from turnout._release.config import JudgeSettings
from turnout._release.judging import NO_JUDGE, open_judge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, help="only this half")
    half = parser.parse_args().half
    judge = open_judge(JudgeSettings()) or sys.exit(NO_JUDGE)
    for name in [half] if half else HALVES:
        pairs, started = list(pairs_of(name)), time.process_time()
        wrong = [
            pair for pair in pairs if judge.same_meaning(pair.legacy, pair.graph) != (pair.kind == "same")
        ]
        print(f"{name} half, {judge.name}, {time.process_time() - started:.0f} s of CPU")
        print(f"  {'':10}{'same, but failed':>20}{'different, but passed':>24}")
        for group in [*sorted({pair.group for pair in pairs}), "all"]:
            failed, passed = (
                f"{_count(wrong, group, same=same)} of {_count(pairs, group, same=same)}"
                for same in (True, False)
            )
            print(f"  {group:10}{failed:>20}{passed:>24}")
        for pair in wrong:
            print(f"  wrong: {pair.scenario} ({pair.kind})")


def _count(pairs: list[Pair], group: str, *, same: bool) -> int:
    return sum(group in (pair.group, "all") and (pair.kind == "same") == same for pair in pairs)


if __name__ == "__main__":
    main()
