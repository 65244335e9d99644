import logging
import shutil
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import httpx
import pytest
from typer.testing import CliRunner

from debt_assistant.cli import app
from debt_assistant.erp import sources
from debt_assistant.erp.errors import ErpError
from debt_assistant.ingestion.staging import Staging
from debt_assistant.records.repository import Records
from debt_assistant.sandbox.erp import Party, Receivable, SkippingClock
from debt_assistant.sandbox.server import Fault, Response
from debt_assistant.services import Services
from debt_assistant.settings import Settings

TODAY = date(2026, 6, 1)
ANA = Party(7, "Ana Exemplo", "123.456.789-09", "(81) 98765-0001")
LISTS = {"bling": "/contas/receber", "omie": "/pesquisartitulos", "sankhya": "/service.sbr"}
TYPED = {
    "bling": {"client_id": "acme", "client_secret": "acme-secret"},
    "omie": {"app_key": "acme", "app_secret": "acme-secret"},
    "sankhya": {"client_id": "acme", "client_secret": "acme-secret", "x_token": "acme-token"},
}
each_erp = pytest.mark.parametrize("name", sources.NAMES)


@contextmanager
def opened(url, **settings):
    with closing(Records(url)) as records, closing(Services(Settings(**settings), records)) as services:
        records.of("acme").add_contractor("Acme")
        yield services


@pytest.fixture
def services(migrated, tmp_path):
    shutil.copy(migrated, tmp_path / "debts.db")
    with opened(f"sqlite:///{tmp_path}/debts.db") as services:
        yield services


def sandbox(services, name):
    return services.sandboxes.sandboxes[name]


def titles(count):
    return [Receivable(n, ANA, 1000 + n, TODAY - timedelta(5)) for n in range(1, count + 1)]


def consent(services):
    return httpx.get(sources.bling_consent_url(services, "acme", "s"), trust_env=False).json()["code"]


def connected(services, name, book):
    sandbox(services, name).books["acme"] = book
    code = {"code": consent(services)} if name == "bling" else {}
    sources.connect(services, "acme", name, TYPED[name] | code)
    sandbox(services, name).requests.clear()
    return sandbox(services, name)


def read(services, name, **options):
    return sources.receivables(services, "acme", name, today=TODAY, **options)


def failure(services, name, **options):
    with pytest.raises(ErpError) as raised:
        read(services, name, **options)
    return raised.value


def calls(erp, path):
    return sum(path in request.path for request in erp.requests)


@each_erp
def test_the_sample_account_yields_open_balances_and_nothing_else(services, name):
    batch = sources.receivables(services, "acme", name)
    assert sources.uses_sample(services, "acme", name)
    assert sorted((d.reference, d.name, d.document, d.phone, d.amount_cents) for d in batch.debts) == [
        ("5000000001", "Carla Exemplo", "52998224725", "5581987650011", 100_000),
        ("5000000002", "Carla Exemplo", "52998224725", "5581987650011", 1_999),
        ("5000000003", "José Exemplo", "39053344705", "5511987650012", 30_000),
        ("5000000004", "Pão & Cia Exemplo", "11222333000181", "5521987650013", 149_990),
    ]
    assert [(r.cells[0], r.column) for r in batch.rejected] == [("5000000005", "CPF/CNPJ")]
    assert sources.receivables(services, "acme", name) == batch


@each_erp
@pytest.mark.parametrize("count", [0, 1, 100, 201])
def test_every_page_is_read(services, name, count):
    connected(services, name, titles(count))
    seen = []
    batch = read(services, name, progress=seen.append)
    assert [debt.amount_cents for debt in batch.debts] == list(range(1001, 1001 + count))
    assert max(seen, default=0) == count


@each_erp
def test_no_day_of_ten_years_is_missed_and_today_is_not_overdue(services, name):
    ages = [0, 1, 364, 365, 366, 367, 730, 731, 3653]
    book = [Receivable(age + 1, replace(ANA, id=age + 1), 100, TODAY - timedelta(age)) for age in ages]
    connected(services, name, book)
    assert sorted((TODAY - debt.due_date).days for debt in read(services, name).debts) == ages[1:]


@each_erp
def test_each_of_many_customers_is_found(services, name):
    connected(
        services, name, [replace(t, party=replace(ANA, id=t.id, name=f"N {t.id}")) for t in titles(101)]
    )
    assert [debt.name for debt in read(services, name).debts] == [f"N {n}" for n in range(1, 102)]


@each_erp
def test_a_bad_title_is_rejected_and_a_bad_phone_only_noted(services, name):
    one, two, three = titles(3)
    wrong, unreachable = Party(8, "Bia", "123.456.789-00"), replace(ANA, id=9, mobile="(81) 123")
    connected(
        services, name, [replace(one, cents=-5), replace(two, party=wrong), replace(three, party=unreachable)]
    )
    batch = read(services, name)
    assert [(r.cells[0], r.column) for r in batch.rejected] == [("1", "Saldo"), ("2", "CPF/CNPJ")]
    assert [(d.reference, d.phone) for d in batch.debts] == [("3", None)]
    assert [w.column for w in batch.warnings] == ["Telefone"]


@each_erp
@pytest.mark.parametrize(
    ("kind", "error"), [("429", "limited"), ("500", "unavailable"), ("lost_reply", None)]
)
def test_a_passing_fault_is_outlasted_and_a_lasting_one_returns_nothing(services, name, kind, error):
    erp = connected(services, name, titles(150))
    erp.inject(Fault(kind, path=LISTS[name], after=1, times=2))
    assert len(read(services, name).debts) == 150
    erp.skip(61)
    erp.inject(Fault(kind, path=LISTS[name], after=1, times=99))
    assert failure(services, name).kind == (error or "unavailable")


@each_erp
def test_a_reply_of_unknown_shape_is_never_an_empty_import(services, name, monkeypatch):
    erp = connected(services, name, titles(1))
    for body in (b"<html>maintenance</html>", {"surprise": []}):
        monkeypatch.setattr(erp, "handle", lambda _, body=body: Response(200, body))
        assert failure(services, name).kind in ("unavailable", "incomplete")


@each_erp
def test_secrets_stay_out_of_errors_and_logs(services, name, caplog):
    caplog.set_level(logging.DEBUG)
    connected(services, name, titles(1)).inject(Fault("lost_reply", times=99))
    error = failure(services, name)
    shown = "".join(traceback.format_exception(error)) + repr(error) + caplog.text
    assert [value for value in services.vault.get("acme", name).values() if value in shown] in ([], ["acme"])
    assert error.__context__.__context__ is None


@each_erp
def test_a_live_contractor_never_gets_the_sample(tmp_path, name, monkeypatch, services):
    monkeypatch.setattr(sources.ERPS[name], "live_url", services.sandbox_url(name))
    with opened(f"sqlite:///{tmp_path}/live.db", asaas_api_key="made-up", debt_secret_key="k" * 32) as live:
        assert failure(live, name).kind == "not_connected"
    assert not sandbox(services, name).requests


def test_bling_is_paced_under_its_limit_and_stops_at_the_daily_one(services):
    bling, clock = connected(services, "bling", titles(1)), SkippingClock()
    read(services, "bling", clock=clock)
    asked = [repr(request.query) for request in bling.requests]
    assert len(asked) == len(set(asked))
    assert clock.skipped > 0
    bling.daily_limit = 1
    assert failure(services, "bling").kind == "limited"
    assert len(bling.requests) == len(asked) + 1


def test_bling_workers_share_one_refresh(store_url):
    with opened(store_url) as first:
        bling = connected(first, "bling", titles(1))

        def work(_):
            with opened(store_url, debt_sandbox_url=first.sandboxes.url) as worker:
                return len(read(worker, "bling").debts)

        for refreshes in (1, 2):
            bling.skip(21_601)
            bling.inject(Fault("slow", path="/oauth/token", seconds=0.5))
            with ThreadPoolExecutor(3) as pool:
                assert list(pool.map(work, range(3))) == [1, 1, 1]
            assert calls(bling, "/oauth/token") == refreshes


def test_bling_keeps_the_new_refresh_token_when_the_import_then_fails(services):
    bling = connected(services, "bling", titles(1))
    bling.skip(21_601)
    bling.inject(Fault("500", path="/contas", after=1, times=5))
    assert failure(services, "bling").kind == "unavailable"
    bling.skip(21_601)
    assert len(read(services, "bling").debts) == 1


def test_a_lost_bling_refresh_is_not_repeated_and_ends_in_reconnecting(services):
    bling = connected(services, "bling", titles(1))
    bling.skip(21_601)
    bling.inject(Fault("lost_reply", path="/oauth/token"))
    outcomes = [(failure(services, "bling").kind, calls(bling, "/oauth/token")) for _ in range(3)]
    assert outcomes == [("unavailable", 1), ("reconnect", 2), ("reconnect", 2)]


@pytest.mark.parametrize("kind", ["429", "500", "lost_reply"])
def test_a_bling_code_is_sent_once(services, kind):
    sandbox(services, "bling").inject(Fault(kind, path="/oauth/token"))
    with pytest.raises(ErpError):
        connected(services, "bling", [])
    assert calls(sandbox(services, "bling"), "/oauth/token") == 1
    assert services.vault.names("acme") == []


def test_omie_waits_out_the_redundancy_rule_after_a_lost_reply(services):
    omie, clock = connected(services, "omie", titles(1)), SkippingClock()
    omie.inject(Fault("lost_reply"))
    assert len(read(services, "omie", clock=clock).debts) == 1
    assert calls(omie, LISTS["omie"]) == 3
    assert 59 < clock.skipped < 65


def test_a_blocked_omie_app_is_left_alone(services):
    omie = connected(services, "omie", titles(1))
    omie.block("acme")
    assert [failure(services, "omie").kind for _ in range(2)] == ["limited", "limited"]
    assert len(omie.requests) == 1


@pytest.mark.parametrize(("name", "left"), [("omie", 100), ("omie", 149), ("sankhya", 50)])
def test_titles_that_move_between_pages_fail_the_import(services, name, left):
    erp = connected(services, name, titles(150))
    error = failure(services, name, progress=lambda _: erp.books.update(acme=titles(left)))
    assert error.kind == "incomplete"


@pytest.mark.parametrize(("noticed", "queries"), [(True, 3), (False, 4)])
def test_a_sankhya_token_that_runs_out_mid_import_is_renewed(services, noticed, queries):
    sankhya, clock = connected(services, "sankhya", titles(51)), SkippingClock()
    wait = clock.sleep if noticed else sankhya.skip
    batch = read(services, "sankhya", clock=clock, progress=lambda done: done == 50 and wait(301))
    assert len(batch.debts) == 51
    assert (calls(sankhya, "/authenticate"), calls(sankhya, LISTS["sankhya"])) == (2, queries)


def test_a_sankhya_error_under_http_200_is_an_error(services):
    connected(services, "sankhya", titles(1)).forbidden.add("Parceiro")
    assert "refused the query on Parceiro" in str(failure(services, "sankhya"))


@pytest.mark.parametrize(
    ("name", "status", "body", "kind", "attempts"),
    [
        ("sankhya", 400, {"error": {"codigo": "GTW3003"}}, "unavailable", 5),
        ("sankhya", 401, {"mensagem": {"codigo": "GTW3503"}}, "unavailable", 5),
        ("sankhya", 403, {"error": {"codigo": "GTW3403"}}, "reconnect", 2),
        ("sankhya", 403, {"error": {"codigo": "4303"}}, "reconnect", 1),
        ("omie", 500, {"faultcode": "SOAP-ENV:Client-5001"}, "unavailable", 1),
        (
            "omie",
            200,
            {"faultcode": "", "faultstring": "Já existe uma requisição desse método"},
            "limited",
            5,
        ),
        ("bling", 401, {"error": {"type": "invalid_token"}}, "reconnect", 2),
        ("bling", 403, {"error": {"type": "insufficient_scope"}}, "reconnect", 1),
    ],
)
def test_a_refusal_is_retried_by_its_meaning(services, monkeypatch, name, status, body, kind, attempts):
    erp = connected(services, name, titles(1))
    usual = erp.handle
    monkeypatch.setattr(
        erp, "handle", lambda r: Response(status, body) if LISTS[name] in r.path else usual(r)
    )
    assert (failure(services, name).kind, calls(erp, LISTS[name])) == (kind, attempts)


@pytest.fixture
def command(services, monkeypatch):
    monkeypatch.setenv("DEBT_DATABASE_URL", services.records.url)
    monkeypatch.setenv("DEBT_SANDBOX_URL", services.sandboxes.url)

    def run(name, lines, *more, tenant="acme"):
        sandbox(services, name).books["acme"] = titles(1)
        typed = "\ufeff" + "".join(f"{line} \r\n" for line in lines)
        return CliRunner().invoke(app, ["connect", name, "--tenant", tenant, *more], input=typed)

    return run


@each_erp
def test_connect_stores_credentials_for_one_contractor_and_remove_forgets_them(services, command, name):
    result = command(name, [*TYPED[name].values(), consent(services)])
    assert result.exit_code == 0, result.exception
    assert "acme-secret" not in result.output
    assert [debt.reference for debt in read(services, name).debts] == ["1"]
    assert "1" not in [debt.reference for debt in sources.receivables(services, "other", name).debts]
    assert command(name, [], "--remove").exit_code == 0
    assert services.vault.names("acme") == []


@pytest.mark.parametrize(
    ("name", "lines", "tenant", "cause"),
    [
        ("omie", ["acme", "acme-secret"], "nobody", "No contractor"),
        ("omie", ["acme"], "acme", "app_secret is missing"),
        ("omie", ["acme", "mistyped"], "acme", "refuses the app key"),
        ("sankhya", ["acme", "acme-secret", "mistyped"], "acme", "refuses the credentials (4405)"),
        ("bling", ["acme", "acme-secret", "mistyped"], "acme", "refuses the app's credentials"),
        ("bling", ["acme", "acme-secret", "http://127.0.0.1/?code=c&state=old"], "acme", "another attempt"),
    ],
)
def test_connect_names_what_is_wrong_and_stores_nothing(services, command, name, lines, tenant, cause):
    message = str(command(name, lines, tenant=tenant).exception)
    assert cause in message
    assert "mistyped" not in message
    assert services.vault.names(tenant) == []


@each_erp
def test_a_title_that_turns_up_rejected_keeps_its_debt(services, name):
    staging, now = Staging(services.records, "acme"), datetime.now(UTC)
    kept, gone = titles(2)
    erp = connected(services, name, [kept, gone])
    clock = SkippingClock()
    staging.put("first", name, read(services, name, clock=clock), now)
    assert staging.load("first", now).added == 2

    erp.books["acme"] = [replace(kept, party=replace(ANA, document="123"))]
    batch = read(services, name, clock=clock)
    staging.put("second", name, batch, now)
    assert (len(batch.rejected), staging.load("second", now).closed) == (1, 1)
    ledger = services.records.of("acme")
    assert ledger.account(ledger.find_debtor("document", "12345678909"), TODAY).balance_cents == kept.cents
