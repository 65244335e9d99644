"""What an operator in a hurry does to the page, over HTTP."""

import html
import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.console.conftest import TOKEN
from tests.library.support import chain
from tests.release.test_gate import node, on_postgres
from tests.waiting import eventually
from turnout import ConversationKey, Dispatcher, Route, Turn, TurnFailed, effect
from turnout._store.runtime_flags import Change, change_flags
from turnout._store.store import Store

SIGNED = {"name": "Ana", "reason": "checked"}


def changes(world):
    return [(each["author"], each["after"], each["reason"]) for each in world.run("history")[1]["changes"]]


def form_of(section, action):
    """The hidden fields of the first form that posts to `action`."""
    form = re.search(rf'<form method="post" action="{action}".*?</form>', section, re.S)[0]
    return {
        name: html.unescape(value) for name, value in re.findall(r'hidden" name="(\w+)" value="(.*?)"', form)
    }


def test_a_double_click_acts_once_and_its_result_gives_way_to_a_later_change(world, console):
    operator = console()
    form = {**form_of(operator.page(), "/set"), "step": "25%", **SIGNED}
    with ThreadPoolExecutor() as clicks:
        answers = list(clicks.map(lambda _: operator.post("/set", data=form), range(2)))
    assert ["AUTH is set to 25%" in answer.text for answer in answers] == [True, True]
    assert changes(world) == [("Ana", "25%", "checked")]

    world.run("rollback", "AUTH", "--by", "Bo")
    reloaded = operator.get(answers[0].url).text
    assert ("AUTH has been changed again, by Bo" in reloaded, "is now 25%" in reloaded) == (True, False)
    assert "Nothing was changed" in operator.post("/set", data=form).text


def test_a_nameless_rollback_can_be_explained_once(world, console):
    operator = console()
    world.run("set", "AUTH", "true", "--by", "Bo")
    form = form_of(operator.press("/rollback-all"), "/explain")
    assert "now says who and why" in operator.press("/explain", **form, **SIGNED)
    assert "Nothing was changed" in operator.press("/explain", **form, name="Cy", reason="other")
    assert changes(world) == [("Ana", "false", "checked")] * 2 + [("Bo", "true", "")]


def test_a_bare_one_is_a_question_for_a_person_and_true_for_a_program(world, console):
    form = {"state": "AUTH", "value": "1", **SIGNED}
    assert "Did you mean 1% or true?" in console().press("/set", **form)
    assert "pressed the button for true" in console().press("/set", **form | {"value": "20%"}, meant="true")
    assert changes(world) == []
    console(token=TOKEN).post("/set", data=form, headers={"Authorization": f"Bearer {TOKEN}"})
    assert world.worker.standing("AUTH").summary == "graph"


@pytest.mark.parametrize("typed", ["25", "banana"])
def test_a_form_that_came_back_still_cannot_undo_a_rollback_that_it_did_not_show(world, console, typed):
    world.run("set", "AUTH", "5%")
    operator = console()
    form = form_of(operator.page(), "/set")
    world.run("rollback", "AUTH", "--by", "Bo")
    page = operator.post("/set", data={**form, **SIGNED, "value": typed}).text
    for said in ("AUTH was changed by Bo", "AUTH is set to 25%"):
        page = operator.post("/set", data={**form_of(page, "/set"), **SIGNED, "value": "25%"}).text
        assert said in page


def test_the_master_switch_is_lifted_from_the_state_that_it_holds_back(world, console):
    world.run("set", "AUTH", "25%")
    world.run("rollback", "MIGRATE_TO_LANGGRAPH")
    operator = console()
    states = operator.section("states")
    assert re.search(r"holds it back.*which leaves.*AUTH</strong> <span[^>]*>Graph, 25%", states, re.S)
    assert "stays set for any other dispatcher" in states
    assert "is lifted" in operator.press("/lift", **form_of(states, "/lift"), **SIGNED)
    assert world.worker.standing("AUTH").summary == "25%"


def test_a_turn_that_nobody_answered_is_one_alert(world, console):
    world.run("set", "AUTH", "true")
    with Dispatcher(lambda turn: 1 / 0, [Route("AUTH", chain(node))]) as worker:
        with pytest.raises((TurnFailed, ZeroDivisionError)):
            worker.dispatch(Turn(ConversationKey("t", "a", "1"), "AUTH", "crash"))
        worker.flush()
    attention = console().section("attention")
    assert ("AUTH failed 1 turn" in attention, "legacy answered" in attention) == (True, False)


@on_postgres
def test_an_effect_in_doubt_is_settled_on_the_page(world, console):
    tries = []

    @effect
    def charge(order):
        tries.append(order)
        raise TimeoutError

    turn = Turn(ConversationKey("t", "a", "1"), "PAY", "oi", message_id="m-1")
    with Dispatcher(lambda turn: charge("<o-1>"), name="payments") as payments:
        with pytest.raises((TurnFailed, TimeoutError)):
            payments.dispatch(turn)
        operator = console()
        assert "turnout effects --store postgresql://" in operator.section("attention")
        listed = operator.section("effects")
        assert re.search("m-1.*&lt;o-1&gt;", listed, re.S)
        form = {**form_of(listed, "/settle"), "outcome": "performed", **SIGNED}
        assert "not JSON" in operator.press("/settle", **form, result="paid")
        assert "charge is settled" in operator.press("/settle", **form, result='"paid"')
        assert "Nothing was changed" in operator.press("/settle", **{**form, "outcome": "not_performed"})
        assert (payments.dispatch(turn).message, len(tries)) == ("paid", 1)
    assert "in doubt" not in operator.section("attention")


def test_a_drill_is_shown_as_one_and_a_gate_gives_its_next_step(world, console):
    world.run("set", "AUTH", "true")
    operator = console()
    assert re.search(r"AUTH stable.*?Next:.*?earliest.*?\d{4}-\d\d-\d\d", operator.section("gates"), re.S)
    with closing(Store(os.environ["TURNOUT_STORE_URL"])) as store:
        change_flags(store, {"MIGRATE_AUTH_TO_LANGGRAPH": "false"}, Change("drill", "Bo", source="drill"))
    eventually(lambda: "A drill holds AUTH on legacy" in operator.section("attention"))
    assert re.search("Drill: on legacy.*then back to graph", operator.section("states"), re.S)
    assert "held on legacy for a drill" in operator.section("history")


def test_a_mistyped_store_is_named_and_no_state_is_called_legacy(world, console):
    operator = console(f"sqlite:///{world.folder}/mistyped.db")
    assert re.search("No worker has ever reported here.*mistyped.db", operator.section("attention"), re.S)
    states = operator.section("states")
    assert (states.count("Not known"), ">Legacy<" in states) == (2, False)
