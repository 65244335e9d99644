"""What a run of `make demo` or `make phase5` that goes well cannot show."""

import os
from pathlib import Path

import pytest

from debt_assistant.demo import programme
from debt_assistant.demo.fallback import broken_graph
from debt_assistant.demo.stage import SceneFailed
from debt_assistant.settings import Settings
from scripts import phase5
from turnout import ConfigError


def test_the_demo_leaves_the_operators_flags_databases_and_accounts_alone(mocker):
    mocker.patch.dict(os.environ, MIGRATE_TO_LANGGRAPH="false", TURNOUT_STORE_URL="sqlite:///real.db")
    settings = programme.isolate(Settings(asaas_api_key="$aact_prod_made_up", assistant_model="openai:mine"))
    assert (settings.database_url, settings.asaas_api_key) == (None, None)
    assert settings.assistant_model == "openai:mine"
    assert not {"MIGRATE_TO_LANGGRAPH", "TURNOUT_STORE_URL"} & set(os.environ)


def test_a_false_claim_fails_its_scene_and_is_not_printed(mocker, capsys):
    mocker.patch("debt_assistant.demo.stage.Stage.set_flags")
    with pytest.raises(SceneFailed, match="legacy answered the same turn"):
        broken_graph(Settings())
    assert "ok:" not in capsys.readouterr().out


def test_outside_the_repository_the_demo_says_where_to_start_it(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match="repository's root"):
        programme.play(Settings())
    assert not list(Path().iterdir())


def test_an_edit_that_finds_no_target_stops_the_removal(tmp_path):
    file = tmp_path / "app.py"
    file.write_text("def kept(): ...\n")
    with pytest.raises(SystemExit, match="nothing in"):
        phase5.edit(file, "legacy=legacy", "legacy=None")
    with pytest.raises(SystemExit, match="no function demo"):
        phase5.remove_function(file, "demo")
    assert file.read_text() == "def kept(): ...\n"
