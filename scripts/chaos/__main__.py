"""Run the fault campaign on loopback, with simulated customers, sandboxes and a scripted model."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from scripts.chaos.campaign import run_campaign
from scripts.chaos.memory import report_memory
from scripts.chaos.report import report
from scripts.chaos.world import forget_settings
from tests.databases import running_postgres


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.chaos", description=__doc__)
    parser.add_argument("--turns", type=int, help="10,000; with --memory, 20,000 and a tenth on legacy")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=30, help="stop then, and judge what was played")
    parser.add_argument("--no-journal", action="store_true", help="show the checker failing without it")
    parser.add_argument("--memory", action="store_true", help="measure memory growth instead, with no faults")
    options = parser.parse_args()
    if options.turns is not None and options.turns < 100:
        parser.error("--turns starts at 100.")
    forget_settings()
    print("Simulated customers, sandboxes and a scripted model, on loopback. No money moves.", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that Postgres and the workers are stopped
    started = time.monotonic()
    with running_postgres() as postgres:
        if options.memory:
            turns = options.turns or 20_000
            report_memory(postgres, "legacy", turns // 10)
            report_memory(postgres, "graph", turns)
            return 0
        turns, logs = options.turns or 10_000, Path(tempfile.mkdtemp(prefix="chaos-logs-"))
        run = run_campaign(
            postgres,
            logs,
            turns=turns,
            seed=options.seed,
            journal=not options.no_journal,
            minutes=options.minutes,
        )
        passed = report(*run, turns)
    print(f"{'Passed' if passed else 'Failed'} in {time.monotonic() - started:.0f} s, seed {options.seed}.")
    if passed:
        shutil.rmtree(logs)
    else:
        print(f"The workers' logs are in {logs}.")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
