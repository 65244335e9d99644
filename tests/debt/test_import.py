import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest
from typer.testing import CliRunner

from debt_assistant.cli import app
from debt_assistant.ingestion.batch import Settled
from debt_assistant.ingestion.load import Loaded, load
from debt_assistant.ingestion.matching import pair
from debt_assistant.ingestion.spreadsheet import read_spreadsheet
from debt_assistant.records.charges import Charges, Instalment
from debt_assistant.records.repository import Records
from debt_assistant.records.values import Terms
from tests.debt.test_spreadsheet import DUE, HEADER, JOAO, ROW, csv, xlsx
from turnout import ConversationKey

NAMED = replace(JOAO, reference="7")
PAID = Settled(JOAO.document, 0, DUE, "7")


@pytest.fixture
def records(store_url):
    with closing(Records(store_url)) as records:
        yield records


def account(records, tenant="t"):
    ledger = records.of(tenant)
    return ledger.account(ledger.find_debtor("document", JOAO.document), date(2026, 12, 31))


def test_simultaneous_and_repeated_imports_add_each_debt_once(records):
    debts = [JOAO, JOAO, replace(JOAO, amount_cents=100)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: load(records, "t", "file", debts), range(4)))
    assert load(records, "t", "file", debts[::-1]) == Loaded(0, 0, 3)
    assert account(records).balance_cents == 250_200


def test_a_reference_lets_a_balance_fall_and_a_payment_is_final(records):
    load(records, "t", "file", [JOAO])
    assert load(records, "t", "file", [NAMED]).added == 0
    assert load(records, "t", "file", [replace(NAMED, amount_cents=50)]) == Loaded(0, 1, 0)
    assert account(records).balance_cents == 50
    assert load(records, "t", "file", [], settled=[PAID]).closed == 1
    assert load(records, "t", "file", [NAMED]) == Loaded(0, 0, 1)
    assert account(records).balance_cents == 0


def test_a_part_payment_lowers_its_debt_even_without_a_reference(records):
    other = [*ROW[:3], "2.000,00", ROW[4]]
    for paid, balance in ("", 325_050), ("250,50", 300_000), ("450,50", 280_000), ("450,50", 280_000):
        batch = read_spreadsheet(csv([*HEADER, "Valor pago"], [*ROW, paid], other))
        load(records, "t", "file", batch.debts)
        assert account(records).balance_cents == balance


@pytest.mark.parametrize(
    ("first", "then", "paid", "balance"),
    [
        ([1000], [1010], [], 1010),
        ([1000], [700], [], 700),
        ([1000], [50, 1010], [], 1060),
        ([500, 1000], [505], [], 1505),
        ([500, 1000], [1010, 505], [], 1515),
        ([500, 1000], [], [505, 1010], 0),
        ([500, 1000], [], [9000], 1500),
        ([1000], [1020], [990], 1020),
        ([1010], [], [1000], 0),
        ([1010], [], [50], 1010),
    ],
)
def test_another_amount_on_the_same_day_is_the_nearest_debt(tmp_path, first, then, paid, balance):
    with closing(Records(f"sqlite:///{tmp_path / 'debts.db'}")) as records:
        load(records, "t", "file", [replace(JOAO, amount_cents=cents) for cents in first])
        settled = [Settled(JOAO.document, cents, DUE) for cents in paid]
        for _ in range(2):
            load(records, "t", "file", [replace(JOAO, amount_cents=cents) for cents in then], settled=settled)
            assert account(records).balance_cents == balance


def test_interest_brings_back_no_debt_that_was_agreed_on_or_paid(records):
    load(records, "t", "file", [NAMED, replace(NAMED, reference="8", amount_cents=500)])
    load(records, "t", "file", [], settled=[PAID])
    ledger = records.of("t")
    debtor = ledger.find_debtor("document", JOAO.document)
    ledger.add_agreement("a", debtor, account(records).debt_ids, Terms(500), datetime.now(UTC))
    later = load(records, "t", "file", [replace(JOAO, amount_cents=cents) for cents in (505, 126_000)])
    assert (later, later.presumed, account(records).balance_cents) == (Loaded(0, 0, 2), 2, 0)
    assert load(records, "t", "file", [replace(NAMED, reference="9")]).added == 1


def test_an_unknown_status_pauses_a_debt_until_a_file_says_more(records):
    steps = [
        ("Vencido", 1),
        ("Contestado", 0),
        ("Em aberto", 1),
        ("Pago parcial", 0),
        ("Em aberto", 1),
        ("Acertado", 0),
        ("Pago", 0),
        ("Vencido", 0),
    ]
    for status, collected in steps:
        batch = read_spreadsheet(csv([*HEADER, "Status"], [*ROW, status]))
        load(records, "t", "file", batch.debts, settled=batch.settled)
        assert account(records).balance_cents == collected * 125_050, status


def test_a_debt_that_a_lower_paid_row_may_be_is_only_paused(records):
    load(records, "t", "file", [JOAO])
    for closed in 1, 0:
        assert load(records, "t", "file", [], settled=[Settled(JOAO.document, 100_000, DUE)]).closed == closed
    load(records, "t", "file", [JOAO])
    assert account(records).balance_cents == 125_050


def test_an_agreement_that_is_made_during_an_import_is_suspended(records, mocker):
    load(records, "t", "file", [NAMED])
    ledger = records.of("t")

    def agree_then_pair(*arguments):
        debtor = ledger.find_debtor("document", JOAO.document)
        ledger.add_agreement("a", debtor, account(records).debt_ids, Terms(100_000), datetime.now(UTC))
        return pair(*arguments)

    mocker.patch("debt_assistant.ingestion.load.pair", agree_then_pair)
    assert (load(records, "t", "file", [], settled=[PAID]).disputed, account(records).suspended) == (1, True)


def test_instalments_of_one_contract_are_separate_debts(records):
    load(records, "t", "file", [NAMED])
    assert load(records, "t", "file", [replace(NAMED, due_date=date(2026, 4, 10))]) == Loaded(1, 0, 0)


def test_an_erp_is_a_snapshot_of_its_own_debts_for_one_contractor(records):
    load(records, "other", "omie", [NAMED])
    load(records, "t", "file", [JOAO, replace(JOAO, amount_cents=100)])
    assert load(records, "t", "omie", [NAMED]).added == 0
    assert load(records, "t", "omie", []).closed == 1
    assert (account(records).balance_cents, account(records, "other").balance_cents) == (100, 125_050)
    assert load(records, "t", "omie", [replace(NAMED, due_date=date(2026, 4, 10))]) == Loaded(0, 1, 0)
    assert account(records).balance_cents == 125_150


def test_a_debt_under_an_agreement_never_changes(records):
    load(records, "t", "file", [NAMED])
    ledger = records.of("t")
    debtor = ledger.find_debtor("document", JOAO.document)
    ledger.add_agreement("a", debtor, account(records).debt_ids, Terms(100_000), datetime.now(UTC))
    assert load(records, "t", "file", [replace(NAMED, amount_cents=100_000)]) == Loaded(0, 0, 1)
    assert load(records, "t", "file", [replace(NAMED, amount_cents=50)]) == Loaded(0, 0, 1, disputed=1)
    for _ in range(2):
        assert load(records, "t", "file", [], settled=[PAID]) == Loaded(0, 0, 0, disputed=1)
    assert [ticket.reason for ticket in ledger.tickets()] == ["settled_under_agreement"]


def test_a_debt_that_was_paid_here_in_full_is_no_dispute_when_its_source_settles_it(records):
    load(records, "t", "file", [NAMED])
    charges = Charges(records.engine, "t")
    debtor = charges.find_debtor("document", JOAO.document)
    charges.add_agreement("a", debtor, account(records).debt_ids, Terms(100_000, 2), datetime.now(UTC))
    instalments = [Instalment("a", debtor, number, 50_000) for number in (1, 2)]
    for instalment in instalments:
        charges.reserve(instalment, 1, ConversationKey("t", "debt", "s"))
    for instalment, disputed in zip(instalments, (1, 0), strict=True):
        charges.mark_paid(instalment.reference(1))
        assert load(records, "t", "file", [], settled=[PAID]) == Loaded(0, 0, 0, disputed=disputed)


def test_a_dry_run_prints_only_json_and_loads_no_engine(tmp_path):
    (tmp_path / "a.xls").write_bytes(csv(HEADER, ROW, ["Ana", "1", *ROW[2:]]))
    command = [sys.executable, "-X", "importtime", "-c", "from debt_assistant.cli import main; main()"]
    command += ["import", "a.xls", "--dry-run", "--json"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    debt = {"name": JOAO.name, "document": JOAO.document, "phone": JOAO.phone, "amount_cents": 125_050}
    reason = "This is not a valid CPF or CNPJ. Check its digits."
    assert json.loads(result.stdout) == {
        "debts": [{**debt, "due_date": "2026-03-10"}],
        "rejected": [{"row": 3, "column": "CPF/CNPJ", "reason": reason}],
    }
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert imported & {"brutils", "langgraph", "crewai"} == {"brutils"}
    assert [path.name for path in tmp_path.iterdir()] == ["a.xls"]


def test_the_command_saves_once_and_closes_what_a_later_file_shows_as_paid(tmp_path, monkeypatch):
    monkeypatch.setenv("DEBT_DATABASE_URL", f"sqlite:///{tmp_path / 'debts.db'}")
    for data, summary in [
        (csv(HEADER, ROW), "1 added"),
        (xlsx(HEADER, [ROW[0], 1234567890, None, 1250.5, DUE]), "0 added, 0 updated, 1 unchanged"),
        (csv([*HEADER, "Status"], [*ROW, "Pago"]), "1 closed"),
    ]:
        (tmp_path / "file").write_bytes(data)
        assert summary in CliRunner().invoke(app, ["import", str(tmp_path / "file"), "--tenant", "t"]).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["a.pdf"], "a PDF"), (["none.csv"], "No such file"), (["a.xlsx", "--report", "a.xlsx"], "--report")],
)
def test_a_refusal_exits_2_with_the_cause(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.7")
    (tmp_path / "a.xlsx").write_bytes(xlsx(HEADER, ROW))
    result = CliRunner().invoke(app, ["import", *arguments, "--dry-run", "--json"])
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
