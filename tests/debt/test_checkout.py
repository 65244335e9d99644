"""CHECKOUT against the Asaas sandbox, on both engines."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from debt_assistant.payment.asaas import AsaasUnavailable
from debt_assistant.payment.webhook import BadWebhookToken, MalformedWebhook
from debt_assistant.records import tables
from debt_assistant.sandbox.asaas_rules import br_code
from debt_assistant.sandbox.samples import DOCUMENT, PHONE, TENANT
from debt_assistant.sandbox.server import Fault
from tests.debt.conftest import Debtor
from tests.debt.paying import Payer, webhook
from turnout import ConversationKey

OTHER = "oficina-exemplo"


@pytest.fixture(autouse=True, params=["legacy", "graph"])
def engine(request, monkeypatch):
    monkeypatch.setenv("MIGRATE_OPS_TO_LANGGRAPH", str(request.param == "graph"))
    return request.param


@pytest.fixture
def payer(assistant):
    return Payer(assistant)


def test_the_code_is_sent_untouched_and_a_look_up_settles_the_debt(payer, engine):
    sent = payer.say("pix")
    [charge] = payer.asaas.charges
    assert (sent.engine, charge["account"], charge["value"]) == (engine, TENANT, 1350)
    assert sent.message.splitlines()[-1] == sent.data["pix_code"] == br_code(charge["id"])
    assert payer.say("manda de novo").data == sent.data
    assert "Ainda não identifiquei" in payer.say("já paguei").message
    payer.pay()
    assert payer.say("já paguei").next_state == "DONE"
    assert webhook(payer.assistant, charge) == []
    assert "nenhum valor em cobrança" in Debtor(payer.assistant).verify().message
    assert (len(payer.asaas.charges), payer.tickets()) == (1, [])


def test_instalments_add_up_and_only_the_last_settles_the_debt(assistant, clock):
    assistant.records.of(TENANT).add_debt("odd", "maria", cents=2, due=clock().date())
    payer = Payer(assistant, "em 3x")
    payer.say("pix")
    [notice] = webhook(assistant, payer.pay())
    assert ("09/04/2026" in notice.message, payer.state) == (True, "CHECKOUT")
    assert payer.say("obrigada").data == {}
    payer.say("quero pagar a próxima")
    payer.pay()
    assert payer.say("paguei").next_state == "CHECKOUT"

    clock.advance(days=60)
    payer.ledger.add_debt("newer", "maria", cents=9000, due=clock().date())
    returning = Payer(assistant)
    assert "parcela 3 de 3" in returning.say("pix").message
    webhook(assistant, returning.pay())
    assert returning.state == "DONE"
    assert [charge["value"] for charge in payer.asaas.charges] == [500.02, 500, 500]


def test_a_lapsed_charge_is_deleted_before_the_next_is_issued(payer, clock):
    first = payer.say("pix")
    clock.advance(days=4)
    assert Payer(payer.assistant).say("pix").data != first.data
    assert [charge["deleted"] for charge in payer.asaas.charges] == [True, False]
    assert payer.say("pix").next_state == "AUTH"
    payer.verify()
    assert payer.say("pix").data["pix_code"] == br_code(payer.payable[0]["id"])
    assert len(payer.asaas.charges) == 2


def test_a_payment_made_as_the_charge_is_being_deleted_is_honoured(payer, mocker):
    payer.say("pix")
    [charge] = payer.asaas.charges
    payer.asaas.expire(charge["id"])
    handle = payer.asaas.handle

    def pay_first(request):
        if request.method == "DELETE":
            payer.pay()
        return handle(request)

    mocker.patch.object(payer.asaas, "handle", pay_first)
    assert payer.say("pix").next_state == "DONE"
    assert len(payer.asaas.charges) == 1


@pytest.mark.parametrize("both", [False, True])
def test_a_withdrawn_charge_that_is_paid_after_all_is_honoured(payer, both):
    payer.say("pix")
    [old] = payer.asaas.charges
    payer.asaas.expire(old["id"])
    payer.say("pix")
    if both:
        payer.pay()
    old.update(deleted=False, status="RECEIVED")
    assert len(webhook(payer.assistant, old)) == 1
    assert (payer.state, payer.payable, payer.tickets()) == ("DONE", [], ["paid_twice"] * both)


def test_simultaneous_sessions_get_one_charge(start, store_url):
    assistant = start({"debt_database_url": store_url})
    sessions = [Payer(assistant) for _ in range(4)]
    asaas = sessions[0].asaas
    asaas.inject(Fault("slow", "GET", "/payments", times=4, seconds=0.2))
    with ThreadPoolExecutor(4) as pool:
        codes = {sent.data["pix_code"] for sent in pool.map(lambda session: session.say("pix"), sessions)}
    assert (len(codes), len(asaas.charges), len(asaas.customers)) == (1, 1, 1)


def test_a_plan_is_charged_on_our_account_and_leads_to_the_import(assistant):
    ledger = assistant.records.of("sol")
    ledger._add(tables.contractors, name="Padaria Sol", document="11144477735", phone="5581987650009")
    key = ConversationKey("plataforma", "debt", uuid4().hex)
    plan = {"id": "basico", "name": "Básico", "cents": 9900}
    assistant.conversations.amend(key, state="CHECKOUT", context={"contractor_id": "sol", "plan": plan})
    assistant.send(key, "pix")
    asaas = assistant.services.sandboxes.sandboxes["asaas"]
    [charge] = asaas.charges
    assert (charge["account"], charge["value"]) == ("platform", 99)
    asaas.pay(charge["id"])
    assert webhook(assistant, charge) == []
    [notice] = webhook(assistant, charge, None)
    assert (notice.key, "planilha" in notice.message) == (key, True)
    assert assistant.conversations.get(key).state == "INGESTION"
    assert webhook(assistant, charge, "plataforma") == []


def test_duplicate_webhooks_racing_a_look_up_confirm_once(payer):
    payer.say("pix")
    charge = payer.pay()
    with ThreadPoolExecutor(4) as pool:
        asked = pool.submit(payer.say, "fiz o pix")
        notices = [
            n for found in pool.map(lambda _: webhook(payer.assistant, charge), range(3)) for n in found
        ]
    told = [reply for reply in (*notices, asked.result()) if "Pagamento confirmado" in reply.message]
    assert (len(told), payer.state, payer.tickets()) == (1, "DONE", [])


def test_a_webhook_is_believed_only_as_far_as_asaas_confirms_it(payer):
    payer.say("pix")
    [charge] = payer.asaas.charges
    for claim in ({"status": "RECEIVED"}, {"externalReference": None}, {"externalReference": "x\0"}):
        assert webhook(payer.assistant, charge | claim) == []
    assert webhook(payer.assistant, charge, event="PAYMENT_REFUNDED") == []
    payer.pay()
    assert webhook(payer.assistant, charge | {"id": "pay_other"}) == []
    assert webhook(payer.assistant, None, event="ACCESS_TOKEN_EXPIRED") == []
    assert (payer.state, payer.tickets()) == ("CHECKOUT", [])


def test_a_webhook_that_failed_works_when_asaas_sends_it_again(payer):
    payer.say("pix")
    charge = payer.pay()
    payer.asaas.inject(Fault("500", times=3))
    with pytest.raises(AsaasUnavailable):
        webhook(payer.assistant, charge)
    assert [len(webhook(payer.assistant, charge)) for _ in range(2)] == [1, 0]


def test_a_refund_after_the_receipt_is_told_once_and_opens_one_ticket(payer):
    payer.say("pix")
    charge = payer.pay()
    webhook(payer.assistant, charge)
    charge["status"] = "REFUNDED"
    [notice], again = (webhook(payer.assistant, charge, event="PAYMENT_REFUNDED") for _ in range(2))
    assert ("devolvido" in notice.message, again, payer.tickets()) == (True, [], ["refund"])
    assert "devolvido" in payer.say("já paguei").message


def test_paying_past_a_refunded_instalment_settles_nothing(assistant):
    payer = Payer(assistant, "em 2x")
    payer.say("pix")
    webhook(assistant, first := payer.pay())
    payer.say("pix")
    payer.asaas.refund(first["id"])
    webhook(assistant, first, event="PAYMENT_REFUNDED")
    assert (webhook(assistant, payer.pay()), payer.state) == ([], "CHECKOUT")
    assert "parcela 1 de 2" in payer.say("pix").message


def test_a_fraud_hold_is_no_payment_until_it_is_released(payer):
    payer.say("pix")
    [charge] = payer.asaas.charges
    payer.asaas.hold(charge["id"])
    assert webhook(payer.assistant, charge, event="PAYMENT_CONFIRMED") == []
    assert all("em análise" in payer.say(text).message for text in ("já paguei", "pix", "cancela"))
    payer.asaas.pay(charge["id"])
    [notice] = webhook(payer.assistant, charge)
    assert ("quitado" in notice.message, len(payer.asaas.charges), payer.tickets()) == (True, 1, [])


def test_a_payer_who_verified_again_hears_the_end_of_a_hold(payer, clock):
    payer.say("pix")
    [charge] = payer.asaas.charges
    payer.asaas.hold(charge["id"])
    clock.advance(hours=2)
    assert payer.say("oi").next_state == "AUTH"
    payer.verify()
    assert "aviso quando" in payer.say("já paguei").message
    payer.asaas.pay(charge["id"])
    [notice] = webhook(payer.assistant, charge)
    assert "quitado" in notice.message


@pytest.mark.parametrize("heard", [True, False])
def test_a_hold_that_ends_in_a_refund_leaves_the_debt_owed(payer, heard):
    payer.say("pix")
    [charge] = payer.asaas.charges
    payer.asaas.hold(charge["id"])
    payer.asaas.refund(charge["id"])
    if heard:
        [notice] = webhook(payer.assistant, charge, event="PAYMENT_REFUNDED")
        assert "devolvido" in notice.message
    assert "devolvido" in payer.say("já paguei").message
    assert payer.say("pix").data["pix_code"] == br_code(payer.payable[0]["id"])
    assert webhook(payer.assistant, charge, event="PAYMENT_REFUNDED") == []


def test_a_credited_instalment_that_is_refunded_is_the_next_one_owed(assistant):
    payer = Payer(assistant, "em 2x")
    for _ in range(2):
        payer.say("pix")
        webhook(assistant, payer.pay())
    first = payer.asaas.charges[0]
    payer.asaas.refund(first["id"])
    webhook(assistant, first, event="PAYMENT_REFUNDED")
    returning = Payer(assistant)
    assert "parcela 1 de 2" in returning.say("pix").message
    assert "quitado" in webhook(assistant, returning.pay())[0].message


def test_a_bad_token_and_a_malformed_body_are_told_apart(assistant):
    token_for = assistant.services.webhook_token_for
    for token in (None, "", "é", token_for(OTHER), token_for(None)):
        with pytest.raises(BadWebhookToken):
            assistant.asaas_webhook(TENANT, token, b"not json")
    for body in (b"", b"\xff", b"[]", b'{"event": "PAYMENT_RECEIVED"}', b"[" * 10**5, b" " * 10**6):
        with pytest.raises(MalformedWebhook):
            assistant.asaas_webhook(TENANT, token_for(TENANT), body)


def test_a_contractor_can_neither_see_nor_charge_anothers_debtor(payer):
    assistant = payer.assistant
    elsewhere = Payer(assistant, tenant=OTHER)
    payer.say("pix")
    ours = payer.pay()
    assert webhook(assistant, ours, OTHER) == webhook(assistant, ours, None) == []
    elsewhere.say("pix")
    reply = elsewhere.say(f"já paguei {ours['externalReference']}")
    assert (reply.next_state, "1.350" in reply.message, payer.state) == ("CHECKOUT", False, "CHECKOUT")
    assert [(c["account"], c["value"]) for c in payer.asaas.charges] == [(TENANT, 1350), (OTHER, 304)]

    # Even a context that names the other contractor's debtor finds nothing to charge.
    assistant.conversations.amend(elsewhere.key, context=lambda context: context | {"debtor_id": "joao"})
    assert elsewhere.say("pix").handoff
    assert len(payer.asaas.charges) == 2


def test_a_contractor_with_no_subaccount_is_never_charged_for_on_ours(assistant, clock):
    ledger = assistant.records.of("nova")
    ledger.add_debtor("d", name="Maria", document=DOCUMENT, phone=PHONE)
    ledger.add_debt("d-1", "d", cents=5000, due=clock().date())
    payer = Payer(assistant, tenant="nova")
    assert payer.say("pix").handoff
    assert (payer.asaas.charges, payer.tickets()) == ([], ["payment_review"])
