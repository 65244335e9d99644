"""Who is let in, and which requests may change a flag."""

import re
import subprocess
import sys

import httpx
import pytest
from typer.testing import CliRunner

from tests.console.conftest import TOKEN
from turnout._cli.app import app


def test_a_change_needs_a_post_from_the_page_itself(world, console):
    operator = console()
    form = {"state": "AUTH", "form_token": operator.form_token()}
    assert operator.get("/rollback", params=form).status_code == 405
    for token in ("", "wrong", "é"):
        assert operator.post("/rollback", data={**form, "form_token": token}).status_code == 403
    for headers in (
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert operator.post("/rollback", data=form, headers=headers).status_code == 403
    assert operator.post("/rollback", data={"state": "AUTH"}, headers={"Authorization": "Bearer"}).is_error
    assert world.run("history")[1]["changes"] == []
    assert operator.post("/rollback", data=form, headers={"Origin": str(operator.base_url)}).is_success


def test_without_a_token_only_loopbacks_names_are_answered_and_never_in_a_frame(world, console):
    operator = console()
    expected = {"localhost:1": 200, "[::1]:1": 200, "rebound.test": 421, "127.0.0.1.rebound.test": 421}
    for host, status in expected.items():
        answer = operator.get("/", headers={"Host": host})
        assert answer.status_code == status
        assert re.match(
            "default-src 'none'.*frame-ancestors 'none'", answer.headers["content-security-policy"]
        )


def test_a_token_admits_by_login_or_by_header(world, console, monkeypatch):
    operator = console(token=TOKEN)
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "turnout_console=9999999999.00"}):
        answer = operator.get("/", headers=headers)
        assert (answer.status_code, "AUTH" in answer.text) == (401, False)
        assert operator.post("/rollback", data={"state": "AUTH"}, headers=headers).status_code == 401
    assert operator.post("/login", data={"token": "é"}).status_code == 401
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    assert "back on legacy" in operator.post("/rollback", data={"state": "AUTH"}, headers=bearer).text

    answer = operator.post("/login", data={"token": TOKEN})
    cookie = answer.history[0].headers["set-cookie"]
    assert answer.status_code == 200
    assert re.search("HttpOnly.*SameSite=strict", cookie)
    assert TOKEN not in cookie
    assert operator.post("/rollback", data={"state": "AUTH"}).status_code == 403

    monkeypatch.setattr("turnout._console.access.SESSION_SECONDS", -1)
    assert operator.post("/login", data={"token": TOKEN}).status_code == 401


@pytest.mark.parametrize(
    ("token", "told"), [("", "needs a token"), (" ", "needs a token"), ("short", "16 or")]
)
def test_it_does_not_start_beyond_loopback_without_a_good_token(token, told, mocker):
    listen = mocker.patch("turnout._cli.console.listen", side_effect=AssertionError)
    result = CliRunner().invoke(app, ["console", "--host", "0.0.0.0"], env={"TURNOUT_CONSOLE_TOKEN": token})
    assert (result.exit_code, told in result.stderr, listen.called) == (2, True, False)


def test_the_command_serves_on_loopback_with_nothing_but_a_store(tmp_path):
    command = [sys.executable, "-m", "turnout", "console", "--port", "0", "--store", "sqlite:///store.db"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            page = httpx.get(address, trust_env=False, timeout=60).text
        finally:
            process.terminate()
    assert "No worker has ever reported here" in page
    assert "turnout.toml: no such file" in page
