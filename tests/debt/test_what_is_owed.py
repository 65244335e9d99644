"""What a debtor is asked for, as the creditor's records change. On both engines."""

from datetime import timedelta

import pytest
from typer.testing import CliRunner

from debt_assistant.cli import app
from debt_assistant.migration import ROUTES
from debt_assistant.sandbox.samples import DOCUMENT, TENANT
from debt_assistant.sandbox.server import Fault
from tests.debt.conftest import Debtor
from tests.debt.paying import Payer, webhook
from tests.debt.signup import SIGN_UP
from turnout import ConfigError, ConversationKey

OWNER = ConversationKey("plataforma", "debt", "owner")
# The first of the sample debtor's two debts.
PAID = f"Nome;CPF;Valor;Vencimento;Status\nMaria;{DOCUMENT};1000,00;10/11/2025;Pago\n"


@pytest.fixture(autouse=True, params=["legacy", "graph"])
def engine(request, monkeypatch):
    for route in ROUTES:
        monkeypatch.setenv(route.flags[0], str(request.param == "graph"))


def test_a_debt_is_left_out_until_it_is_due(assistant, clock):
    debtor = Debtor(assistant)
    debtor.ledger.add_debt("later", "maria", cents=90_000, due=clock().date() + timedelta(1))
    assert "Posso fechar por R$ 1.350,00" in debtor.verify().message
    assert "900,00" not in debtor.say("que dívida é essa?").message
    debtor.say("à vista")
    debtor.say("sim")
    assert debtor.ledger.account("maria", clock().date()).debt_ids == []
    clock.advance(days=1)
    assert debtor.ledger.account("maria", clock().date()).debt_ids == ["later"]


def import_in_chat(assistant, sheet):
    assistant.conversations.amend(OWNER, state="INGESTION", context={"contractor_id": TENANT})
    assistant.send(OWNER, "", attachments=[{"filename": "x.csv", "content": sheet}])
    return assistant.send(OWNER, "sim").message


@pytest.fixture
def payer(assistant):
    payer = Payer(assistant)
    payer.say("pix")
    return payer


@pytest.mark.parametrize("asaas_is_down", [False, True])
def test_a_debt_reported_as_paid_can_no_longer_be_paid(payer, asaas_is_down):
    if asaas_is_down:
        payer.asaas.inject(Fault("500", times=3))
    assert "suspenso" in import_in_chat(payer.assistant, PAID)
    assert len(payer.payable) == asaas_is_down
    for reply in (payer.say("pix"), payer.say("cancela"), Debtor(payer.assistant).verify()):
        assert ("suspensa" in reply.message, reply.data) == (True, {})
    assert (payer.payable, payer.tickets()) == ([], ["settled_under_agreement"])


def test_a_charge_that_an_import_could_not_withdraw_is_withdrawn_later(payer, start):
    url, sandboxes = payer.assistant.records.url, payer.assistant.services.sandboxes.url
    payer.asaas.inject(Fault("500", times=3))
    import_in_chat(payer.assistant, PAID)
    start({"debt_database_url": url, "debt_sandbox_url": sandboxes}).asaas_events.catch_up(print)
    assert payer.payable == []


def test_the_command_withdraws_the_charge_too(payer, tmp_path, monkeypatch):
    monkeypatch.setenv("DEBT_DATABASE_URL", payer.assistant.records.url)
    monkeypatch.setenv("DEBT_SANDBOX_URL", payer.assistant.services.sandboxes.url)
    (tmp_path / "paid.csv").write_text(PAID)
    result = CliRunner().invoke(app, ["import", str(tmp_path / "paid.csv"), "--tenant", TENANT])
    assert ("1 disputed" in result.stdout, payer.payable) == (True, [])


def test_a_person_resumes_a_suspended_agreement(payer):
    import_in_chat(payer.assistant, PAID)
    desk = payer.assistant.tickets
    with pytest.raises(ConfigError, match="--resume"):
        desk.close(*desk.list())
    desk.close(*desk.list(), resume=True)
    assert "suspenso" not in import_in_chat(payer.assistant, PAID)
    assert "pix_code" in payer.say("pix").data


@pytest.mark.parametrize("earlier", [["Contestado"], ["Pago", "Em aberto"]])
def test_a_new_report_suspends_a_resumed_agreement(payer, earlier):
    for status in earlier:
        import_in_chat(payer.assistant, PAID.replace("Pago", status))
    payer.assistant.tickets.close(*payer.assistant.tickets.list(), resume=True)
    payer.say("pix")
    assert "suspenso" in import_in_chat(payer.assistant, PAID)
    assert (payer.payable, len(payer.assistant.tickets.list())) == ([], 1)


def test_a_payment_that_beat_the_withdrawal_goes_to_a_person_and_its_refund_asks_for_nothing(payer):
    charge = payer.pay()
    import_in_chat(payer.assistant, PAID)
    webhook(payer.assistant, charge)
    assert set(payer.tickets()) == {"settled_under_agreement", "paid_while_suspended"}
    payer.asaas.refund(charge["id"])
    assert webhook(payer.assistant, charge, event="PAYMENT_REFUNDED") == []
    assert "suspensa" in Debtor(payer.assistant).verify().message


def test_the_other_debts_of_an_ended_agreement_are_collected_afresh(payer):
    import_in_chat(payer.assistant, PAID)
    payer.assistant.tickets.close(*payer.assistant.tickets.list(), resume=False)
    assert payer.say("pix").data == {}
    assert "Baixadas: 1" in import_in_chat(payer.assistant, PAID)
    assert "é de R$ 500,00" in Debtor(payer.assistant).verify().message


def part_paid(amount):
    return PAID.replace("Status", "Já pagou").replace("Pago", amount)


@pytest.mark.parametrize(
    ("sheet", "told"),
    [
        (PAID, "reports as paid or cancelled"),
        (PAID.replace("Pago", "Falecido"), "reports with a status that is not collected"),
        (part_paid("700,00"), "has lowered: the agreement asks for R$ 550,00 too much"),
    ],
    ids=["paid", "unknown", "lowered"],
)
def test_a_suspension_s_ticket_says_what_the_creditor_reported(payer, sheet, told):
    import_in_chat(payer.assistant, sheet)
    desk = payer.assistant.tickets
    assert f"Debt due 2025-11-10: R$ 1.000,00, which the creditor {told}" in desk.statement(*desk.list())


def test_a_balance_under_what_the_agreement_asks_suspends_it_and_is_collected_afresh(payer):
    assert ("suspenso" in import_in_chat(payer.assistant, part_paid("700,00")), payer.payable) == (True, [])
    payer.assistant.tickets.close(*payer.assistant.tickets.list(), resume=False)
    import_in_chat(payer.assistant, part_paid("700,00"))
    assert "é de R$ 800,00" in Debtor(payer.assistant).verify().message


def test_a_balance_that_fell_by_an_instalment_paid_here_suspends_nothing(assistant):
    payer = Payer(assistant, "em 2x")
    payer.say("pix")
    webhook(assistant, payer.pay())
    assert ("suspenso" in import_in_chat(assistant, part_paid("675,00")), payer.tickets()) == (False, [])


def test_the_limit_in_the_accepted_terms_is_recorded(assistant):
    *_, signed = [
        assistant.send(OWNER, text)
        for text in (*SIGN_UP[:-1], "no máximo 7% de desconto", "não mude o desconto", "aceito")
    ]
    assert assistant.records.of(signed.context["contractor_id"]).max_discount() == 7


def test_a_lower_limit_voids_the_offer_on_the_table(assistant, monkeypatch):
    debtor = Debtor(assistant)
    assert "R$ 1.350,00" in debtor.verify().message
    monkeypatch.setenv("DEBT_DATABASE_URL", assistant.records.url)
    shown = CliRunner().invoke(app, ["discounts", "--tenant", TENANT, "--max", "4"]).stdout
    assert "From 180 days overdue: 4% at first, and up to 4%" in shown
    reply = debtor.say("sim")
    assert (reply.next_state, "R$ 1.440,00" in reply.message) == ("NEGOTIATION", True)
    assert "a proposta anterior não vale mais" in reply.message
