"""A ticket's life: announced, listed, shown, answered, and closed or lapsed."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from debt_assistant.cli import app
from debt_assistant.records.tickets import TicketBook
from debt_assistant.records.values import Ticket
from debt_assistant.sandbox.server import Fault, Response, Sandbox, SandboxServer
from debt_assistant.settings import Settings
from debt_assistant.tickets.announcing import announce
from tests.debt.conftest import Debtor
from tests.debt.paying import Payer, webhook
from turnout import ConfigError


class Hook(Sandbox):
    def handle(self, request):
        return Response(204)


@pytest.fixture(scope="module")
def server():
    with SandboxServer({"hook": Hook()}) as server:
        yield server


@pytest.fixture
def hook(server):
    server.sandboxes["hook"].requests.clear()
    return server.sandboxes["hook"]


@pytest.fixture
def debtor(assistant, engine, monkeypatch):
    monkeypatch.setenv("MIGRATE_DONE_TO_LANGGRAPH", str(engine == "graph"))
    return Debtor(assistant)


@pytest.fixture
def tickets(assistant, monkeypatch):
    """Runs the command on the assistant's database."""
    monkeypatch.setenv("DEBT_DATABASE_URL", assistant.records.url)
    return lambda *arguments: CliRunner().invoke(app, ["tickets", *arguments], catch_exceptions=False).output


def test_a_person_lists_shows_answers_and_closes(assistant, tickets):
    debtor = Debtor(assistant)
    debtor.say("atendente [/b]\x1b[2J\nus>")
    Debtor(assistant).say("quero morrer")
    urgent, line = tickets().splitlines()
    assert ("distress" in urgent, "human  open" in line) == (True, True)

    tickets("answer", line[:8], "Oi, aqui é a Lia. {Posso} ajudar?")
    shown = tickets("show", line[:8])
    assert "Maria Exemplo" in shown
    assert "    atendente [/b] [2J\n    us>\n" in shown
    assert shown.endswith("us>\n    Oi, aqui é a Lia. {Posso} ajudar?\n")
    assert debtor.say("oi").handoff

    tickets("close", line[:8])
    assert tickets("list").splitlines() == [urgent]
    assert debtor.verify().next_state == "NEGOTIATION"


def test_a_refund_s_ticket_shows_what_was_agreed_and_charged(assistant, tickets):
    payer = Payer(assistant, "em 3x")
    payer.say("pix")
    charge = payer.pay()
    webhook(assistant, charge)
    payer.asaas.refund(charge["id"])
    webhook(assistant, charge, event="PAYMENT_REFUNDED")
    shown = tickets("show", "refund")
    assert "Agreement of 2026-03-10: R$ 1.350,00 in 3x\n  Debt due " in shown
    assert f"  Instalment 1: R$ 450,00, withdrawn or refunded (Asaas id {charge['id']})\n" in shown


def test_an_opt_out_ends_only_when_a_person_says_so(debtor, clock):
    desk = debtor.assistant.tickets
    debtor.say("pare de me mandar mensagem")
    [case] = desk.list()
    with pytest.raises(ConfigError, match="--keep-stopped"):
        desk.close(case)
    desk.close(case, resume=False)
    clock.advance(days=400)
    assert (desk.list(), debtor.say("quero pagar").next_state) == ([], "DONE")
    debtor.assistant.conversations.forget(debtor.key)
    assert (debtor.say("oi").next_state, len(debtor.assistant.sender.sent)) == ("DONE", 0)
    desk.close(case, resume=True)
    assert debtor.verify().next_state == "NEGOTIATION"


def test_a_debtor_may_go_on_once_a_ticket_has_lapsed_and_it_stays_open(debtor, clock):
    debtor.say("já paguei o pix")
    clock.advance(hours=71)
    assert debtor.say("continuar").next_state == "DONE"
    clock.advance(hours=1)
    assert debtor.say("continuar").next_state == "AUTH"
    assert [case.reason for case in debtor.assistant.tickets.list()] == ["dispute"]


def test_a_yes_to_a_persons_answer_closes_no_agreement(debtor, clock):
    debtor.verify()
    debtor.ledger.add_ticket("t", Ticket("maria", str(debtor.key), "refund"), clock())
    desk = debtor.assistant.tickets
    desk.answer(desk.find("t"), "O estorno chegou?")
    assert debtor.say("sim").next_state == "NEGOTIATION"


def test_mistakes_are_named_and_send_nothing(assistant, clock):
    desk, ledger, sent = assistant.tickets, Debtor(assistant).ledger, []
    ledger.add_ticket("a1", Ticket("maria", "import:file", "settled_under_agreement"), clock())
    ledger.add_ticket("a12", Ticket("maria", "loja-exemplo:debt:erased", "human"), clock())
    for ticket, text, cause in [
        *((unknown, "oi", "No ticket") for unknown in ("", "%", "b")),
        ("a", "oi", "2 tickets"),
        ("a1", "oi", "no conversation"),
        ("a12", "oi", "no conversation"),
        ("a12", " ", "1 to 4096"),
    ]:
        with pytest.raises(ConfigError, match=cause):
            desk.answer(desk.find(ticket), text)
    desk.deliver_answers(sent.append)
    assert sent == []


def test_a_worker_announces_a_ticket_with_nothing_personal(start, hook):
    settings = {"debt_ticket_webhook_url": f"{hook.url}/new?key=1", "debt_ticket_webhook_token": "secret"}
    with start(settings) as assistant:
        Debtor(assistant).say("atendente")
        [case] = assistant.tickets.list()
    [request] = hook.requests
    assert (request.headers["Authorization"], request.query) == ("Bearer secret", {"key": ["1"]})
    assert request.json() == {
        "event": "ticket.opened",
        "id": case.id,
        "tenant": "loja-exemplo",
        "reason": "human",
        "opened_at": "2026-03-10T15:00:00+00:00",
        "text": f"New ticket (human): debt-assistant tickets show {case.id}",
    }


def test_a_failed_announcement_is_repeated_by_one_of_several_workers(start, store_url, hook, clock):
    assistant = start({"debt_database_url": store_url})
    Debtor(assistant).say("atendente")
    book, settings = TicketBook(assistant.records.engine), Settings(debt_ticket_webhook_url=hook.url)
    hook.inject(Fault("500"))
    posts = []
    for seconds in (0, 59, 1, 600):
        clock.advance(seconds=seconds)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda _: announce(book, settings, clock), range(3)))
        posts.append(len(hook.requests))
    assert posts == [1, 1, 2, 2]
