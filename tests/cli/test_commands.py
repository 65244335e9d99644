import json
import subprocess
import sys
from importlib.metadata import version
from xml.etree import ElementTree

import pytest


def test_init_never_overwrites_a_file(project):
    project.cases.unlink()
    (project.folder / "migration.py").write_text("mine")
    result = project.run("init")
    assert result.exit_code == 2
    assert "migration.py" in result.stderr
    assert (project.folder / "migration.py").read_text() == "mine"
    assert not project.cases.exists()


def test_an_app_under_src_is_found_without_being_installed(project):
    (project.folder / "src").mkdir()
    (project.folder / "migration.py").rename(project.folder / "src" / "migration.py")
    assert project.json("status")["states"][0]["state"] == "AUTH"


def test_status_shows_which_flag_holds_a_state_back(project, monkeypatch):
    project.edit("phase=1", 'phase=1, group="LOGIN"')
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "true")
    monkeypatch.setenv("MIGRATE_LOGIN_TO_LANGGRAPH", "25%")
    auth, *unrouted = project.json("status")["states"]
    assert (auth["phase"], auth["group"], auth["summary"]) == (1, "LOGIN", "25%")
    assert [opinion["flag"] for opinion in auth["held_back_by"]] == ["MIGRATE_LOGIN_TO_LANGGRAPH"]
    assert [(row["state"], row["reason"]) for row in unrouted] == [
        ("DONE", "no_route"),
        ("START", "no_route"),
    ]
    assert "MIGRATE_LOGIN_TO_LANGGRAPH=25% (" in project.run("status").stdout


def test_status_reports_a_bad_value_as_typed_with_the_accepted_ones(project, monkeypatch):
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "[/flase]")
    said = project.run("status").stdout
    assert all(text in said for text in ("invalid_flag", "=[/flase]", "is not valid", "shadow"))


def test_explain_gives_one_decision(project, monkeypatch):
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "acme=true")
    assert "AUTH for acme:a:1: graph" in project.run("explain", "AUTH", "acme:a:1").stdout
    assert project.json("explain", "AUTH", "other:a:1")["mode"] == "legacy"


def test_graph_prints_mermaid(project):
    assert "hand_off --> __end__" in project.run("graph", "AUTH").stdout
    assert project.run("graph").stdout.startswith("## AUTH\n\n```mermaid\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "AUTH", "s-1"], "tenant:agent:session"),
        (["explain", "auth", "a:b:c"], 'Did you mean "AUTH"?'),
        (["graph", "START"], "has no route"),
        (["status", "--config", "absent.toml"], "absent.toml: no such file"),
        (["golden", "--junit", "migration.py/out.xml"], "cannot write the JUnit report"),
    ],
)
def test_wrong_usage_exits_2_and_says_why(project, arguments, message):
    result = project.run(*arguments, "--json")
    assert result.exit_code == 2
    assert message in result.stderr
    assert message in json.loads(result.stdout)["error"]


def test_paths_are_relative_to_the_config(project, monkeypatch):
    monkeypatch.chdir("tests")
    assert project.json("golden", "--config", "../turnout.toml", "--name", "THIRD")["total"] == 1


def test_markup_and_control_codes_stay_text_in_the_terminal_and_in_junit(project):
    project.one_turn('{user: x, expect: {matches: "</b>\\e\\\\[/red]"}}')
    result = project.run("golden", "--junit", "reports/golden.xml")
    suite = ElementTree.parse("reports/golden.xml").find("testsuite")
    assert (result.exit_code, suite.get("tests"), suite.get("failures")) == (1, "1", "1")
    assert r"</b>\x1b\[/red]" in result.stdout
    assert r"</b>\x1b\[/red]" in suite.find("testcase/failure").text


def test_a_missing_eval_extra_is_named(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "deepeval", None)
    result = project.run("golden")
    assert result.exit_code == 2
    assert "turnout[eval]" in result.stderr


def test_json_is_alone_on_stdout_and_deepeval_leaves_no_trace(project):
    (project.folder / ".env").write_text("FROM_DOTENV=1\n")
    project.append(
        "import atexit, os\nprint('noise')\nos.write(1, b'noise')\natexit.register(print, 'noise')"
    )
    project.edit(
        "    context = turn.context\n",
        "    context = turn.context\n    assert 'FROM_DOTENV' not in os.environ\n",
    )
    result = project.spawn("golden", "--json")
    assert json.loads(result.stdout)["passed"] is True
    assert (result.returncode, result.stderr.replace("\n", "")) == (0, "noise" * 3)
    assert not (project.folder / ".deepeval").exists()


def test_help_loads_neither_langgraph_nor_deepeval_nor_the_app(project):
    result = project.spawn("--help", PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "golden" in result.stdout
    assert "typer" in loaded
    assert not loaded & {"langgraph", "deepeval", "migration"}


def test_the_testing_package_loads_neither_deepeval_nor_pytest():
    probe = "import sys, turnout.testing; print({'deepeval', 'pytest'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_version(project):
    assert project.run("--version").stdout == f"turnout {version('turnout')}\n"
