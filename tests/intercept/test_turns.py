"""Whose calls are seen, on which threads, and what a shadow run makes of a model's answers."""

import asyncio
import itertools
import logging.handlers
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.intercept.support import falling_back, intercepting, on_a_pool, on_a_thread, shadowed
from tests.library.support import dispatcher, does, says, turn
from turnout import ConfigError, Intercept, TurnEvent, TurnFailed, effect
from turnout.testing import Chat, ModelError, ScriptedModel

CPF = "529.982.247-25"


def on_an_executor(function):
    async def run():
        await asyncio.get_running_loop().run_in_executor(None, function)

    asyncio.run(run())


@pytest.mark.parametrize("elsewhere", [on_a_thread, on_a_pool, on_an_executor])
def test_the_turn_follows_its_threads(elsewhere):
    made = []
    charge = effect(name="charge")(lambda: made.append(1))

    def pay():
        elsewhere(charge)
        return "paid"

    outcome = Chat(falling_back(pay, pay), "AUTH", flags={"AUTH": "true"}).send("oi")
    assert (outcome.reason, made) == ("fallback", [1])


def test_a_pool_that_a_shadow_run_woke_serves_the_host_as_before(in_shadow):
    made = []
    charge = effect(name="charge")(lambda: made.append(1))
    with ThreadPoolExecutor(1) as pool:
        assert shadowed(intercepting(lambda: pool.submit(str, "ok").result(), lambda: "ok")).match
        pool.submit(charge).result()
    assert made == [1]


def test_error_reports_and_the_stores_own_writes_are_not_the_apps(in_shadow, provider, tmp_path):
    logger, events = logging.Logger("app"), []
    logger.addHandler(logging.handlers.HTTPHandler(provider.url.removeprefix("http://"), "/log", "POST"))
    charge = effect(name="charge")(lambda: "paid")

    def pay():
        logger.error("paying")
        return charge()

    with intercepting(pay, pay, store=f"sqlite:///{tmp_path}/t.db", observers=[events.append]) as app:
        assert shadowed(app, turn(message_id="m-1")).match
    assert [event.unmarked for event in events if isinstance(event, TurnEvent)] == [()]


def test_a_graph_that_timed_out_cannot_write_later(flag_on, provider):
    answered, ended, refusals = threading.Event(), threading.Event(), []

    def late():
        answered.wait(20)
        try:
            httpx.post(provider.url)
        except TurnFailed as refusal:
            refusals.append(refusal)
        ended.set()

    assert intercepting(late, lambda: "legacy", route={"timeout": 0.05}).dispatch(turn()).reason == "fallback"
    answered.set()
    assert ended.wait(20)
    assert (len(refusals), provider.requests) == (1, [])


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("/search", True), ("/search/x?q=1", True), ("/search-and-buy", False), ("/", False)],
)
def test_an_allowance_covers_whole_segments(in_shadow, provider, path, allowed):
    settings = Intercept(allow=[f"{provider.url}/search/"])
    app = intercepting(lambda: httpx.post(provider.url + path) and "ok", lambda: "ok", settings)
    assert (shadowed(app).match, len(provider.requests)) == (allowed, allowed)


@pytest.mark.parametrize("allow", ["sql:leads", ["leads"], ["https://*.example/"], ["sql:"], ["http://a:b/"]])
def test_an_allowance_that_could_never_apply_is_refused(allow):
    with pytest.raises(ConfigError, match="allow="):
        Intercept(allow=allow)


def test_a_text_message_is_not_taken_for_a_question_to_a_model(in_shadow, provider):
    send = lambda: httpx.post(f"{provider.url}/v1/messages", json={"to": "+55", "text": "oi"}).text  # noqa: E731
    assert (shadowed(intercepting(send, lambda: "ok")).match, provider.requests) == (False, [])


def asking(model, prompt):
    def ask():
        body = {"model": "scripted", "messages": [{"role": "user", "content": prompt}]}
        for _ in range(2):
            if (got := httpx.post(f"{model.url}/chat/completions", json=body)).is_success:
                return got.json()["choices"][0]["message"]["content"]
        return got.text

    return ask


@pytest.fixture
def model():
    wordings = itertools.count()
    with ScriptedModel(lambda _: f"Wording {next(wordings)}") as scripted:
        yield scripted


def test_a_graph_that_asks_what_legacy_asked_costs_nothing_and_matches(in_shadow, model):
    event = shadowed(intercepting(asking(model, "oi"), asking(model, "oi")))
    assert (event.match, event.model_calls, event.model_calls_replayed, len(model.requests)) == (
        True,
        1,
        1,
        1,
    )


def test_a_models_error_is_never_replayed_and_the_retry_takes_its_place(in_shadow):
    with ScriptedModel([ModelError(500), "Hello."]) as model:
        event = shadowed(intercepting(asking(model, "oi"), asking(model, "oi")))
        assert (event.match, event.model_calls, len(model.requests)) == (True, 1, 2)


def test_where_two_prompts_part_is_shown_masked(in_shadow, model):
    start = f"{'You collect debts. ' * 20}The debtor is {CPF}. "
    event = shadowed(intercepting(asking(model, f"{start}Be brief."), asking(model, f"{start}Be kind.")))
    parting = event.request_difference
    assert (parting.path, event.model_calls_replayed) == ("model.messages.0.content", 0)
    assert parting.legacy.endswith("The debtor is [cpf]. Be kind.")
    assert parting.graph.startswith("…")


def test_a_baseline_plays_legacy_dry_with_fresh_answers(in_shadow, model, provider):
    def reply():
        httpx.post(provider.url)
        return asking(model, "oi")()

    event = shadowed(intercepting(reply, reply, route={"baseline": 1}))
    assert event.match
    assert [(each.path, each.legacy, each.graph) for each in event.baseline] == [
        ("message", "Wording 0", "Wording 1")
    ]
    assert len(provider.requests) == 1
    with pytest.raises(ConfigError, match="intercept=True"):
        dispatcher(route={"baseline": 0.1})


def test_shadow_mode_without_interception_says_once_what_that_risks(in_shadow, caplog):
    for intercept in (True, False, False):
        shadowed(intercepting(str, str, intercept))
        assert caplog.text.count("shadow.not_intercepted") == (not intercept)


@pytest.mark.parametrize("loaded_first", [True, False])
def test_a_client_whose_hook_is_missing_never_runs_as_if_protected(tmp_path, loaded_first):
    (tmp_path / "psycopg.py").write_text("class Client: ...")
    code = f"""
import os, sys
from tests.intercept.support import intercepting, shadowed
os.environ["MIGRATE_AUTH_TO_LANGGRAPH"] = "shadow"
def load():
    sys.path.insert(0, {str(tmp_path)!r})
    import psycopg
if {loaded_first}:
    load()
app = intercepting(str, str)
load()
print(shadowed(app).skipped)
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "cannot see the calls of psycopg" in (ran.stderr.splitlines()[-1] if loaded_first else ran.stdout)


def lead_saver(saved, **options):
    return effect(name="save", **options)(lambda lead: saved.append(lead) or "L-1")


def test_a_shadow_run_goes_on_past_other_arguments_which_are_differences_like_any_other(in_shadow):
    save = lead_saver([])

    def app(**route):
        graph = lambda: f"{save({'id': 2, 'note': 'b'})} {save({'id': 1, 'note': 'b'})}"  # noqa: E731
        return intercepting(
            graph, lambda: f"{save({'id': 1, 'note': 'a'})} {save({'id': 2, 'note': 'a'})}", route=route
        )

    assert {each.path for each in shadowed(app()).differences} == {"effects.save.lead.note"}
    assert shadowed(app(ignore=["effects.save.lead.note"])).match


@pytest.mark.parametrize(
    "options",
    [
        {"ignore": ["lead.note"]},
        {"same": lambda earlier, later: earlier["lead"]["id"] == later["lead"]["id"]},
    ],
    ids=["ignore", "same"],
)
@pytest.mark.parametrize("key", [None, lambda lead: "once"], ids=["no key", "key"])
def test_a_part_of_an_argument_may_be_free(monkeypatch, flag_on, tmp_path, options, key):
    saved = []
    save = lead_saver(saved, key=key, **options)

    def saving(lead_id, note):
        return lambda: save({"id": lead_id, "note": note})

    with falling_back(saving(1, "a"), saving(1, "b"), store=f"sqlite:///{tmp_path}/t.db", guard=None) as app:
        assert app.dispatch(turn(message_id="m-1")).message == "L-1"
    with intercepting(saving(1, "c"), str, store=f"sqlite:///{tmp_path}/t.db") as app:
        assert app.dispatch(turn(message_id="m-2" if key else "m-1")).message == "L-1"
    assert len(saved) == 1
    with pytest.raises(TurnFailed, match="other arguments"):
        falling_back(saving(1, "a"), saving(2, "a")).dispatch(turn())
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "shadow")
    deferring = says("L-1", effects=[save.defer({"id": 1, "note": "z"})])
    for graph in ((does(saving(1, "z")), says("L-1")), (deferring,)):
        assert shadowed(dispatcher(*graph, legacy=lambda _: saving(1, "a")())).match


@pytest.mark.parametrize("header", ["Range", "If-None-Match", "Accept-Language"])
def test_a_read_that_a_header_narrows_is_not_answered_with_another(provider, flag_on, header):
    def reading(*values):
        return lambda: str([httpx.get(provider.url, headers={header: each}).json()["n"] for each in values])

    assert falling_back(reading("a", "b"), reading("c", "b")).dispatch(turn()).message == "[3, 2]"


@pytest.mark.parametrize("header", ["X-Amz-Target", "SOAPAction", "X-HTTP-Method-Override"])
def test_an_operation_that_a_header_names_does_not_match_another(provider, in_shadow, header):
    def calling(operation):
        return lambda: httpx.post(provider.url, json={"Key": 1}, headers={header: operation}).text

    assert shadowed(intercepting(calling("GetItem"), calling("GetItem"))).match
    assert not shadowed(intercepting(calling("DeleteItem"), calling("GetItem"))).match
    assert len(provider.requests) == 2
