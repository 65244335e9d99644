"""Plays seeded, simulated canaries through the real guard and a SQLite store.

Only the turns are made up: no engine runs, and each conversation's luck is drawn at random.
"""

import argparse
import logging
import math
import random
import statistics
import sys
import tempfile
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

from scripts.chaos.world import forget_settings
from turnout import ConversationKey, Guard, TurnEvent
from turnout._flags.decision import Opinion, decide
from turnout._guard.canary import METRICS
from turnout._guard.monitor import Monitor
from turnout._store.store import Store
from turnout._store.worker import Worker

FLAG = "MIGRATE_AUTH_TO_LANGGRAPH"
GUARD = Guard()
RATES = {"failed": GUARD.max_failure_rate, "handoff": 0.05, "slow": 0.05}
CHECK_EVERY = 20
GAP = timedelta(seconds=60)
LONGEST = 30_000
FALSE_ALARMS = 0.01


def canary(
    store: Store, seed: str, share: str, worse: dict[str, float], limit: int
) -> tuple[str, int] | None:
    """The metric that rolled it back, and after how many conversations; None if it lasted to `limit`."""
    dice, now = random.Random(seed), datetime(2026, 1, 1, tzinfo=UTC)
    rollbacks: list[Any] = []
    watch = Monitor(GUARD, Worker(store, seed), {"AUTH": (FLAG,)}, rollbacks.append, lambda: now)
    for repeater in watch._repeaters:
        repeater.stop()  # checked here instead, so that a seed always gives the same result
    for number in range(1, limit + 1):
        now += GAP
        key = ConversationKey("acme", seed, str(number))
        decision = decide([Opinion(FLAG, "store", share)], key, "AUTH")
        on_graph = decision.mode == "graph"
        bad = {
            name: dice.random() < rate * (worse.get(name, 1) if on_graph else 1)
            for name, rate in RATES.items()
        }
        fell_back = on_graph and bad["failed"]
        watch(
            TurnEvent(
                key=key,
                state="AUTH",
                decision=decision,
                engine="graph" if on_graph and not fell_back else "legacy",
                reason="fallback" if fell_back else decision.reason,
                next_state="AUTH",
                handoff=bad["handoff"],
                failed=False,
                refused=False,
                error=None,
                seconds=GUARD.slow_seconds * (2 if bad["slow"] else 0.1),
                at=now,
            )
        )
        if number % CHECK_EVERY == 0:
            watch.flush()
            if rollbacks:
                return rollbacks[0].evidence.get("metric", "tripwire"), number
    return None


def false_alarms(store: Store, share: str, runs: int, conversations: int) -> list[str]:
    """Print how often each metric rolls an equal graph back, and return what is wrong."""
    ends = (canary(store, f"{share}-{n}", share, {}, conversations) for n in range(runs))
    alarms = Counter(end[0] for end in ends if end)
    rates = {name: alarms[name] / runs for name in (*METRICS, *alarms)}
    told = ", ".join(f"{name} {rate:.1%}" for name, rate in rates.items())
    print(f"{share}: false alarms in {runs} runs of {conversations}: {told}", flush=True)
    return [
        f"At {share}, false alarms on {name} were {rate:.1%}, above {FALSE_ALARMS:.0%}."
        for name, rate in rates.items()
        if rate > FALSE_ALARMS
    ]


def catches(store: Store, share: str, metric: str, runs: int) -> list[str]:
    """Print how soon a worse graph is rolled back for what is worse in it, and return what is wrong."""
    medians, missed = {}, 0
    for times in (2, 3, 5):
        seeds = (f"{share}-{metric}-{times}-{n}" for n in range(runs))
        ends = (canary(store, seed, share, {metric: times}, LONGEST) for seed in seeds)
        # A rollback on another metric is a false alarm, which caught nothing.
        waits = [end[1] if end and end[0] == metric else math.inf for end in ends]
        medians[times], missed = statistics.median(waits), missed + waits.count(math.inf)
    told = ", ".join(f"{times}x after {median:,.0f}" for times, median in medians.items())
    print(f"{share}: {metric}, median conversations to a rollback: {told}; {missed} runs missed", flush=True)
    return [
        f"At {share}, half or more of the graphs {times} times worse on {metric} were missed."
        for times, median in medians.items()
        if median == math.inf
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500, help="equal canaries at each share")
    parser.add_argument("--conversations", type=int, default=1000, help="in each of them")
    parser.add_argument("--bad-runs", type=int, default=21, help="worse canaries for each figure")
    options = parser.parse_args()
    if min(vars(options).values()) < 1:
        parser.error("Every number starts at 1.")
    logging.getLogger("turnout").setLevel(logging.CRITICAL)
    forget_settings()  # or each simulated rollback would page the real webhook
    print(f"Simulated canaries, checked every {CHECK_EVERY} conversations.")
    wrong = []
    for share in ("10%", "50%"):
        with tempfile.TemporaryDirectory() as folder, closing(Store(f"sqlite:///{folder}/store.db")) as store:
            wrong += false_alarms(store, share, options.runs, options.conversations)
            for metric in METRICS:
                wrong += catches(store, share, metric, options.bad_runs)
    sys.exit("\n".join(wrong) or 0)


if __name__ == "__main__":
    main()
