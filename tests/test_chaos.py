"""A short fault campaign passes, one without the journal fails, and every check of the evidence can fail."""

import copy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psycopg
import pytest

from scripts.chaos.campaign import run_campaign
from scripts.chaos.checker import check
from scripts.chaos.report import report

TURNS = 200


@pytest.fixture(scope="module")
def campaign(postgres, tmp_path_factory):
    return run_campaign(postgres, tmp_path_factory.mktemp("logs"), turns=TURNS, seed=1)


def failing(seen):
    return {name for name, violations in check(seen).items() if violations}


def test_a_short_campaign_meets_every_fault_and_breaks_no_promise(campaign):
    assert report(*campaign, TURNS)
    assert check(campaign[0]).keys() == PLANTS.keys()


def test_a_campaign_fails_if_a_fault_never_happened_or_it_was_cut_short(campaign):
    seen, happened = campaign
    without = happened.copy()
    del without["restart"]
    assert not report(seen, without, TURNS)
    assert not report(seen, happened, 100 * TURNS)


def test_without_the_journal_customers_are_charged_twice(postgres, tmp_path):
    seen, _ = run_campaign(postgres, tmp_path, turns=TURNS, seed=1, journal=False)
    # A code or a basket's item goes twice only if a rerun wins a race, which so short a run may never see.
    assert {"no duplicate bare charge", "no effect before a pause repeated"} <= failing(seen)


@pytest.fixture
def seen(campaign, tmp_path):
    """A copy of the campaign's evidence, database included, to plant a violation in."""
    real = campaign[0]
    server, _, name = real.database.rpartition("/")
    with psycopg.connect(server, autocommit=True) as db:
        db.execute(f"CREATE DATABASE {name}_copy TEMPLATE {name}")
        logs = shutil.copytree(real.logs, tmp_path / "logs")
        yield replace(copy.deepcopy(real), database=f"{real.database}_copy", logs=logs)
        db.execute(f"DROP DATABASE {name}_copy WITH (FORCE)")


def charge(seen, *, bare):
    return seen.charges(bare=bare)[0]


def charge_again(suffix, **changes):
    def plant(seen):
        first = charge(seen, bare=False)
        reference = first["externalReference"] + suffix
        seen.asaas["charges"].append({**first, "externalReference": reference, **changes})

    return plant


def sql(statement):
    return lambda seen: seen.rows(f"{statement} RETURNING 1")


def hear(**changes):
    def plant(seen):
        turn = next(turn for turn in seen.heard if turn["conversation"].startswith("norte:debt"))
        seen.heard.append({**turn, **changes})

    return plant


def do_again(deed):
    return lambda seen: seen.deeds.append(next(each for each in seen.deeds if each["deed"] == deed))


def book_after_a_flip(host):
    def plant(seen):
        void = next(
            t
            for t in seen.heard
            if (t["id"], t["engine"]) == ("meanwhile", "legacy") and host in t["conversation"]
        )
        seen.deeds.append({**void, "deed": "booking", "at": void["at"] + 1})

    return plant


def drop_a_reset(seen):
    turn = next(turn for turn in seen.streams() if None in turn["tokens"] and turn["tokens"][0])
    turn["tokens"] = list(filter(None, turn["tokens"]))


SECRETS = {
    "code": lambda seen: f"code={seen.codes[0]['code']}.",
    "code after an escaped line break": lambda seen: f"code:\\n{seen.codes[0]['code']}",
    "cpf": lambda seen: min(seen.documents),
    "dotted cpf": lambda seen: "{}{}{}.{}{}{}.{}{}{}-{}{}".format(*min(seen.documents)),
    "key": lambda seen: "$aact_hmlg_x",
    "token": lambda seen: min(seen.tokens),
}
PLANTS = {
    "no duplicate PIX charge or agreement": [
        charge_again("0", value=0),  # another issue of the same instalment
        charge_again("-1", value=1000),  # under a reference of its own
        sql(
            "INSERT INTO debt_agreements (tenant_id, id, debtor_id, total_cents, instalments, at) "
            "SELECT tenant_id, 'again', debtor_id, 1, 1, at FROM debt_agreements LIMIT 1"
        ),
    ],
    "no duplicate bare charge": [lambda seen: seen.asaas["charges"].append(charge(seen, bare=True))],
    "each item of a fan-out charged once": [
        lambda seen: seen.asaas["charges"].append(seen.items()[0]),
        lambda seen: [
            each.update(externalReference=f"{each['externalReference']}0") for each in seen.items()
        ],
    ],
    "no duplicate subaccount": [lambda seen: seen.asaas["accounts"].append(seen.asaas["accounts"][0])],
    "no code sent twice for one message": [lambda seen: seen.codes.append(seen.codes[0])],
    "no effect before a pause repeated": [do_again("hold")],
    "no approval acted on twice": [do_again("booking")],
    "no void approval acted on": [book_after_a_flip(":desk:"), book_after_a_flip(":kiosk:")],
    "every stream adds up to its reply": [drop_a_reset, lambda seen: seen.streams()[0]["tokens"].append("!")],
    "no acknowledged turn lost": [
        sql("DELETE FROM turnout_messages WHERE number = 2"),
        hear(reply="Outra resposta.", result="answered"),
        hear(conversation="norte:debt:nobody", result="handed over"),
    ],
    "no reply from a broken graph": [
        lambda seen: next(
            turn for turn in seen.heard if turn["graph_broken"] and turn["result"] == "answered"
        ).update(engine="graph")
    ],
    "no payment lost or invented": [
        sql("UPDATE debt_charges SET status = 'open'"),
        lambda seen: [each.update(status="PENDING") for each in seen.asaas["charges"]],
    ],
    "nothing crosses tenants": [
        lambda seen: charge(seen, bare=False).update(account="other"),
        lambda seen: seen.codes[0].update(phone="5581900000000"),
        lambda seen: seen.codes[0].update(tenant="other"),
        sql("UPDATE debt_debts SET cents = cents + 1"),
        lambda seen: [
            turn.update(reply="", result="try again") for turn in seen.heard if "tokens" not in turn
        ],
        hear(reply="Identidade confirmada, Suzete.", result="try again"),
        hear(reply="pay_0123456789abcdef", result="try again"),
    ],
    "no code, key or CPF in the logs": [lambda seen: [log.unlink() for log in seen.logs.iterdir()]],
    "no code, key or CPF in the ledger": [
        sql(f"DELETE FROM turnout_{table}") for table in ("turns", "comparisons")
    ],
}


@pytest.mark.parametrize(("name", "number"), [(n, i) for n, each in PLANTS.items() for i in range(len(each))])
def test_a_planted_violation_fails_its_own_check_and_no_other(seen, name, number):
    PLANTS[name][number](seen)
    assert failing(seen) == {name}


@pytest.mark.parametrize("kind", SECRETS)
def test_a_planted_secret_is_found_in_the_logs_and_in_the_ledger(seen, kind):
    secret = SECRETS[kind](seen)
    (seen.logs / "worker-99.log").write_text(f"DEBUG host {secret}\n")
    sql(f"UPDATE turnout_turns SET reason = '{secret}'")(seen)
    assert failing(seen) == {"no code, key or CPF in the logs", "no code, key or CPF in the ledger"}


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("comparisons", "differences"),
        ("comparisons", "golden"),
        ("calls", "preview"),
        ("calls", "note"),
        ("flag_changes", "evidence"),
        ("workers", "report"),
    ],
)
def test_a_cpf_is_found_wherever_the_store_keeps_text(seen, table, column):
    sql(f"UPDATE turnout_{table} SET {column} = '{min(seen.documents)}'")(seen)
    assert failing(seen) == {"no code, key or CPF in the ledger"}


def test_a_campaign_with_no_shadow_run_fails(seen, campaign):
    sql("DELETE FROM turnout_hours WHERE engine = 'shadow'")(seen)
    assert not report(seen, campaign[1], TURNS)


def test_the_checker_imports_nothing_that_it_judges():
    code = "import sys, scripts.chaos.checker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=Path(__file__).parents[1])
    assert "psycopg" in loaded
    assert not {"turnout", "debt_assistant", "sqlalchemy"} & set(loaded.split())
