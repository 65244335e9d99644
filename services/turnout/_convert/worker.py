"""The process in which the user's code is imported. Its one argument is the folder that holds the job."""

import gc
import importlib
import json
import os
import sys
import traceback
from dataclasses import asdict
from pathlib import Path

from turnout._convert.conversion import convert
from turnout._convert.finding import survey
from turnout._convert.process import JOB, RESULT, STEP
from turnout._convert.report import Job
from turnout._convert.stage.isolation import Overlay, isolated


def main(scratch: Path) -> None:
    def progress(step: str) -> None:
        (scratch / STEP).write_text(step, "utf-8")

    job = Job(**json.loads((scratch / JOB).read_bytes()))
    importlib.import_module("crewai")
    gc.freeze()  # collecting among CrewAI's classes again and again is slow
    sys.path[:0] = [str(Path.cwd()), str(Path.cwd() / "src")]
    # The user's threads and exit hooks outlive the stage, so the process ends in here, even on an error.
    with isolated(Overlay(scratch), scratch):
        try:
            if job.out:
                result = asdict(convert(job, scratch, progress))
            else:
                result = {"found": list(map(asdict, survey(job, scratch, progress)))}
            (scratch / RESULT).write_text(json.dumps(result), "utf-8")
        except BaseException:  # noqa: BLE001 - the command shows it
            traceback.print_exc()
            os._exit(1)
        os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
