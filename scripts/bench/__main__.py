import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

from scripts.bench import busy_fleet, converted, dispatch, gateway, intercept, services, store, streaming

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(dispatch.flag_off, dispatch.graph_turn, dispatch.shadow, dispatch.import_time),
        streaming.first_token,
        *(store.rollback, busy_fleet.busy_rollback, store.evidence, store.long_conversation),
        *(converted.converted_crew, services.negotiation, services.importing, gateway.gateway),
        # Last, because the patches stay.
        *(intercept.model_replay, intercept.http_call, intercept.many_turns, intercept.download),
    )
}

parser = argparse.ArgumentParser(prog="bench", description="Measure turnout beside its baselines.")
parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
names = parser.parse_args().names or list(BENCHMARKS)
if unknown := set(names) - set(BENCHMARKS):
    parser.error(f"no such benchmark: {min(unknown)}")
print(
    f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores. Medians, interleaved."
)
missed = 0
for name in names:
    with tempfile.TemporaryDirectory() as folder:
        for row in BENCHMARKS[name](Path(folder)):
            print(row, flush=True)
            missed += not row.met
sys.exit(f"{missed} target(s) missed." if missed else 0)
