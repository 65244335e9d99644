"""Convert every crew and flow in a folder of projects, and count the verdicts.

    python scripts/convert_survey.py FOLDER [--only PROJECT ...]

Run it with the Python that has the projects' packages. Each project is converted in a temporary copy, with no
settings but those of its `.env.example` or `.env_example`. A crew that imports only from its own folder
is converted there. Exits 1 if a graph differs from its original.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

ROOT_MARKS = ("pyproject.toml", "requirements.txt", "setup.py", "main.py")
INHERITED = ("PATH", "PYTHONPATH", "LANG", "TMPDIR", "SYSTEMROOT")
ELSEWHERE = re.compile(r"`cd (.+)`, and convert (\S+)\.$")
VERDICTS = {
    "identical": "converted and identical",
    "different": "different",
    "unverified": "converted, but not verified offline",
    "refused": "refused",
    "failed": "does not import or build offline",
}


@dataclass(frozen=True)
class Result:
    spec: str
    kind: str
    verdict: str
    runs: int
    reasons: list[str]


def projects(folder: Path) -> Iterator[Path]:
    """The outermost folders that look like the root of a project."""
    if any((folder / mark).exists() for mark in ROOT_MARKS) or any(folder.glob("*.py")):
        yield folder
        return
    for child in sorted(folder.iterdir()):
        if child.is_dir() and not child.name.startswith("."):
            yield from projects(child)


def survey(project: Path, timeout: int) -> Iterator[Result]:
    with tempfile.TemporaryDirectory(prefix="turnout-survey-") as scratch:
        copy = Path(shutil.copytree(project, Path(scratch, "project"), ignore=shutil.ignore_patterns(".*")))
        file = min(project.glob(".env?example"), default=project / ".env.example")
        examples = dotenv_values(file, interpolate=False)
        environment = {name: value or "placeholder" for name, value in examples.items()}
        environment |= {name: os.environ[name] for name in INHERITED if name in os.environ}

        def convert(*arguments: str, folder: Path = copy) -> dict[str, Any]:
            command = [sys.executable, "-P", "-m", "turnout", "convert", "--json", f"--timeout={timeout}"]
            done = subprocess.run(
                [*command, *arguments], cwd=folder, env=environment | {"HOME": scratch}, capture_output=True
            )
            crashed = {"verdict": "failed", "problems": done.stderr.decode().splitlines()[-1:]}
            return dict(json.loads(done.stdout)) if done.stdout else crashed

        listing = convert()
        if "found" not in listing:
            yield Result("", "project", "failed", 0, listing["problems"])
        for number, found in enumerate(listing.get("found", ())):
            out = f"--out=converted_{number}"
            report = found if found["problems"] else convert(found["spec"], out)
            if advice := ELSEWHERE.search("".join(report["problems"][:1])):
                report = convert(advice[2], out, folder=copy / advice[1])
            yield Result(
                found["spec"], found["kind"], report["verdict"], report.get("runs", 0), report["problems"]
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="PROJECT", help="the names of some projects' folders")
    parser.add_argument("--timeout", type=int, default=600, help="seconds for each conversion")
    options = parser.parse_args()
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder.")
    chosen = [each for each in projects(options.folder) if not options.only or each.name in options.only]
    if not chosen:
        parser.error(f"{options.folder} holds no such project.")
    counts = Counter[tuple[str, bool]]()
    for project in chosen:
        for result in survey(project, options.timeout):
            counts[result.verdict, result.kind == "Flow"] += 1
            runs = f" in {result.runs} runs" if result.verdict == "identical" else ""
            print(f"{project.relative_to(options.folder)} {result.spec}: {VERDICTS[result.verdict]}{runs}")
            print("".join(f"    {reason}\n" for reason in result.reasons), end="", flush=True)
    print("\nCrews  Flows")
    for verdict, words in VERDICTS.items():
        print(f"{counts[verdict, False]:5}  {counts[verdict, True]:5}  {words}")
    return int(any(verdict == "different" for verdict, _ in counts))


if __name__ == "__main__":
    sys.exit(main())
