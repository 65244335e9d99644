import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from debt_assistant.cli import app
from debt_assistant.settings import Settings

COMMAND = str(Path(sys.executable).with_name("debt-assistant"))


def run(folder, *command, typed="", **variables):
    environment = {
        name: value for name, value in os.environ.items() if not re.match("CREWAI|PYTHON_DOT", name)
    }
    options = {"cwd": folder, "env": {**environment, **variables}, "timeout": 120}
    return subprocess.run(command, input=typed, capture_output=True, text=True, check=False, **options)


def test_chat_reads_a_dotenv_as_windows_saves_it_and_shows_the_engine(tmp_path):
    (tmp_path / ".env").write_bytes(b"\xef\xbb\xbfMIGRATE_AUTH_TO_LANGGRAPH=true\r\nASSISTANT_MODEL=\r\n")
    result = run(tmp_path, COMMAND, "chat", typed="[/bold] oi\n123.456.789-09\n")
    assert result.returncode == 0, result.stderr
    assert "[/bold] oi" in result.stdout
    assert "[graph: flag_on] now AUTH" in result.stdout
    assert re.search(r"\[sandbox outbox\] code \d{6}", result.stdout)


def test_a_store_named_in_the_dotenv_gets_the_conversation_and_one_worker(tmp_path):
    (tmp_path / ".env").write_text(
        "TURNOUT_STORE_URL=sqlite:///store.db\nDEBT_DATABASE_URL=sqlite:///debts.db"
    )
    assert run(tmp_path, COMMAND, "chat", typed="oi\n").returncode == 0
    with closing(sqlite3.connect(tmp_path / "store.db")) as db:
        assert db.execute("SELECT turns FROM turnout_conversations").fetchall() == [(1,)]
        assert db.execute("SELECT dispatcher FROM turnout_workers").fetchall() == [("debt",)]


def test_a_bad_setting_is_named(tmp_path):
    result = run(tmp_path, COMMAND, "chat", ASSISTANT_MODEL="gpt-4o")
    assert result.returncode == 2
    assert "ASSISTANT_MODEL" in result.stderr
    assert "provider:model" in result.stderr


def test_samples_can_be_added_to_a_database_twice(monkeypatch, tmp_path):
    monkeypatch.setenv("DEBT_DATABASE_URL", f"sqlite:///{tmp_path / 'debts.db'}")
    assert [CliRunner().invoke(app, ["add-samples"]).exit_code for _ in range(2)] == [0, 0]
    assert "[sandbox outbox]" in CliRunner().invoke(app, ["chat"], input="12345678909\n").output


def test_crewai_loads_late_and_leaves_no_trace(tmp_path):
    (tmp_path / ".env").write_text("MIGRATE_AUTH_TO_LANGGRAPH=true\n")
    program = """
import os, sys, threading
import debt_assistant.migration
assert not {"crewai", "langchain_openai", "turnout.testing"} & set(sys.modules)
assert threading.active_count() == 1
hosts = set()
sys.addaudithook(lambda event, args: event == "socket.getaddrinfo" and hosts.add(args[0]))
from debt_assistant.conversation.legacy.crew import plan_reply
from debt_assistant.model import Model
assert plan_reply(Model(), "um segredo") == "unclear"
assert hosts == {"127.0.0.1"}, hosts
assert not {"MIGRATE_AUTH_TO_LANGGRAPH", "PYTHON_DOTENV_DISABLED"} & set(os.environ)
from pathlib import Path
kept = [path for path in Path(os.environ["CREWAI_STORAGE_DIR"]).rglob("*") if path.is_file()]
assert not any(b"segredo" in path.read_bytes() for path in kept)
"""
    result = run(tmp_path, sys.executable, "-c", program)
    assert result.returncode == 0, result.stderr
    assert "context window" not in result.stdout + result.stderr
    assert [path.name for path in tmp_path.iterdir()] == [".env"]


@pytest.mark.parametrize("name", Settings.model_fields)
def test_the_example_dotenv_lists_every_setting(name):
    assert f"\n{name.upper()}=" in (Path(__file__).parents[2] / ".env.example").read_text()
