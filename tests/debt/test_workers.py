"""The assistant on a shared store: several workers, shadow runs, and turns that fail."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

from debt_assistant.assistant import Assistant
from debt_assistant.conversation import replies
from debt_assistant.records.repository import Ledger
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.settings import Settings
from tests.debt.conftest import Clock, Debtor
from turnout import ShadowEvent


def guess(url, key, codes, barrier, answers):
    with Assistant(Settings(debt_database_url=url), clock=Clock()) as assistant:

        def send(code):
            barrier.wait(60)
            outcome = assistant.send(key, code, message_id=code)
            answers.put((outcome.context["attempts"], outcome.handoff, outcome.engine))

        with ThreadPoolExecutor() as pool:
            list(pool.map(send, codes))


def test_three_wrong_codes_at_once_through_two_workers_count_three_and_hand_off_once(
    start, store_url, engine
):
    debtor = Debtor(start({"debt_database_url": store_url}))
    right = debtor.say("oi").context["expected_otp"]
    wrong = [f"{(int(right) + step) % 1_000_000:06d}" for step in (1, 2, 3)]
    context = multiprocessing.get_context("fork")
    barrier, answers = context.Barrier(3), context.Queue()
    workers = [
        context.Process(target=guess, args=(store_url, debtor.key, codes, barrier, answers), daemon=True)
        for codes in (wrong[:2], wrong[2:])
    ]
    for worker in workers:
        worker.start()
    answered = sorted(answers.get(timeout=60) for _ in wrong)
    for worker in workers:
        worker.join(60)
    assert answered == [(1, False, engine), (2, False, engine), (3, True, engine)]
    assert debtor.assistant.manager(debtor.key).code_use("maria").wrong == 3
    assert [ticket.reason for ticket in debtor.ledger.tickets()] == ["otp"]
    assert debtor.say(right).next_state == "DONE"


def test_both_graphs_match_legacy_in_shadow_and_repeat_nothing(start, monkeypatch):
    for state in ("AUTH", "NEGOTIATION"):
        monkeypatch.setenv(f"MIGRATE_{state}_TO_LANGGRAPH", "shadow")
    events = []
    debtor = Debtor(start(observers=[events.append]))
    debtor.say("oi")
    debtor.guess_wrong()
    for text in (debtor.assistant.sender.sent[-1].code, "recebo dia 5, em 3x", "sim"):
        debtor.say(text)
    debtor.assistant.dispatcher.flush()
    assert [event.result for event in events if isinstance(event, ShadowEvent)] == ["match"] * 5
    assert (len(debtor.assistant.sender.sent), len(debtor.ledger.agreements("maria"))) == (1, 1)


@pytest.mark.parametrize("broken", ["set_facts", "add_agreement", "account"])
def test_a_failed_turn_is_handed_over_once_however_often_it_is_delivered(start, engine, mocker, broken):
    debtor = Debtor(start())
    debtor.verify()
    text = "recebo dia 5, quero um atendente" if broken == "set_facts" else "sim"
    mocker.patch.object(Ledger, broken, side_effect=OSError)
    first = debtor.say(text, message_id="m")
    debtor.assistant = start()
    assert [first.message, debtor.say(text, message_id="m").message] == [replies.APOLOGY] * 2
    assert [ticket.reason for ticket in debtor.ledger.tickets()] == ["failure"]
    saved = debtor.assistant.conversations.get(debtor.key)
    assert (saved.state, [said["content"] for said in saved.history].count(replies.APOLOGY)) == ("DONE", 1)
    assert debtor.say("oi").message == replies.WITH_A_PERSON


def test_with_the_store_down_a_person_is_promised_only_if_there_is_a_ticket(start, postgres):
    class StopsTheStore(Outbox):
        def send(self, *message):
            super().send(*message)
            postgres.stop()

    debtor = Debtor(start({"turnout_store_url": postgres.new_database()}, sender=StopsTheStore()))
    try:
        during, after = debtor.say("oi"), debtor.say("oi")
    finally:
        postgres.start()
    assert (during.message, during.handoff) == (replies.APOLOGY, True)
    assert (after.message, after.handoff) == (replies.APOLOGY_ALONE, False)
    assert (len(debtor.ledger.tickets()), len(debtor.assistant.sender.sent)) == (1, 1)
