"""One conversion from start to end: import, plan, capture, write, verify."""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from turnout._convert import crews, flows, obstacles, route
from turnout._convert.capture import TRAINING, capture
from turnout._convert.drift import drifts
from turnout._convert.given import is_inline, read_inputs
from turnout._convert.moving import bridge, modules, secrets
from turnout._convert.moving.names import snake_case
from turnout._convert.package import REMEMBERED, Package
from turnout._convert.plan import Plan
from turnout._convert.refusals import Failed, Refused
from turnout._convert.report import Job, Report
from turnout._convert.stage.isolation import lifted
from turnout._convert.stage.stage import Stage
from turnout._convert.target import load
from turnout._convert.verification import Verified, Verifier
from turnout._core.errors import ConfigError

_TESTED = ("1.14.4", "1.15.44")
_MAY_DELEGATE = re.compile(r"(?m)^[^#\n]*(allow_delegation(?!\s*=\s*False)|hierarchical)")
_INTENDED = [
    "After a model's error, CrewAI starts the task again and repeats its tools. The graph does not.",
    "CrewAI expands {braces} in a customer's text. The graph leaves them as they are.",
    "CrewAI shortens a very long conversation or tool result. The graph sends it whole.",
]
_UNPLAYED = "{place}: {name} is not as in the original, and no run can vouch for it. Make the change in both."
_PLAYED = "{place}: {name} is not as in the original. Not verified where runs cannot see: a tool's settings."

Progress = Callable[[str], None]


def convert(job: Job, scratch: Path, progress: Progress = lambda step: None) -> Report:
    try:
        report = _convert(job, scratch, progress)
    except Refused as refused:
        report = Report("refused", problems=list(map(str, refused.refusals)))
    except (Failed, ConfigError) as failed:
        report = Report("failed", problems=[str(failed)])
    report.crewai = version("crewai")
    report.problems, report.notes = relative(report.problems), relative(report.notes)
    return report


def relative(lines: list[str]) -> list[str]:
    return [line.replace(f"{Path.cwd().resolve()}{os.sep}", "") for line in lines]


def planned(stage: Stage, job: Job, out: Path, without: Collection[str]) -> Plan:
    """Only on a stage that is set up."""
    from crewai import Flow

    with stage.importing():
        target = load(job.spec or "", read_inputs(job.inputs))
    if isinstance(target.value, type) and issubclass(target.value, Flow) and not target.method:
        plan = flows.plan(target, out, without)
    else:
        with stage.forgetting():
            plan = crews.plan(target, out, without)
    obstacles.require_none(plan.parts, stage.places, without)
    return replace(plan, answers=list(dict.fromkeys([*job.answers, *plan.answers])))


def _convert(job: Job, scratch: Path, progress: Progress) -> Report:
    assert job.spec and job.out  # noqa: PT018
    spec, package = job.spec, Package(Path(job.out))
    if job.check and not (package.folder / "__init__.py").exists():
        raise Failed(f"{job.out} holds no package to check. Convert first, without --check.")
    package.require_room()
    if job.check:
        job = _with_remembered(job, package.record())
    without = sorted({*job.without})
    stage = Stage(scratch, without)
    with stage.set_up():
        progress(f"importing {job.spec} and building it")
        plan = planned(stage, job, package.folder, without)
        if not job.check:
            package.require_no_other(spec)
        verifier, code = Verifier(stage, plan), "\n".join(plan.files.values())
        has_crews, files = "from .runtime import" in code, dict(plan.files)
        if has_crews and not job.check:
            progress(f"playing {job.spec}")
            verifier.rehearse()
            obstacles.require_none(stage.parts, stage.places, without)
            delegates = stage.delegates or bool(_MAY_DELEGATE.search(code))
            files["wording.py"] = capture(stage, [*stage.parts, *plan.parts], delegates=delegates)
        with lifted():
            written = [] if job.check else package.write(spec, files, _to_remember(job))
        progress("verifying the graph")
        importlib.invalidate_caches()
        try:
            with stage.importing():
                graph = load(f"{package.name}:graph").value
        except Failed as failed:
            return Report("failed", problems=[str(failed)], written=written)
        with stage.watching(package.name) if has_crews else nullcontext():
            verified = verifier.compare(graph)
    report = _report(verified, verifier)
    with lifted():
        drifted = list(drifts(package, plan.files)) if job.check and report.verdict == "identical" else []
    unplayed = [_UNPLAYED.format_map(vars(each)) for each in drifted if not each.is_played]
    if report.verdict == "identical" and (gaps := crews.unseen_tools(plan.parts, stage.parts) + unplayed):
        report.verdict, report.problems = "unverified", gaps
    report.written, report.intended = written, _INTENDED if has_crews else []
    report.notes = [*plan.notes, *_notes(stage, package, without)]
    report.notes += [_PLAYED.format_map(vars(each)) for each in drifted if each.is_played]
    if report.verdict == "identical":
        report.notes += [*verifier.unfinished(), *plan.unchecked()]
        report.route = route.route_text(
            package.name, job.state or snake_case(package.folder.name).upper(), plan.route
        )
    return report


def _with_remembered(job: Job, record: dict[str, Any]) -> Job:
    both: dict[str, Any] = {name: [*dict.fromkeys(record[name] + vars(job)[name])] for name in REMEMBERED}
    return replace(job, **both)


def _to_remember(job: Job) -> dict[str, list[str]]:
    """The options that `--check` needs again. A file is kept by its name, and a secret not at all."""
    inputs = [each for each in job.inputs if not (is_inline(each) and secrets.is_in(read_inputs([each]), ""))]
    return {"without": sorted({*job.without}), "inputs": inputs, "answers": job.answers}


def _report(verified: Verified, verifier: Verifier) -> Report:
    report = Report("identical", runs=verified.runs, finished=verified.finished, requests=verified.requests)
    report.scenarios = verified.scenarios
    if not verifier.original_ends:
        report.verdict = "unverified"
        ending = verifier.ordinary.ending if verifier.ordinary.error else "returns without asking a model"
        report.problems = [f"No run reached its end. The original {ending}."]
        report.problems.append("Give --inputs that it can work with, or compare the graph in shadow.")
    elif verified.difference:
        report.verdict, report.problems = "different", verified.difference
    return report


def _notes(stage: Stage, package: Package, without: Collection[str]) -> Iterator[str]:
    for feature in without:
        if feature in (*stage.left_out, "hooks"):
            yield f"Gap: the graph has no {feature}, and was compared with a crew that has none either."
        else:
            yield f"--without {feature} left out nothing that was played."
    for file, line in sorted(stage.listeners):
        yield f"{file}:{line}: Gap: the graph sends this listener no events. Use a LangChain callback."
    if modules.needs_crewai(package.name) and not (package.folder / f"{bridge.MODULE}.py").exists():
        yield f"{package.name} imports a module that imports crewai. `turnout audit` shows where."
    if TRAINING.exists() and (package.folder / "wording.py").exists():
        yield f"The advice in {TRAINING} is written into wording.py. After more training, convert again."
    if Path(".env").exists():
        yield "Importing crewai loads .env, and importing the graph does not. Load it in your app."
    if version("crewai") not in _TESTED:
        yield f"Tested versions are {' and '.join(_TESTED)}. For yours, only these runs vouch."
