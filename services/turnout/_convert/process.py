"""Runs a job in a process of its own, since it imports the user's code and patches libraries."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from turnout._convert.refusals import Failed
from turnout._convert.report import Job

JOB, RESULT, STEP = "job.json", "result.json", "step.txt"
_NEEDED = ("libcst", "ruff", "time_machine", "langchain_openai")
_QUIET = {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "CREWAI_TESTING": "true",  # or else its first run asks about tracing at the terminal
    "OTEL_SDK_DISABLED": "true",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "PYTHONHASHSEED": "0",  # a set in the user's code has one order, so the files have the same bytes
}
_LAST_LINES = 15


def run(job: Job, seconds: float) -> dict[str, Any]:
    """The worker's result. Raises `Failed` if it gave none."""
    if not find_spec("crewai"):
        raise Failed("crewai is not installed. Run this in the virtualenv in which your crew runs.")
    if missing := [name for name in _NEEDED if not find_spec(name)]:
        raise Failed(
            f'"{missing[0]}" is not installed. Install turnout with its "convert" extra: turnout[convert].'
        )
    with tempfile.TemporaryDirectory(prefix="turnout-convert-") as folder:
        scratch = Path(folder)
        (scratch / JOB).write_text(json.dumps(asdict(job)), "utf-8")
        (scratch / STEP).write_text("importing crewai", "utf-8")
        try:
            ended = subprocess.run(
                [sys.executable, "-P", "-m", "turnout._convert.worker", folder],
                env=os.environ | _QUIET | {"CREWAI_STORAGE_DIR": folder, "XDG_DATA_HOME": folder},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            step = (scratch / STEP).read_text("utf-8")
            raise Failed(
                f"Stopped after {seconds:g} s, while {step}. If it is only slow, raise --timeout."
            ) from None
        if not (scratch / RESULT).exists():
            step = (scratch / STEP).read_text("utf-8")
            last = ended.stderr.decode(errors="replace").splitlines()[-_LAST_LINES:]
            raise Failed(
                "\n".join([f"The process ended with status {ended.returncode}, while {step}.", *last])
            )
        return dict(json.loads((scratch / RESULT).read_bytes()))
