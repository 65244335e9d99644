"""Rehearse the end of the migration in a temporary copy: delete legacy, install without crewai, and use it.

Run it with `make phase5`. It needs a package index, and changes nothing in the repository.
"""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(sys.executable).parent
DEBT, GATEWAY = "services/debt_assistant", "services/agent_gateway"
PATIENCE_SECONDS = 180

# The demo plays both engines, so it goes with legacy.
FOLDERS = (f"{DEBT}/conversation/legacy", f"{DEBT}/demo")
FILES = ("tests/debt/test_demo.py",)
FUNCTIONS = (
    (f"{DEBT}/cli.py", "demo"),
    ("tests/debt/test_commands.py", "test_crewai_loads_late_and_leaves_no_trace"),
    ("tests/gateway/test_config.py", "test_without_crewai_the_template_agents_are_left"),
)
FIND_SPEC = r"^from importlib\.util import find_spec\n"
IF_NO_CREWAI = r'^    if .*find_spec\("crewai"\) is None:\n(?:        .*\n)+'
EDITS = (
    (f"{DEBT}/migration.py", r"^from \S+\.legacy\.process_turn import process_turn\n", ""),
    (f"{DEBT}/migration.py", r"^    legacy: .* = process_turn,\n", ""),
    (f"{DEBT}/migration.py", r"legacy=legacy,", "legacy=None,"),
    (f"{DEBT}/cli.py", '"debt,crewai"', '"debt"'),
    (f"{GATEWAY}/debt/__init__.py", IF_NO_CREWAI, ""),
    (f"{GATEWAY}/debt/__init__.py", FIND_SPEC, ""),
    (f"{GATEWAY}/configuration.py", IF_NO_CREWAI, ""),
    (f"{GATEWAY}/configuration.py", FIND_SPEC, ""),
    ("pyproject.toml", r"^crewai = .*\n", ""),
    ("pyproject.toml", r"^crewai-[\d-]+ = \[(?s:.*?)\]\n", ""),
    ("pyproject.toml", r"turnout\[crewai,", "turnout["),
    ("requirements.txt", r"^crewai.*\n", ""),
    ("Dockerfile", "gateway,crewai,", "gateway,"),
)
# These belong to the library, which goes on serving other people's legacy.
NOT_THE_SERVICE = (
    "services/turnout/_cli/template",
    "services/turnout/_convert",
    "tests/convert",
    "tests/intercept",
    "tests/library",
    "tests/store",
)
# Only what Python and uv need: none of the operator's flags, stores, models or accounts.
KEPT = re.compile(r"(?i)PATH|HOME|TMPDIR|LANG|LC_.*|XDG_.*|UV_.*|PIP_.*|SSL_.*|.*_PROXY|.*_CA_BUNDLE")


def confirm(holds: object, claim: str, evidence: str = "") -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}\n{evidence}")
    print(f"ok: {claim}", flush=True)


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if KEPT.fullmatch(name)}


def run(folder: Path, *command: str | Path, may_exit: int = 0) -> str:
    ended = subprocess.run(
        command, cwd=folder, env=environment(), capture_output=True, text=True, check=False
    )
    if ended.returncode not in (0, may_exit) or (ended.returncode and not ended.stdout):
        sys.exit(f"FAILED: {' '.join(map(str, command))}\n{ended.stdout}{ended.stderr}")
    return ended.stdout


def copy_tracked_files(copy: Path) -> None:
    for name in run(ROOT, "git", "ls-files", "-z").split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)


def remove_legacy(copy: Path) -> None:
    """Each step raises if its target is not there."""
    for folder in FOLDERS:
        shutil.rmtree(copy / folder)
    for file in FILES:
        (copy / file).unlink()
    for file, name in FUNCTIONS:
        remove_function(copy / file, name)
    for file, pattern, replacement in EDITS:
        edit(copy / file, pattern, replacement)


def edit(file: Path, pattern: str, replacement: str) -> None:
    text, found = re.subn(pattern, replacement, file.read_text("utf-8"), flags=re.MULTILINE)
    if not found:
        sys.exit(f"FAILED: nothing in {file} matches {pattern}. Update EDITS in scripts/phase5.py.")
    file.write_text(text, "utf-8")


def remove_function(file: Path, name: str) -> None:
    lines = file.read_text("utf-8").split("\n")
    for node in ast.parse("\n".join(lines)).body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            del lines[first - 1 : node.end_lineno]
            file.write_text("\n".join(lines), "utf-8")
            return
    sys.exit(f"FAILED: {file} has no function {name}. Update FUNCTIONS in scripts/phase5.py.")


def audit(copy: Path, tools: Path) -> tuple[dict[str, Any], str]:
    excluded = (f"--exclude={path}" for path in NOT_THE_SERVICE)
    report = json.loads(run(copy, tools / "turnout", "audit", "--json", *excluded, may_exit=1))
    return report, "\n".join(f"    {f['file']}:{f['line']}: {f['what']}" for f in report["findings"])


def install(copy: Path, venv: Path) -> Path:
    tools = venv / "bin"
    run(copy, TOOLS / "uv", "venv", "--python", sys.executable, venv)
    wanted = ("--constraint", "requirements.txt", "--editable", ".[gateway,eval]")
    run(copy, TOOLS / "uv", "pip", "install", "--python", tools / "python", *wanted)
    found = run(copy, tools / "python", "-c", "import importlib.util as u; print(u.find_spec('crewai'))")
    confirm(
        found.strip() == "None", "installed in a fresh virtualenv, where crewai cannot be imported", found
    )
    return tools


@contextmanager
def gateway(folder: Path, tools: Path) -> Iterator[tuple[httpx.Client, Callable[[str], str]]]:
    """A client of a real gateway on loopback, and a function that waits for a pattern in its output."""
    log = folder / "gateway.log"
    with log.open("w") as output:
        command = [str(tools / "agent-gateway"), "serve", "--port", "0"]
        server = subprocess.Popen(command, cwd=folder, env=environment(), stdout=output, stderr=output)

    def printed(pattern: str) -> str:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := re.search(pattern, log.read_text("utf-8"))):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"FAILED: the gateway never printed {pattern}\n{log.read_text('utf-8')}")
            time.sleep(0.1)
        return found[1]

    try:
        url = printed(r"Serving on (\S+)")
        printed("(Tracing): ")  # a worker's last line before it serves
        with httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False) as client:
            yield client, printed
    finally:
        server.terminate()
        server.wait()


def say(client: httpx.Client, agent: str, tenant: str, text: str) -> dict[str, Any]:
    body = {"agent_id": agent, "tenant_id": tenant, "payload": {"session_id": "phase5", "message": text}}
    reply: dict[str, Any] = client.post("/gateway/message", json=body).raise_for_status().json()
    about = reply["metadata"]
    if about["engine"] != "graph" or about["failed"]:
        sys.exit(f"FAILED: a graph of {agent} answers {text!r}\n{reply}")
    print(f"    {agent}: {text!r} -> engine {about['engine']}, state {about['state']}")
    return reply


def converse(folder: Path, tools: Path) -> None:
    with gateway(folder, tools) as (client, printed):
        say(client, "debt", "loja-exemplo", "123.456.789-09")
        lines = (printed(r"Verification code .*: (\d{6})"), "perdi o emprego", "em 3x", "sim", "manda o pix")
        last = [say(client, "debt", "loja-exemplo", text) for text in lines][-1]
        confirm(
            last["metadata"].get("pix_code"), "the gateway took a debtor to a sandbox PIX code", str(last)
        )
        answer = say(client, "telecom_contas", "tim", "Quanto é 10 mais 100 vezes 3?")["text"]
        confirm("310" in answer, "the gateway's template agent answered", answer)


def main() -> None:
    print("Removing legacy from a temporary copy. The model is scripted, and the debtors are samples.")
    print(f"The audits leave out the library's template, converter and tests: {', '.join(NOT_THE_SERVICE)}.")
    with tempfile.TemporaryDirectory(prefix="turnout-phase5-") as name:
        folder = Path(name)
        copy = folder / "project"
        copy_tracked_files(copy)
        before, findings = audit(copy, TOOLS)
        confirm(not before["clean"], f"before, the audit is not clean:\n{findings}")
        remove_legacy(copy)
        tools = install(copy, folder / "venv")
        after, findings = audit(copy, tools)
        confirm(after["clean"], f"the audit is clean, in {after['files']} files and the app", findings)
        with ThreadPoolExecutor(1) as background:
            golden = background.submit(run, copy, tools / "turnout", "golden", "--json", may_exit=1)
            converse(folder, tools)
            suite = json.loads(golden.result())
        red = "\n".join(case["name"] for case in suite["cases"] if not case["passed"])
        confirm(suite["passed"], f"the golden suite is green: {suite['total']} conversations", red)


if __name__ == "__main__":
    main()
