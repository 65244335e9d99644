"""The page in headless Chromium."""

from contextlib import ExitStack, closing

import httpx
import pytest

from tests.console.chromium import chromium
from tests.console.conftest import SCRIPT, TOKEN
from tests.console.nginx import tls_proxy
from tests.store.fleet import engine_of, fleet
from tests.store.fleet_worker import build
from tests.waiting import eventually
from turnout import ConversationKey, Turn

__all__ = ["fleet"]

on_sqlite = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser, console):
    """Opens pages, and closes them before their console stops: an open one keeps asking."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(browser.new_page(**options)))


@on_sqlite
def test_an_operator_signs_in_sets_and_rolls_back_a_real_worker_on_a_phone(fleet, console, tab):
    worker = fleet.start()
    page = tab(viewport={"width": 390, "height": 800})
    page.goto(str(console(fleet.url, token=TOKEN).base_url))
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Sign in").click()

    page.get_by_label("Set AUTH").click()
    page.get_by_role("combobox").select_option("true")
    page.get_by_role("textbox", name="Reason").fill("go")
    page.get_by_role("textbox", name="Your name").fill("Ana")
    page.keyboard.press("Enter")
    page.get_by_text("AUTH is set to true").wait_for()
    assert engine_of(worker) == "graph"
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.get_by_role("button", name="Roll back AUTH").click()
    page.get_by_text("AUTH is back on legacy").wait_for()
    assert "1 of 1 live workers confirmed in" in page.inner_text("#result")
    assert engine_of(worker) == "legacy"
    page.reload()
    assert len(fleet.json("history")["changes"]) == 2


@on_sqlite
def test_text_stays_text_even_without_the_policy_and_no_request_leaves_the_origin(fleet, console, tab):
    with closing(build(lambda turn: turn.user_input, store=fleet.url)) as worker:
        fleet.run("set", "AUTH", "shadow", "--by", SCRIPT, "--reason", f"{SCRIPT}\ud83d")
        worker.dispatch(Turn(ConversationKey("t", "a", "1"), "AUTH", SCRIPT))
        eventually(lambda: fleet.json("diffs")["groups"])
    origin, requested = str(console(fleet.url).base_url), []
    page = tab(bypass_csp=True)
    page.on("request", lambda request: requested.append(request.url))
    page.goto(origin)
    for section in ("#differences", "#history", "#states"):
        assert "<script>document.title='ran'</script>" in page.inner_text(section)
    assert "script" in "".join(page.locator("#differences mark").all_inner_texts())
    assert page.title().endswith("turnout console")
    assert page.locator("body script, img").count() == 0
    assert set(requested) == {f"{origin}/", f"{origin}/console.css", f"{origin}/console.js"}


@pytest.mark.parametrize("store_url", ["postgresql"], indirect=True)
def test_an_incident_on_postgres_behind_a_tls_proxy(fleet, console, tab, tmp_path):
    direct = console(fleet.url, token=TOKEN).base_url
    with closing(build(store=fleet.url)) as worker, tls_proxy(direct, tmp_path) as address:
        fleet.run("set", "AUTH", "true", "--by", "Bo")
        page = tab(ignore_https_errors=True)
        page.goto(address)
        page.get_by_label("Token").fill(TOKEN)
        page.get_by_label("Your name").fill("Ana")
        page.get_by_role("button", name="Sign in").click()

        page.get_by_label("Set AUTH").click()
        page.get_by_role("textbox", name="Or type a value").fill("1")
        page.get_by_role("textbox", name="Reason").fill("ramp")
        page.get_by_role("button", name="Apply").click()
        page.get_by_role("button", name="Set 1%").click()
        page.get_by_text("AUTH is set to 1%").wait_for()
        page.get_by_label("Why roll AUTH back").fill("codes rejected")
        page.get_by_role("button", name="Roll back AUTH").click()
        page.get_by_text("AUTH is back on legacy").wait_for()
        assert worker.standing("AUTH").summary == "legacy"
        assert [
            (c["author"], c["before"], c["after"], c["reason"]) for c in fleet.json("history")["changes"]
        ] == [
            ("Ana", "1%", "false", "codes rejected"),
            ("Ana", "true", "1%", "ramp"),
            ("Bo", "", "true", ""),
        ]

        cookies = page.context.cookies()
        assert {cookie["secure"] for cookie in cookies} == {True}
        copy = {"Cookie": "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies)}
        assert httpx.get(direct, headers=copy, trust_env=False, timeout=60).status_code == 200
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Token").wait_for()
        assert page.url == f"{address}/"
        assert httpx.get(direct, headers=copy, trust_env=False, timeout=60).status_code == 401


@on_sqlite
def test_the_page_keeps_current_around_a_half_filled_form_which_cannot_undo_a_rollback(fleet, console, tab):
    with closing(build(store=fleet.url)) as worker:
        fleet.run("set", "AUTH", "5%")
        page = tab()
        page.goto(str(console(fleet.url).base_url))
        page.get_by_label("Set AUTH").click()
        page.get_by_role("combobox").select_option("25%")
        page.get_by_role("textbox", name="Your name").fill("Ana")
        page.get_by_role("textbox", name="Reason").fill("half")

        fleet.run("rollback", "AUTH", "--by", "Bo")
        page.locator("#states").get_by_text("AUTH=false").wait_for()
        page.keyboard.type(" typed")
        page.keyboard.press("Enter")
        page.locator("#result").get_by_text("AUTH was changed by Bo").wait_for()
        assert worker.standing("AUTH").summary == "legacy"

        page.get_by_role("button", name="Apply").click()
        page.get_by_text("AUTH is set to 25%").wait_for()
        assert fleet.json("history")["changes"][0]["reason"] == "half typed"
