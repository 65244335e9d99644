"""Plays the README's short path from an empty folder, with real CrewAI on a scripted model."""

import importlib
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from pathlib import Path
from textwrap import dedent
from typing import Any
from unittest import mock

from typer.testing import CliRunner

from turnout import ConversationKey, Turn
from turnout._cli import app as cli
from turnout.testing import ModelRequest, ScriptedModel, ToolCall

ROOT = Path(__file__).parent.parent
TURNS = 5
_SETTINGS = {
    **dict.fromkeys(("CREWAI_DISABLE_TELEMETRY", "CREWAI_DISABLE_VERSION_CHECK", "CREWAI_TESTING"), "true"),
    "MODEL": "gpt-4o",
    "OPENAI_API_KEY": "scripted",
}
_STORE = "sqlite:///turnout.db"
_FILES = {
    "turnout.toml": f"""
        app = "shop.app:dispatcher"
        golden = "golden"
        [gate]
        min_shadow_runs = {TURNS}
        min_shadow_match = 1.0
        [promote]
        ladder = ["shadow", "true"]
        require_gate = true
    """,
    "golden/support.yaml": """
        - name: an order is looked up
          category: support
          state: SUPPORT
          turns:
            - user: Where is order 7?
              expect: {contains: [warehouse]}
    """,
}
_WITHOUT_CREWAI = """
import sys
sys.modules["crewai"] = None  # importing it fails, as if it were uninstalled
from turnout import ConversationKey, Dispatcher, Turn
{route}
dispatcher = Dispatcher(legacy=None, routes=[route])
print(dispatcher.dispatch(Turn(ConversationKey("acme", "shop", "last"), "SUPPORT", "And order 8?")).message)
"""


def example(page: str) -> str:
    return str(re.findall(r"^```py\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)[0])


def never_alike(request: ModelRequest) -> str | ToolCall:
    """Looks an order up, and words no two answers the same."""
    asked = " ".join(str(message["content"]) for message in request.messages)
    if fact := re.search(r"Order \d+ left the warehouse", asked):
        return f"{fact[0]} ({uuid.uuid4().hex[:6]})."
    return ToolCall("find_order", {"number": int(re.findall(r"order (\d+)", asked)[0])})


@contextmanager
def project(folder: Path) -> Iterator[ScriptedModel]:
    """Work in this folder, on a scripted model."""
    # CrewAI warns at each request that this server cannot count tokens.
    logging.getLogger("crewai.llms.base_llm").setLevel(logging.ERROR)
    with (
        ScriptedModel(never_alike) as model,
        chdir(folder),
        mock.patch.dict(os.environ, _SETTINGS, OPENAI_BASE_URL=model.url, CREWAI_STORAGE_DIR=str(folder)),
        mock.patch.object(sys, "path", [str(folder), *sys.path]),
    ):
        yield model


def converted() -> dict[str, Any]:
    """Write the manual's crew into the current folder, and convert it. Gives the command's report."""
    Path("shop").mkdir()
    Path("shop/crew.py").write_text(example("docs/start/converting.md"), "utf-8")
    return dict(
        json.loads(_python("-m", "turnout", "convert", "shop.crew:build", "--out", "shop/support", "--json"))
    )


def play(folder: Path) -> Iterator[str]:
    """A line for each step, once it has been seen to hold."""
    with project(folder) as model:
        report = converted()
        _require(not model.requests, "converting asked the model")
        yield f"convert   identical in {report['runs']} runs against crewai {report['crewai']}"
        app, route = example("README.md"), report["route"]
        first, last = route.split("\nfrom turnout import Route\n\n")
        _require(first in app and last in app, f"the README has another route than {route}")
        for name, text in {"shop/app.py": app, **_FILES}.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(dedent(text), "utf-8")
        with closing(importlib.import_module("shop.app").dispatcher) as dispatcher:
            yield from _moved(dispatcher, model)
        Path("shop/crew.py").unlink()
        reply = _python("-c", _WITHOUT_CREWAI.format(route=route)).strip()
        _require(reply.startswith("Order 8 left"), f"with no crewai, the reply was {reply!r}")
        yield f"finish    with crewai out of reach: {reply}"


def _moved(dispatcher: Any, model: ScriptedModel) -> Iterator[str]:
    def answered() -> tuple[set[str], int]:
        """Who answered some turns, and with how many requests."""
        before = len(model.requests)
        keys = [ConversationKey("acme", "shop", uuid.uuid4().hex) for _ in range(TURNS)]
        outcomes = [dispatcher.dispatch(Turn(key, "SUPPORT", "Where is order 7?")) for key in keys]
        dispatcher.flush()
        _require(len({outcome.message for outcome in outcomes}) == TURNS, "the model repeated itself")
        return {outcome.engine for outcome in outcomes}, len(model.requests) - before

    _, alone = answered()
    _turnout("set", "SUPPORT", "shadow", "--store", _STORE)
    _require(answered() == ({"legacy"}, alone), "the shadow runs asked the model")
    _turnout("drill", "SUPPORT")
    _turnout("promote", "SUPPORT")
    yield f"shadow    {TURNS} of {TURNS} turns match, with no extra model request"
    _require(answered() == ({"graph"}, alone), "the graph did not answer")
    yield "promote   the graph answers"


def _turnout(*arguments: str) -> None:
    """In this process, since another would spend seconds on importing crewai."""
    ran = CliRunner().invoke(cli.app, arguments, catch_exceptions=False)
    _require(ran.exit_code == 0, ran.output)


def _python(*arguments: str) -> str:
    ran = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    _require(ran.returncode == 0, ran.stdout + ran.stderr)
    return ran.stdout


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise SystemExit(f"The short path failed: {problem}")


if __name__ == "__main__":
    print("One crew, from an empty folder. Real CrewAI, on a scripted model that never repeats itself.")
    with tempfile.TemporaryDirectory() as temporary:
        for line in play(Path(temporary)):
            print(f"  {line}", flush=True)
    print()
