"""Plays seeded, simulated canaries through the real guard and a SQLite store.

Only the turns are made up: no engine runs, and each conversation's luck is drawn at random.
"""

import argparse
import logging
import random
import statistics
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta

from turnout import ConversationKey, Guard, RollbackEvent, TurnEvent
from turnout._flags.decision import Opinion, decide
from turnout._guard.canary import METRICS
from turnout._guard.watch import Watch
from turnout._store.store import Store
from turnout._store.worker import Worker

FLAG = "MIGRATE_AUTH_TO_LANGGRAPH"
GUARD = Guard()
RATES = {"failed": GUARD.max_failure_rate, "handoff": 0.05, "slow": 0.05}
CHECK_EVERY = 20
GAP = timedelta(seconds=60)


def canary(
    store: Store, seed: str, share: str, worse: dict[str, float], limit: int
) -> tuple[str, int] | None:
    """The metric that rolled it back, and after how many conversations; None if it lasted to `limit`."""
    dice, now = random.Random(seed), datetime(2026, 1, 1, tzinfo=UTC)
    rollbacks: list[RollbackEvent] = []
    watch = Watch(GUARD, Worker(store, seed), {"AUTH": (FLAG,)}, rollbacks.append, lambda: now)  # type: ignore[arg-type]
    watch._repeater.stop()  # checked here instead, so that a seed always gives the same result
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500, help="equal canaries at each share")
    parser.add_argument("--conversations", type=int, default=1000, help="in each of them")
    parser.add_argument("--bad-runs", type=int, default=21, help="worse canaries for each figure")
    options = parser.parse_args()
    logging.getLogger("turnout").setLevel(logging.CRITICAL)
    print(f"Simulated canaries, checked every {CHECK_EVERY} conversations.")
    worst = 0.0
    for share in ("10%", "50%"):
        with tempfile.TemporaryDirectory() as folder:
            store = Store(f"sqlite:///{folder}/store.db")
            ends = [
                canary(store, f"{share}-{n}", share, {}, options.conversations) for n in range(options.runs)
            ]
            alarms = Counter(end[0] for end in ends if end)
            worst = max(worst, max(alarms.values(), default=0) / options.runs)
            told = ", ".join(f"{name} {alarms[name] / options.runs:.1%}" for name in (*METRICS, "tripwire"))
            print(
                f"{share}: false alarms in {options.runs} runs of {options.conversations}: {told}", flush=True
            )
            for metric in ("handoff", "failed"):
                medians = []
                for times in (2, 3, 5):
                    seeds = (f"{share}-{metric}-{times}-{n}" for n in range(options.bad_runs))
                    caught = [canary(store, seed, share, {metric: times}, 30_000) for seed in seeds]
                    median = statistics.median(end[1] if end else float("inf") for end in caught)
                    medians.append(f"{times}x after {median:,.0f}")
                print(
                    f"{share}: {metric}, median conversations to a rollback: {', '.join(medians)}", flush=True
                )
            store.close()
    if worst > 0.01:
        sys.exit(f"A metric's false alarms were {worst:.1%}, above 1%.")


if __name__ == "__main__":
    main()
