"""Shadow evidence on a model that words its replies by chance. The model and the judge are scripted."""

import json
import sys
from argparse import Namespace
from itertools import count, cycle
from urllib.request import urlopen

import httpx
import pytest
from typer.testing import CliRunner

from scripts import simulate_promotion
from tests.console.conftest import SCRIPT, console
from tests.intercept.conftest import provider
from tests.library.support import chain, crash
from turnout import ConversationKey, Dispatcher, Route, Turn, effect
from turnout._cli.app import app as cli
from turnout.testing import ScriptedModel

__all__ = ["console", "provider"]

RUNS = 12
CONFIG = f'app = "noisy:dispatcher"\ngolden = "golden"\n[gate]\nmin_shadow_runs = {RUNS}\n'
CASE = "- {name: hello, state: RETURNS, turns: [{user: hello, expect: {message: Hello.}}]}"
YES = ["Yes, returns are free.", "Sure, returns cost nothing.", "Of course: send it back for free."]
NO = "No. Returns are not accepted."


def by_the_first_word(request):
    pair = json.loads(request.messages[1]["content"])
    return json.dumps({"same": pair["first"].startswith("No") == pair["second"].startswith("No")})


class Shop:
    """A project folder with one worker, whose engines are functions of no arguments."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch, self.sessions, self.worker = folder, monkeypatch, count(), None
        self.judge = ScriptedModel(by_the_first_word).start()
        self.configure()

    def configure(self, gate="", *, judged=True):
        judge = f'[judge]\nmodel = "scripted"\nurl = "{self.judge.url}"\n' if judged else ""
        (self.folder / "turnout.toml").write_text(f"{CONFIG}{gate}\n{judge}")

    def shadow(self, legacy, graph, turns=RUNS, **route):
        def answer(engine, said):
            return "Hello." if said == "hello" else engine()

        node = chain(lambda values: {"outcome": answer(graph, values["user_input"])})
        routes = [Route("RETURNS", node, **route)]
        self.worker = Dispatcher(lambda turn: answer(legacy, turn.user_input), routes, intercept=True)
        self.monkeypatch.setattr(sys.modules[__name__], "LIVE", self.worker, raising=False)
        self.run("set", "RETURNS", "shadow")
        self.talk(turns)

    def talk(self, turns):
        for _ in range(turns):
            key = ConversationKey("shop", "help", str(next(self.sessions)))
            self.worker.dispatch(Turn(key, "RETURNS", "Can I return it?"))
            self.worker.flush()

    def run(self, *words):
        return CliRunner().invoke(cli, words, catch_exceptions=False)

    def report(self, *words):
        return json.loads(self.run(*words, "--json").stdout)

    def checks(self, *words):
        """The result and the evidence of the checks of shadow runs."""
        found = self.report(*words or ["promote", "RETURNS", "--dry-run"])["checks"]
        return {
            c["name"]: f"{c['result']}: {c['evidence']} {c['next_step']}"
            for c in found
            if "golden" not in c["name"]
        }

    def promote(self):
        """The exit status, and where the state stands afterwards."""
        return self.run("promote", "RETURNS").exit_code, self.worker.standing("RETURNS").summary


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNOUT_STORE_URL", f"sqlite:///{tmp_path}/store.db")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "noisy.py").write_text(f"from {__name__} import LIVE as dispatcher")
    (tmp_path / "golden").mkdir()
    (tmp_path / "golden/cases.yaml").write_text(CASE)
    shop = Shop(tmp_path, monkeypatch)
    yield shop
    shop.worker.close()
    shop.judge.stop()
    sys.modules.pop("noisy", None)


@pytest.fixture
def model():
    """Words its yes anew for each request, unless it is told to refuse."""
    words = cycle(YES)
    with ScriptedModel(lambda asked: NO if "Refuse" in asked.messages[0]["content"] else next(words)) as it:
        yield it


@pytest.fixture
def asking(model):
    def engine(prompt):
        body = {"model": "scripted", "messages": [{"role": "system", "content": prompt}]}
        url = f"{model.url}/chat/completions"
        return lambda: client.post(url, json=body).json()["choices"][0]["message"]["content"]

    with httpx.Client(trust_env=False) as client:
        yield engine


def test_a_correct_graph_that_asks_what_legacy_asks_is_promoted_with_no_judge(shop, model, asking):
    shop.configure(judged=False)
    shop.shadow(asking("Help."), asking("Help."))
    assert len(model.requests) == RUNS
    assert f"100% of {RUNS}" in shop.run("status").stdout
    assert shop.promote() == (0, "5%")


def test_a_correct_graph_with_its_own_prompts_is_promoted_once_it_is_judged(shop, asking):
    shop.configure("accept_unjudged = true", judged=False)
    shop.shadow(
        asking("Help ana@example.com now."), asking("Help ana@example.com kindly."), compare="meaning"
    )
    assert shop.promote() == (3, "shadow")
    assert "there is no judge" in shop.checks()["wording"]
    assert f" 0% of {RUNS}" in shop.run("status").stdout
    shown = shop.run("diffs").stdout
    assert f"The wording of {RUNS} run(s) is unjudged" in shown
    assert f"model requests first part at model.messages.0.content  turns: {RUNS}" in shown
    assert ("Help [email] kindly." in shown, "ana@" in shown) == (True, False)

    shop.configure()
    assert shop.promote() == (0, "5%")
    asked = len(shop.judge.requests)
    assert "unjudged" not in shop.run("diffs").stdout
    assert len(shop.judge.requests) == asked > 0


@pytest.mark.parametrize("rule", ["exact", "meaning"])
def test_a_graph_that_refuses_every_customer_fails_though_legacy_is_as_noisy(shop, asking, rule):
    shop.configure("noise_margin = 0.5")
    shop.shadow(asking("Help."), asking("Refuse."), compare=rule, baseline=1)
    assert shop.promote() == (1, "shadow")
    checks = shop.checks()
    assert checks["shadow"].startswith("pass")
    assert f"the graph {RUNS} of {RUNS} (100.0%), legacy against itself 0 of {RUNS}" in checks["wording"]


def test_no_against_yes_states_the_same_facts_and_is_not_promoted(shop):
    shop.configure(judged=False)
    shop.shadow(lambda: YES[0], lambda: NO, compare="facts")
    assert shop.promote() == (3, "shadow")
    assert f"{RUNS} of the matches have other words" in shop.run("status").stdout
    assert "set accept_unjudged = true" in shop.checks()["wording"]
    shop.configure("accept_unjudged = true", judged=False)
    assert shop.run("promote", "RETURNS", "--dry-run").exit_code == 0
    shop.configure("accept_unjudged = true")
    assert shop.promote() == (1, "shadow")
    shown = shop.run("diffs").stdout
    assert f'judged to say something else\n  legacy  "{YES[0]}"\n  graph   "{NO}"' in shown


def test_accept_unjudged_does_not_overrule_a_doubt_of_the_judges(shop):
    shop.configure("accept_unjudged = true")
    shop.shadow(lambda: YES[0], cycle([NO, *[YES[1]] * (RUNS - 1)]).__next__, compare="facts")
    assert shop.promote() == (3, "shadow")


def test_a_judge_that_is_down_holds(shop):
    shop.shadow(lambda: YES[0], lambda: YES[1], compare="meaning")
    with ScriptedModel(lambda _: "I cannot say.") as broken:
        shop.monkeypatch.setenv("TURNOUT_JUDGE_URL", broken.url)
        assert shop.promote() == (3, "shadow")
        assert 'the judge "scripted" could not run' in shop.run("diffs").stdout


def test_the_gate_judges_a_state_that_was_set_past_shadow(shop):
    shop.shadow(lambda: YES[0], lambda: NO, compare="meaning")
    shop.run("set", "RETURNS", "true")
    shop.configure(judged=False)
    assert shop.checks("gate", "final")["wording"].startswith("hold")
    shop.configure()
    assert shop.checks("gate", "final")["wording"].startswith("fail")


@pytest.mark.parametrize("turns", [0, RUNS - 1])
def test_the_gate_holds_on_wording_that_too_few_shadow_runs_compared(shop, turns):
    shop.shadow(lambda: YES[0], lambda: YES[1], turns, compare="meaning")
    shop.run("set", "RETURNS", "true")
    assert shop.checks("gate", "final")["wording"].startswith(f"hold: {turns} of {RUNS} shadow runs")
    shop.configure("accept_unjudged = true")
    assert shop.checks("gate", "final")["wording"].startswith("pass: accept_unjudged")


def test_an_unmarked_lead_is_posted_once_and_listed(shop, provider, console):
    def hand_off():
        urlopen(f"{provider.url}/leads", data=b"topic=returns").close()
        return {"message": "A colleague will call.", "handoff": True}

    shop.shadow(hand_off, hand_off, turns=6, baseline=1)
    assert provider.requests == ["POST /leads"] * 6
    (write,) = shop.report("effects", "--unmarked")["unmarked"]
    assert (write["state"], write["place"], write["turns"]) == ("RETURNS", f"{provider.url}/leads", 6)
    assert write["source"] in shop.run("effects", "--unmarked").stdout
    operator = console()
    assert "1 write(s) that no @effect covers" in operator.section("attention")
    assert write["source"] in operator.section("unmarked")


@effect
def open_ticket(urgent, queue):
    pass


def ticketing(urgent, queue="returns"):
    """An engine whose tickets are urgent, or not, in turn."""
    choices = cycle(urgent)

    def engine():
        open_ticket(next(choices), queue)
        return "Done."

    return engine


def test_a_noisy_argument_holds_until_the_floor_is_known_well_enough(shop, console):
    shop.configure("noise_margin = 0.3")
    # Legacy's answer and its baseline play take turns, so they differ on every other turn, as the graph does.
    shop.shadow(ticketing([False, False, False, True]), ticketing([False, True]), baseline=1)
    assert shop.promote() == (3, "shadow")
    assert "baseline plays" in shop.checks()["shadow"]
    shop.talk(40 - RUNS)
    told = shop.checks()["shadow"]
    assert "effects.open_ticket.urgent is within" in told
    assert "with 99% confidence the gap is at most +24.4% (30.0% is allowed)" in told
    assert shop.run("diffs").stdout.count("20 of 40 (50.0%)") == 2
    assert console().section("noise").count("20 of 40 (50.0%)") == 2
    assert shop.promote() == (0, "5%")


def test_noise_in_one_field_excuses_no_other(shop):
    shop.configure("noise_margin = 1")
    shop.shadow(ticketing([False, True]), ticketing([True], queue="sales"), baseline=1)
    assert shop.checks()["shadow"].startswith("fail")
    assert "effects.open_ticket.queue differs beyond legacy's own noise" in shop.checks()["shadow"]


def test_an_amount_of_money_is_never_noise(shop):
    shop.configure("noise_margin = 1")
    price = cycle(["It is $10.", "It is $20.", "It is $30."]).__next__
    shop.shadow(price, price, compare="meaning", baseline=1)
    assert shop.promote() == (1, "shadow")
    assert "never noise (an amount of money)" in shop.checks()["shadow"]


def test_the_console_shows_unjudged_wording_as_text_and_then_the_verdicts(shop, asking, console):
    help_ = asking("Help.")
    shop.shadow(help_, lambda: help_() and f"{NO} {SCRIPT}", compare="meaning")
    operator = console()
    assert f"100% of {RUNS} model calls replayed" in operator.section("states")
    assert "RETURNS has unjudged wording" in operator.section("attention")
    assert ("&lt;script&gt;" in operator.section("noise"), SCRIPT in operator.page()) == (True, False)
    assert not shop.judge.requests
    shop.run("diffs")
    assert f"says something else than legacy in {RUNS} of {RUNS}" in operator.section("attention")


@pytest.mark.parametrize(
    ("graph", "alert"),
    [
        (lambda: NO, "RETURNS differed in all 3 shadow runs"),
        (lambda: crash({}), "RETURNS crashed in 3 of 3 shadow run(s)"),
        (lambda: YES[0], "Nothing needs attention"),
    ],
)
def test_a_shadow_that_always_differs_or_crashes_needs_attention(shop, console, graph, alert):
    shop.shadow(lambda: YES[0], graph, turns=3)
    assert alert in console().section("attention")


def test_the_simulation_fails_a_graph_that_is_wrong_where_legacy_never_is():
    (graph,) = (each for each in simulate_promotion.GRAPHS if each.fault == "next_state")
    judge = {"judge_fails_same": 0, "judge_passes_different": 0}
    options = Namespace(days=1, turns_a_day=160, asks_a_day=2, baseline=1, **judge)
    assert simulate_promotion.shadow(graph, 0, options) == ["hold", "fail"]
