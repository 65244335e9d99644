import pytest

from debt_assistant.delivery import CodeRefused
from debt_assistant.identity import find_document, normal_phone
from debt_assistant.records.repository import Ledger
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.sandbox.samples import PHONE, TENANT
from tests.debt.conftest import Debtor
from turnout import ConversationKey


def test_attempts_outlive_the_session_and_the_process_until_the_lock_lifts(start, engine, clock):
    first = Debtor(start())
    first.say("oi")
    first.guess_wrong()
    assert first.guess_wrong().engine == engine

    second = Debtor(start())
    second.say("oi")
    assert second.guess_wrong().handoff
    assert [ticket.reason for ticket in second.ledger.tickets()] == ["otp"]

    clock.advance(hours=23)
    third = Debtor(start())
    assert third.say("oi").handoff
    assert not third.assistant.sender.sent

    clock.advance(hours=1)
    assert second.verify().next_state == "NEGOTIATION"


def test_new_sessions_cannot_send_more_than_three_codes(start, engine):
    assistant = start()
    outcomes = [Debtor(assistant).say("oi") for _ in range(4)]
    assert [outcome.handoff for outcome in outcomes] == [False, False, False, True]
    assert len(assistant.sender.sent) == 3


def test_a_right_code_clears_the_count(start, engine):
    assistant = start()
    assert {Debtor(assistant).verify().next_state for _ in range(4)} == {"NEGOTIATION"}


def test_a_code_expires_after_ten_minutes(start, engine, clock):
    debtor = Debtor(start())
    debtor.say("oi")
    clock.advance(minutes=10)
    outcome = debtor.say(debtor.assistant.sender.sent[0].code)
    assert (outcome.next_state, len(debtor.assistant.sender.sent)) == ("AUTH", 2)


def test_a_known_and_an_unknown_document_read_the_same(start, engine):
    assistant = start()

    def replies(document):
        key = ConversationKey(TENANT, "debt", document)
        return [assistant.send(key, text).message for text in (document, "oi", *["reenviar"] * 3)]

    assert replies("123.456.789-09") == replies("529.982.247-25")
    assert {sent.phone for sent in assistant.sender.sent} == {PHONE}


def test_a_contractor_cannot_find_the_debtors_of_another(start, engine):
    assistant = start()
    assistant.send(ConversationKey("oficina-exemplo", "debt", "s"), "012.345.678-90")
    assert not assistant.sender.sent
    assert "R$ 320,00" in Debtor(assistant, "oficina-exemplo").verify().message


def test_a_shared_phone_identifies_nobody(start, engine):
    debtor = Debtor(start())
    debtor.ledger.add_debtor("filha", name="Filha", document="52998224725", phone=PHONE)
    assert "CPF" in debtor.say("oi").message


@pytest.mark.parametrize(("error", "reason"), [(CodeRefused, "undeliverable"), (TimeoutError, "failure")])
def test_a_code_that_fails_is_not_sent_again_and_a_person_takes_over(start, engine, error, reason):
    class Failing(Outbox):
        def send(self, *message):
            super().send(*message)
            raise error

    debtor = Debtor(start(sender=Failing()))
    outcome = debtor.say("oi")
    assert (outcome.handoff, outcome.next_state, len(debtor.assistant.sender.sent)) == (True, "DONE", 1)
    assert [ticket.reason for ticket in debtor.ledger.tickets()] == [reason]


def test_the_third_wrong_code_counts_while_ticketing_is_down(start, engine, mocker):
    debtor = Debtor(start())
    debtor.say("oi")
    debtor.guess_wrong()
    debtor.guess_wrong()
    down = mocker.patch.object(Ledger, "add_ticket", side_effect=OSError)
    outcome = debtor.guess_wrong()
    assert outcome.message.startswith("Desculpe")
    assert not outcome.handoff
    mocker.stop(down)
    assert debtor.say(debtor.assistant.sender.sent[-1].code).context["handoff_reason"] == "otp"
    assert [ticket.reason for ticket in debtor.ledger.tickets()] == ["otp"]


@pytest.mark.parametrize(("said", "state"), [("em 3x", "NEGOTIATION"), ("sim", "CHECKOUT")])
def test_verification_lasts_until_half_an_hour_of_silence(start, engine, clock, said, state):
    debtor = Debtor(start())
    debtor.verify()
    for text in (said, "quanto devo?", "quanto devo?"):
        clock.advance(minutes=29)
        assert "R$" in debtor.say(text).message
    clock.advance(minutes=30)
    lapsed = debtor.say("sim")
    assert (lapsed.next_state, "R$" in lapsed.message) == ("AUTH", False)
    assert debtor.verify().next_state == state


def test_a_redelivered_message_sends_no_second_code(start, engine):
    debtor = Debtor(start())
    debtor.say("oi")
    first, again = (debtor.say("reenviar", message_id="m") for _ in range(2))
    assert (again.message, again.context, again.repeated) == (first.message, first.context, True)
    assert len(debtor.assistant.sender.sent) == 2


@pytest.mark.parametrize(
    ("text", "document"),
    [
        ("cpf:12345678909.", "12345678909"),
        ("meu cpf 123 456 789 09", "12345678909"),
        ("１２３.４５６.７８９-０９", "12345678909"),
        ("é o 11.222.333/0001-81", "11222333000181"),
        ("12abc34501de35", "12ABC34501DE35"),
        ("111.111.111-11", None),
        ("9912345678909", None),
    ],
)
def test_documents_are_read_as_typed(text, document):
    assert find_document(text) == document


@pytest.mark.parametrize(
    ("text", "phone"),
    [
        ("+55 (81) 98765-0001", PHONE),
        ("081987650001", PHONE),
        ("558187650001", PHONE),
        ("55987650001", "5555987650001"),
        ("+1 415 555 0100", None),
        ("user-81987650001", None),
    ],
)
def test_phones_are_read_as_channels_write_them(text, phone):
    assert normal_phone(text) == phone
