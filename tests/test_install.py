"""The first five minutes of a new user, outside the checkout. Needs the package index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import short_path
from tests.test_docs import blocks
from turnout.testing import ScriptedModel

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


def run(*command, cwd):
    # GIT_DIR and its kin, set inside a git hook, would point these commands at the real repository.
    environment = {
        k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "PYTHONPATH", "MIGRATE_"))
    }
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    for name in run("git", "ls-files", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def wheel(source):
    run(UV, "build", "--wheel", "--python", sys.executable, cwd=source)
    [built] = (source / "dist").glob("*.whl")
    return built.as_uri()


def git_url(source):
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    run("git", *identity, "commit", "--message", "Snapshot", cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("publish", [wheel, git_url])
def test_init_and_golden_pass_in_an_empty_folder_without_crewai(source, tmp_path, publish):
    python = tmp_path / "venv/bin/python"
    run(UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run(UV, "pip", "install", "--python", python, f"turnout[eval] @ {publish(source)}", cwd=tmp_path)
    assert "crewai" not in run(UV, "pip", "list", "--python", python, cwd=tmp_path)

    empty = tmp_path / "empty"
    empty.mkdir()
    run(python.with_name("turnout"), "init", cwd=empty)
    assert "2 passed, 0 failed" in run(python.with_name("turnout"), "golden", cwd=empty)


@pytest.mark.parametrize(
    "pins",
    [
        "python-dotenv==1.0.1 alembic==1.14.0 sqlalchemy==2.0.36 pydantic==2.10.4",
        "crewai==0.157.0 crewai-tools==0.60.0",
    ],
)
def test_the_readme_example_runs_with_a_store_beside_an_apps_old_pins(source, tmp_path, pins):
    python, store = tmp_path / "venv/bin/python", "sqlite:///store.db"
    run(UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run(UV, "pip", "install", "--python", python, f"turnout @ {wheel(source)}", *pins.split(), cwd=tmp_path)

    [example], [printed] = (blocks(ROOT / "README.md", language) for language in ("python", "text"))
    with_a_store = example.replace("Dispatcher(", f"Dispatcher(store={store!r}, ")
    assert run(python, "-c", with_a_store, cwd=tmp_path) == printed
    status = json.loads(run(python.with_name("turnout"), "status", "--store", store, "--json", cwd=tmp_path))
    assert [(it["state"], it["traffic"]["fallbacks"]) for it in status["states"]] == [("AUTH", 1)]


def test_a_converted_crew_passes_mypy_and_runs_where_there_is_no_crewai(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    short_path.converted()
    run(sys.executable, "-m", "mypy", "--strict", "--explicit-package-bases", "shop/support", cwd=tmp_path)
    python = tmp_path / "venv/bin/python"
    run(UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run(UV, "pip", "install", "--python", python, "langgraph", "langchain-openai", cwd=tmp_path)
    use = "from shop.support import graph; print(graph.invoke({'inputs': {'message': 'order 8'}})['output'])"

    with ScriptedModel(short_path.never_alike) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "scripted")
        assert run(python, "-c", use, cwd=tmp_path).startswith("Order 8 left the warehouse")
