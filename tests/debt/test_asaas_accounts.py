"""Subaccounts, webhooks and settings, with the real client against the Asaas sandbox."""

from dataclasses import replace
from datetime import date

import httpx
import pytest

from debt_assistant.payment.accounts import Registration, follow_approval, open_subaccount
from debt_assistant.payment.asaas import AsaasRefused, AsaasUnavailable
from debt_assistant.records.repository import Records
from debt_assistant.sandbox.asaas import AsaasSandbox
from debt_assistant.sandbox.asaas_keys import SAMPLE_ACCOUNTS, key_of
from debt_assistant.sandbox.server import Fault, Response, Sandbox, SandboxServer
from debt_assistant.services import Services
from debt_assistant.settings import Settings
from tests.debt.test_asaas import FAULTS, charge
from turnout import ConfigError

SHOP = Registration(
    name="Loja Nova",
    email="loja@example.com",
    document="11222333000181",
    phone="5581987650009",
    income_cents=2_500_050,
    postal_code="50030230",
    address="Rua Exemplo",
    address_number="10",
    neighbourhood="Centro",
    company_type="LIMITED",
)


class Receiver(Sandbox):
    """Reads the sandbox's state before it answers, as a real receiver reads the charge."""

    def handle(self, request):
        return Response(httpx.get(f"{self.asaas_url}/_state", trust_env=False).status_code)


@pytest.fixture
def server(clock):
    with SandboxServer({"asaas": AsaasSandbox(clock), "hook": Receiver()}) as server:
        server.sandboxes["hook"].asaas_url = server.sandboxes["asaas"].url
        server.sandboxes["asaas"].rate_limit_reset = 0
        yield server


@pytest.fixture
def sandbox(server):
    return server.sandboxes["asaas"]


@pytest.fixture
def records(tmp_path):
    records = Records(f"sqlite:///{tmp_path / 'debts.db'}")
    yield records
    records.close()


@pytest.fixture
def services(server, records):
    settings = Settings(
        debt_sandbox_url=server.url, asaas_webhook_url=f"{server.url}/hook/in", asaas_timeout=1
    )
    services = Services(settings, records)
    services.asaas()
    return services


def set_up(sandbox):
    """How many PIX keys and webhooks the only subaccount has."""
    [account] = sandbox.accounts
    return [
        sum(item["account"] == account["id"] for item in items)
        for items in (sandbox.pix_keys, sandbox.webhooks)
    ]


@pytest.mark.parametrize(
    "registration",
    [SHOP, replace(SHOP, document="12345678909", company_type=None, birth_date=date(1990, 1, 2))],
)
def test_opening_twice_makes_one_account_which_gets_the_charges(services, sandbox, registration):
    assert [open_subaccount(services, "shop", registration) for _ in range(2)] == ["opened", "opened"]
    with pytest.raises(AsaasRefused, match="invalid_billingType"):
        charge(services.asaas("shop"))
    assert (follow_approval(services, "shop", SHOP.email), set_up(sandbox)) == ("pending", [0, 1])
    sandbox.approve(sandbox.accounts[0]["id"])
    assert [follow_approval(services, "shop", SHOP.email) for _ in range(2)] == ["approved", "approved"]
    charge(services.asaas("shop"))
    assert set_up(sandbox) == [1, 1]
    assert sandbox.charges[0]["account"] == sandbox.accounts[0]["id"]
    assert services.vault.names("shop") == ["asaas"]


@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.parametrize("path", ["/accounts", "/webhooks"])
def test_no_fault_makes_a_second_account(services, sandbox, kind, path):
    sandbox.inject(Fault(kind, "POST", path, seconds=2))
    if kind == "500":
        with pytest.raises(AsaasUnavailable):
            open_subaccount(services, "shop", SHOP)
    lost = path == "/accounts" and kind not in ("429", "500")
    assert {open_subaccount(services, "shop", SHOP) for _ in range(2)} == {"key_lost" if lost else "opened"}
    assert set_up(sandbox) == ([0, 0] if lost else [0, 1])


@pytest.mark.parametrize("document", [SHOP.document, "12ABC34501DE35"])
def test_a_rerun_waits_for_an_account_that_shows_up_late(services, sandbox, document):
    sandbox.list_lag = 6
    sandbox.inject(Fault("lost_reply", "POST", "/accounts"))
    with pytest.raises(AsaasUnavailable):
        open_subaccount(services, "shop", SHOP)
    assert open_subaccount(services, "shop", replace(SHOP, document=document)) == "key_lost"
    assert len(sandbox.accounts) == 1


def test_another_tenant_s_account_is_never_adopted_and_ours_is_no_fallback(services, sandbox):
    open_subaccount(services, "shop", SHOP)
    assert open_subaccount(services, "other", SHOP) == "exists"
    assert open_subaccount(services, "shop", replace(SHOP, document="12ABC34501DE35")) == "exists"
    assert len(sandbox.accounts) == 1
    for tenant in ("other", "", "plataforma", "platform"):
        with pytest.raises(AsaasRefused, match="no_subaccount"):
            services.asaas(tenant)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"postal_code": "00000000"}, "invalid_postalCode"),
        ({"phone": "47999999999"}, "invalid_mobilePhone"),
        ({"document": "11222333000180"}, "invalid_object"),
    ],
)
def test_a_refused_registration_can_be_corrected(services, change, code):
    with pytest.raises(AsaasRefused, match=code):
        open_subaccount(services, "shop", replace(SHOP, **change))
    assert open_subaccount(services, "shop", SHOP) == "opened"


def test_keys_still_work_after_the_sandbox_restarts(services, records, clock):
    open_subaccount(services, "shop", SHOP)
    with SandboxServer({"asaas": AsaasSandbox(clock)}) as restarted:
        again = Services(Settings(debt_sandbox_url=restarted.url), records)
        for tenant in (None, "shop", *SAMPLE_ACCOUNTS):
            charge(again.asaas(tenant))
        assert len({item["account"] for item in restarted.sandboxes["asaas"].charges}) == 4


def test_a_subaccount_s_key_is_not_sent_to_another_host(server, sandbox, records):
    def live(url):
        return Services(Settings(asaas_api_key=key_of("platform"), asaas_url=url), records)

    assert open_subaccount(live(sandbox.url), "shop", SHOP) == "opened"
    with pytest.raises(ConfigError, match="was opened at"):
        live(f"{server.url}/hook").asaas("shop")
    with pytest.raises(AsaasRefused, match="no_subaccount"):
        live(sandbox.url).asaas(SAMPLE_ACCOUNTS[0])


def test_each_account_s_events_carry_its_own_token(services, server, sandbox):
    open_subaccount(services, "shop", SHOP)
    sandbox.accounts[0]["approval"] = "APPROVED"
    tenants = ["plataforma", "shop", SAMPLE_ACCOUNTS[0]]
    for tenant in (None, *tenants[1:]):
        body = {"id": charge(services.asaas(tenant)).id, "twice": True}
        httpx.post(f"{sandbox.url}/_pay", json=body, trust_env=False).raise_for_status()
    received = list(server.sandboxes["hook"].requests)
    seen = {request.query["tenant"][0]: request.headers["asaas-access-token"] for request in received}
    assert seen == {tenant: services.webhook_token_for(tenant) for tenant in tenants}
    assert len(set(seen.values())) == 3
    assert [request.json()["event"] for request in received] == ["PAYMENT_RECEIVED"] * 6
    assert received[0].body == received[1].body
    assert {delivery["status"] for delivery in sandbox.deliveries} == {200}


def test_the_sandbox_sends_webhooks_only_over_plain_loopback(services, server, sandbox):
    asaas = services.asaas()
    asaas.ensure_webhook(f"{server.url}/hook/in".replace("http", "https"), services.webhook_token, SHOP.email)
    sandbox.expire(charge(asaas).id)
    assert [delivery["status"] for delivery in sandbox.deliveries] == [200, "not sent: not http on loopback"]


@pytest.mark.parametrize(("prefix", "host"), [("prod", "api"), ("hmlg", "api-sandbox")])
def test_the_key_s_prefix_chooses_the_host(prefix, host):
    assert Settings(asaas_api_key=f"$aact_{prefix}_x").live_asaas_url() == f"https://{host}.asaas.com/v3"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"ASAAS_API_KEY": "hidden"}, "single quotes"),
        ({"ASAAS_URL": "http://example.com/v3"}, "ASAAS_URL"),
        ({"ASAAS_WEBHOOK_TOKEN": "hidden"}, "32 to 255"),
        ({"ASAAS_WEBHOOK_TOKEN": "hidden" * 6 + "aaaaa"}, "five equal"),
        ({"ASAAS_WEBHOOK_URL": "https://example.com/in"}, "also set ASAAS_WEBHOOK_TOKEN"),
    ],
)
def test_wrong_settings_stop_the_start_without_showing_a_secret(monkeypatch, values, cause):
    live = {
        "ASAAS_API_KEY": "$aact_hmlg_hidden",
        "DEBT_SECRET_KEY": "k" * 32,
        "DEBT_DATABASE_URL": "sqlite://",
    }
    for name, value in (live | values).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match=cause) as error:
        Settings.from_environment()
    assert "hidden" not in str(error.value)
