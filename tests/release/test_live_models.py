"""Golden cases whose engines ask a model: recorded, replayed, repeated and judged. The model is scripted."""

import itertools
import json
import os
import shutil
import sys

import pytest

from tests.intercept import model_clients as clients
from tests.intercept.model_server import Models
from tests.intercept.services import Provider
from turnout.testing import ScriptedModel, assert_golden, golden_cases

KEY, SHOP_KEY, HANDED_OUT = "first0model0key", "shop/key+0123", "handed0out0123"
APP = """
import json, os, secrets
from typing import TypedDict
import httpx, openai
from langgraph.graph import START, StateGraph
from turnout import Dispatcher, Route, query

client = openai.OpenAI(base_url=os.environ["MODEL_URL"], max_retries=0)
SHOP = os.environ.get("SHOP_URL")
LEGACY = "Answer about returns."
GRAPH = LEGACY

def ask(prompt, text, stream=False):
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": text + extra()}]
    answer = client.chat.completions.create(model="m", messages=messages, stream=stream)
    if stream:
        return "".join(each.choices[0].delta.content or "" for each in answer if each.choices)
    return answer.choices[0].message.content

def extra():
    return ""

class State(TypedDict):
    user_input: str
    outcome: str

def node(state):
    return {"outcome": ask(GRAPH, state["user_input"])}

graph = StateGraph(State).add_node(node).add_edge(START, "node").compile()
dispatcher = Dispatcher(
    lambda turn: ask(LEGACY, turn.user_input), [Route("FAQ", graph, phase=1, compare="exact")], intercept=True
)
"""
CASES = """
- name: devolução
  state: FAQ
  turns: [{user: "Posso devolver?", expect: {contains: Sim}}, {user: E trocar}]
"""


@pytest.fixture
def model(project, monkeypatch):
    numbers = itertools.count(1)
    with ScriptedModel(lambda request: running.say(request)) as running:
        running.say = lambda request: f"Sim, é grátis ({next(numbers)})."
        monkeypatch.setenv("MODEL_URL", running.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        (project.folder / "migration.py").write_text(APP)
        project.cases.write_text(CASES)
        yield running


def golden(project, *options):
    sys.modules.pop("migration", None)
    shutil.rmtree(project.folder / "__pycache__", ignore_errors=True)  # an edit may keep the size and second
    return project.run("golden", *options)


def recordings(project):
    return {file.name: file.read_text() for file in project.cases.parent.glob("recordings/*")}


def case_file(project):
    [file] = project.cases.parent.glob("recordings/devolucao-*")
    return file


@pytest.mark.parametrize("stream", [False, True])
def test_a_recording_is_replayed_with_no_key_and_no_model(project, model, monkeypatch, stream):
    project.edit("stream=False", f"stream={stream}")
    assert golden(project, "--record").exit_code == 0
    assert len(model.requests) == 2  # four plays, and one question a turn
    written = recordings(project)
    assert "Posso devolver?" in case_file(project).read_text()
    assert KEY not in str(written)

    model.stop()
    monkeypatch.delenv("OPENAI_API_KEY")
    replayed = golden(project)
    assert replayed.exit_code == 0
    assert "were replayed" in replayed.stdout
    [case] = golden_cases()
    assert_golden(case)
    assert "OPENAI_API_KEY" not in os.environ
    monkeypatch.setenv("OPENAI_API_KEY", "another0model0key")
    assert golden(project).exit_code == 0
    assert recordings(project) == written


@pytest.mark.parametrize("name", clients.CHATS)
def test_each_providers_answers_are_recorded_with_tool_calls_and_usage(project, model, name):
    project.cases.write_text("- {name: one, state: FAQ, turns: [{user: oi, expect: {contains: Sim}}]}")
    with Models() as server:
        project.append(f"""
from tests.intercept import model_clients as clients
chat = clients.CHATS["{name}"]("{server.url}").bind_tools([clients.TOOL])

def ask(prompt, text):
    answers = [clients.summary(clients.WAYS[way](chat, way)) for way in ("invoke", "stream")]
    assert answers == [clients.summary_of_answer(number) for number in (1, 2)], answers
    return "Sim."
""")
        recorded = golden(project, "--record")
        assert recorded.exit_code == 0, recorded.output
        assert golden(project).exit_code == 0
    assert len(server.requests) == 2
    written = str(recordings(project))
    assert clients.KEY not in written
    assert "Olá 2" in written  # it was streamed in pieces


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (
            "GRAPH = LEGACY",
            'GRAPH = "Answer about refunds."',
            ["messages.0.content", '- recorded "Answer about returns."', '"Answer about refunds."'],
        ),
        ('model="m"', 'model="n"', ["recording: model", '- recorded "m"']),
        ("def node(state):", "def node(state):\n    ask(GRAPH, state['user_input'])", ["more often"]),
        (
            "def node(state):",
            "def node(state):\n    try: ask('Else', '')\n    except Exception: pass",
            ["differs from the nearest"],
        ),
        ("def extra():", "@query\ndef extra():", ["this call of extra is not recorded"]),
    ],
)
def test_a_request_that_changed_fails_unsent_and_shows_where(project, model, old, new, shown):
    golden(project, "--record")
    project.edit(old, new)
    result = golden(project)
    assert result.exit_code == 1
    assert all(text in " ".join(result.stdout.split()) for text in shown)
    assert len(model.requests) == 2


def test_a_new_case_must_be_recorded_and_a_removed_one_takes_its_file_along(project, model):
    golden(project, "--record")
    first = case_file(project).read_text()
    project.cases.write_text(CASES + CASES.replace("devolução", "../other"))
    assert "is not recorded" in " ".join(golden(project).stdout.split())
    assert len(model.requests) == 2
    assert golden(project, "--record", "--name", "other").exit_code == 0
    assert (golden(project).exit_code, case_file(project).read_text()) == (0, first)
    project.cases.write_text(CASES)
    golden(project, "--record")
    assert len(recordings(project)) == 2


def test_a_failing_case_keeps_its_earlier_recording(project, model):
    golden(project, "--record")
    written = recordings(project)
    model.say = lambda request: "Não."
    assert golden(project, "--record").exit_code == 1
    assert recordings(project) == written


def test_a_prompt_that_never_repeats_is_found_at_once_and_a_query_cures_it(project, model):
    project.edit('return ""\n', "return secrets.token_hex()\n")
    model.say = lambda request: "Sim."
    result = golden(project, "--record")
    assert (result.exit_code, recordings(project)) == (1, {})
    assert "take that from a @query" in " ".join(result.stdout.split())
    project.edit("def extra():", "@query\ndef extra():")
    assert golden(project, "--record").exit_code == 0
    model.stop()
    assert golden(project).exit_code == 0


def test_other_reads_are_replayed_byte_for_byte_and_hold_no_credential(project, model, monkeypatch):
    project.append(f"""
SHOP_KEY = os.environ["SHOP_KEY"]

@query
def log_in():
    return {{"access_token": "{HANDED_OUT}"}}

def extra():
    token = log_in()["access_token"]
    options = dict(params={{"licence": SHOP_KEY, "api_key": "short"}}, headers={{"Cookie": "id=a0cookie"}})
    return httpx.get(f"{{SHOP}}/{{token}}/gzip", **options).text + SHOP_KEY
""")
    model.say = lambda request: f"Sim, {KEY}"
    monkeypatch.setenv("SHOP_KEY", SHOP_KEY)
    with Provider() as shop:
        monkeypatch.setenv("SHOP_URL", shop.url)
        assert golden(project, "--record").exit_code == 0
    assert len(shop.requests) == 2
    written = str(recordings(project))
    assert not [
        each for each in (KEY, "key+0123", "key%2B", HANDED_OUT, "short", "a0cookie") if each in written
    ]
    model.stop()
    monkeypatch.delenv("SHOP_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", "")
    assert golden(project).exit_code == 0


@pytest.mark.parametrize(
    ("save", "status", "shown"),
    [
        (lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), 0, "1 passed"),
        (lambda text: text.encode("utf-16"), 0, "1 passed"),
        (lambda text: text.replace("Sim, é", "Não, é").encode(), 1, 'to contain "Sim"'),
        (lambda text: text.replace('"temperature": 0', '"temperature": 0.0').encode(), 0, "1 passed"),
        (lambda text: text.replace("Posso devolver", "Posso\xa0devolver").encode(), 1, "NO-BREAK SPACE"),
        (lambda text: text.encode("cp1252"), 2, "is not UTF-8"),
        (lambda text: f"<<<<<<< HEAD\n{text}".encode(), 2, "not valid JSON"),
        (lambda text: text.replace('"status"', '"statu"').encode(), 2, 'Did you mean "status"'),
    ],
)
def test_a_recording_that_was_saved_again(project, model, save, status, shown):
    project.edit("stream=stream", "stream=stream, temperature=0")
    golden(project, "--record")
    file = case_file(project)
    file.write_bytes(save(file.read_text()))
    result = golden(project)
    assert result.exit_code == status
    assert shown in " ".join(result.output.split())


def test_recording_and_replaying_need_interception(project, model):
    golden(project, "--record")
    project.edit("intercept=True", "intercept=False")
    for options in ([], ["--record"]):
        result = golden(project, *options)
        assert result.exit_code == 2
        assert "Dispatcher(intercept=True)" in result.output
    assert len(model.requests) == 2


def test_an_unmarked_write_is_not_sent_while_recording(project, model, monkeypatch):
    project.edit("def node(state):", "def node(state):\n    client.files.delete('lead')")
    result = golden(project, "--record")
    assert result.exit_code == 1
    assert "@effect" in result.stdout


@pytest.mark.parametrize(
    ("options", "status", "shown"),
    [
        ([], 1, "in 1 of 4 runs"),
        (["--pass-rate", "0.76"], 1, "in 1 of 4 runs"),
        (["--pass-rate", "0.75"], 0, "Passed in only 3 of 4 runs: devolução"),
    ],
)
def test_repeated_runs_are_live_and_enough_of_them_must_pass(project, model, options, status, shown):
    project.cases.write_text(CASES.replace(", {user: E trocar}", ""))
    golden(project, "--record")
    answers = iter(["Sim.", "Não.", "Sim.", "Sim."])
    model.say = lambda request: next(answers)
    result = golden(project, "--repeat", "4", *options)
    assert result.exit_code == status
    assert shown in " ".join(result.stdout.split())
    assert len(model.requests) == 5


@pytest.mark.parametrize(
    "options",
    ["--repeat 0", "--pass-rate 0.5", "--record --repeat 2"]
    + [f"--repeat 2 --pass-rate {rate}" for rate in ("0", "90", "nan")],
)
def test_options_that_make_no_sense(project, options):
    assert golden(project, *options.split()).exit_code == 2


@pytest.fixture
def reworded(project, model):
    project.edit('compare="exact"', 'compare="meaning"')
    project.edit("GRAPH = LEGACY", 'GRAPH = "Be brief."')
    model.say = lambda request: "Sim." if "brief" in request.messages[0]["content"] else "Sim, pode."
    return project


@pytest.mark.parametrize(
    ("verdict", "status", "shown"),
    [
        ('{"same": true}', 0, "1 passed"),
        ('{"same": false}', 1, "do not say the same"),
        ("?", 1, "could not run"),
    ],
)
def test_wording_is_judged_under_meaning(reworded, verdict, status, shown):
    with ScriptedModel(lambda request: verdict) as judge:
        reworded.append(f'[judge]\nmodel = "scripted"\nurl = "{judge.url}"', "turnout.toml")
        result = golden(reworded)
    assert result.exit_code == status
    assert shown in " ".join(result.stdout.split())
    assert json.loads(judge.requests[0].messages[1]["content"]) == {"first": "Sim, pode.", "second": "Sim."}


def test_with_no_judge_only_equal_wording_is_green(reworded):
    assert golden(reworded).exit_code == 1
    [case] = golden_cases()
    with pytest.raises(AssertionError, match="there is no judge"):
        assert_golden(case)
    reworded.edit('GRAPH = "Be brief."', "GRAPH = LEGACY")
    assert golden(reworded).exit_code == 0
