"""Only a request to pay makes a charge, and an unpaid agreement can be undone."""

import pytest

from debt_assistant.conversation.intent import read_intent
from debt_assistant.payment.billing import Billing
from debt_assistant.records.values import Terms
from debt_assistant.sandbox.samples import TENANT
from debt_assistant.sandbox.server import Fault
from tests.debt.paying import Payer, webhook


@pytest.fixture
def payer(assistant, engine, monkeypatch):
    monkeypatch.setenv("MIGRATE_OPS_TO_LANGGRAPH", str(engine == "graph"))
    return Payer(assistant)


REQUESTS = {
    "pay": [
        "PIX",
        "pagar",
        "sim, manda o pix 🙏",
        "como faço pra pagar?",
        "não recebi o código",
        "pode mandar",
    ],
    "undo": ["CANCELAR", "cancela", "não aceito", "opa, cliquei sem querer", "quero desistir do acordo"],
}
NEITHER = [
    *("não manda o pix", "pix não", "manda o pix amanhã", "o que é pix?", "só pago se tiver desconto no pix"),
    *("não quero pagar", "pagar como?", "preciso pagar?", "me manda o acordo", "pix enviado", "pix 👎"),
    *(
        "não cancela",
        "cancela não!",
        "posso cancelar?",
        "cancelar?",
        "desisto",
        "quero pagar mas não consigo",
    ),
]


def test_a_request_is_a_whole_message():
    assert {text: read_intent(text) for texts in REQUESTS.values() for text in texts} == {
        text: intent for intent, texts in REQUESTS.items() for text in texts
    }
    assert [text for text in NEITHER if read_intent(text) in REQUESTS] == []


def test_undoing_deletes_the_charge_and_the_debts_can_be_agreed_on_again(payer):
    for again in ("à vista", "em 3x"):
        payer.say("pix")
        assert (payer.say("cancela").next_state, payer.payable) == ("NEGOTIATION", [])
        assert payer.ledger.agreements("maria") == []
        payer.say(again)
        assert payer.say("sim").next_state == "CHECKOUT"
    payer.say("pix")
    assert [charge["value"] for charge in payer.payable] == [450]
    assert (payer.ledger.agreements("maria"), payer.tickets()) == ([Terms(135_000, 3)], [])


def test_the_debts_are_listed_with_and_without_their_agreement(payer):
    under_it = payer.say("que dívida é essa?").message
    payer.say("cancela")
    assert "R$ 500,00" in under_it == payer.say("que dívida é essa?").message


def test_an_agreement_stands_while_its_charge_cannot_be_deleted(payer):
    payer.say("pix")
    payer.asaas.inject(Fault("500", "DELETE", times=9))
    assert "tente de novo" in payer.say("cancela").message
    assert (len(payer.payable), payer.ledger.agreements("maria")) == (1, [Terms(135_000)])


def test_a_payment_made_as_the_agreement_is_being_undone_is_honoured(payer, mocker):
    payer.say("pix")
    handle = payer.asaas.handle

    def pay_first(request):
        if request.method == "DELETE":
            payer.pay()
        return handle(request)

    mocker.patch.object(payer.asaas, "handle", pay_first)
    payer.say("cancela")
    assert "quitado" in payer.say("cancela").message


def test_a_withdrawn_charge_that_is_paid_after_the_undoing_reaches_a_person(payer):
    payer.say("pix")
    payer.say("cancela")
    payer.asaas.charges[0].update(deleted=False, status="RECEIVED")
    webhook(payer.assistant, payer.asaas.charges[0])
    assert payer.tickets() == ["paid_after_undo"]


def test_another_session_gets_no_charge_for_an_agreement_that_was_undone(start, store_url, clock):
    assistant = start({"debt_database_url": store_url})
    payer, other = Payer(assistant), Payer(assistant)
    already_read = assistant.manager(other.key).payments.agreement_bill("maria").next
    payer.say("cancela")
    assert Billing(assistant.services, TENANT).issue(already_read, 1, other.key, clock().date()) is None
    assert (other.say("pix").next_state, payer.asaas.charges) == ("NEGOTIATION", [])
