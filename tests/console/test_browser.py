"""The page in headless Chromium."""

from contextlib import closing

import pytest

from tests.console.chromium import chromium
from tests.console.conftest import SCRIPT, TOKEN
from tests.store.fleet import engine_of, fleet
from tests.store.fleet_worker import build
from tests.waiting import eventually
from turnout import ConversationKey, Turn

__all__ = ["fleet"]

pytestmark = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page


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
    assert page.title().endswith("turnout console")
    assert page.locator("body script, img").count() == 0
    assert set(requested) == {f"{origin}/", f"{origin}/console.css", f"{origin}/console.js"}
