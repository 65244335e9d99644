import logging

import pytest

from agent_gateway.access import Access
from agent_gateway.serving import serve
from agent_gateway.settings import Settings
from tests.gateway.running import in_process
from turnout import ConfigError

TIM, ALL = "key-of-tim-for-tests==", "key-of-all-for-tests"
QUERY = "?tenant_id=loja&agent_id=debt"
BODY = {"tenant_id": "loja", "payload": {"session_id": "s", "message": "oi"}}
OF_A_TENANT = [
    ("POST", "/gateway/message"),
    ("POST", "/debug/route"),
    ("GET", f"/conversations/s{QUERY}"),
    ("DELETE", f"/conversations/s{QUERY}"),
    ("GET", f"/conversations/s/reports/r{QUERY}"),
    ("GET", "/metrics"),
]


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    keys = {"GATEWAY_API_KEYS": f"{TIM}=tim, oi; {ALL}=*"}
    with in_process(tmp_path_factory.mktemp("locked"), keys) as server:
        yield server


@pytest.mark.parametrize(("method", "path"), OF_A_TENANT)
def test_a_key_opens_its_own_tenants_only(locked, method, path):
    def status(key):
        headers = {"X-API-Key": key} if key else {}
        return locked.client.request(method, path, json=BODY, headers=headers).status_code

    assert [status(key) for key in (None, ALL[:-1], b"\xe9" * 20, TIM)] == [401, 401, 401, 403]
    assert status(ALL) in (200, 404)


def test_no_key_is_printed_at_the_start(tmp_path, capsys):
    with in_process(tmp_path, {"GATEWAY_API_KEYS": f"{TIM}=tim"}):
        output = "".join(capsys.readouterr())
    assert ("Access: API keys" in output, TIM in output) == (True, False)


def test_a_bearer_key_works_under_any_host_name(locked, caplog):
    caplog.set_level(logging.INFO, "agent_gateway")
    headers = {"Authorization": f"bearer {TIM}", "Host": "gateway.example"}
    assert locked.client.post("/gateway/message", json=BODY | {"tenant_id": "oi"}, headers=headers).is_success
    assert [locked.client.get("/agents", headers=sent).status_code for sent in (headers, {})] == [200, 401]
    assert locked.client.get("/health").json()["status"] == "ok"
    assert ("GET /agents 200" in caplog.text, TIM in caplog.text) == (True, False)


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:1", 200), ("page.example", 403), ("127.0.0.1.page.example", 403)],
)
def test_without_keys_the_host_must_be_loopback(shared, host, status):
    assert shared.client.get("/agents", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "kind", ["text/plain", "application/x-www-form-urlencoded", "text/plain;application/json"]
)
def test_what_a_web_page_can_post_is_refused(shared, kind):
    assert (
        shared.client.post("/gateway/message", json=BODY, headers={"Content-Type": kind}).status_code == 415
    )


def test_without_keys_it_will_not_listen_beyond_loopback(monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("It listened."))
    with pytest.raises(ConfigError, match="set GATEWAY_API_KEYS"):
        serve("0.0.0.0", 0, 1)


@pytest.mark.parametrize("keys", [ALL, f"{ALL}=", "short=*", f"{ALL}=a,{TIM}=b", f"{ALL}=a;{ALL}=b"])
def test_a_malformed_key_stops_the_start_and_is_not_shown(keys):
    with pytest.raises(ConfigError, match="GATEWAY_API_KEYS: entry") as refused:
        Access(Settings(gateway_api_keys=keys))
    assert ALL not in str(refused.value)
