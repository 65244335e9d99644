"""A fault at each step of CHECKOUT in turn. The sandbox never holds a second charge."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from debt_assistant import migration
from debt_assistant.conversation.checkout import replies, rules
from debt_assistant.payment.connection import Connection
from debt_assistant.records.charges import Charges
from debt_assistant.sandbox.asaas_rules import br_code
from debt_assistant.sandbox.server import Fault
from tests.debt.paying import Payer
from turnout import Conversations, ShadowEvent

FLAG = "MIGRATE_OPS_TO_LANGGRAPH"
# Each node is one of these; `withdraw`, `send_pix` and `credit` end with their effect.
STEPS = ["refusal", "load_visit", "look_up", "withdraw", "send_pix", "remind", "credit"]
# The PIX key, the first charge, a reminder, the lapsed charge's replacement, and its payment.
REQUESTS = 19


@pytest.fixture(params=["legacy", "graph"])
def engine(request, monkeypatch):
    monkeypatch.setenv(FLAG, str(request.param == "graph"))
    return request.param


def insist(payer, text):
    """Deliver a message twice, and retype it for as long as the assistant says to."""
    for attempt in range(12):
        message_id = f"{text}-{attempt}"
        payer.say(text, message_id=message_id)
        reply = payer.say(text, message_id=message_id)
        assert len(payer.payable) <= 1
        if reply.handoff:  # a person hands the conversation back
            payer.assistant.conversations.amend(payer.key, state="CHECKOUT")
        elif reply.message != replies.TRY_AGAIN:
            return reply
    raise AssertionError("The assistant never recovered.")


def pay_after_one_lapse(payer):
    first = insist(payer, "manda")
    [charge] = payer.asaas.charges
    assert first.data["pix_code"] == br_code(charge["id"])
    assert "aguardando" in insist(payer, "valeu").message
    payer.asaas.expire(charge["id"])
    assert insist(payer, "pix").data["pix_code"] == br_code(payer.pay()["id"])
    assert insist(payer, "paguei").next_state == "DONE"
    assert [(c["status"], c["deleted"]) for c in payer.asaas.charges] == [
        ("OVERDUE", True),
        ("RECEIVED", False),
    ]
    assert len(payer.asaas.customers) == 1


def crash_once(mocker, owner, name, when):
    real, crashes = getattr(owner, name), []

    def step(*args, **kwargs):
        if crashes:
            return real(*args, **kwargs)
        crashes.append(name)
        if when == "after":
            real(*args, **kwargs)
        raise RuntimeError("planted")

    mocker.patch.object(owner, name, step)
    return crashes


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("step", STEPS)
def test_a_crash_in_each_step(assistant, engine, mocker, step, when):
    payer = Payer(assistant)
    crashes = crash_once(mocker, rules, step, when)
    pay_after_one_lapse(payer)
    assert crashes
    # Legacy covers for a graph. Nothing covers for legacy, so a person is asked.
    assert payer.tickets() == (["failure"] if engine == "legacy" else [])


@pytest.mark.parametrize("write", ["reserve", "attach", "mark_withdrawn", "mark_paid"])
def test_a_crash_inside_an_effect_before_each_write(assistant, engine, mocker, write):
    payer = Payer(assistant)
    crashes = crash_once(mocker, Charges, write, "before")
    pay_after_one_lapse(payer)
    assert crashes


@pytest.mark.parametrize("kind", ["429", "500", "lost_reply"])
@pytest.mark.parametrize("spared", range(REQUESTS))
def test_each_request_to_asaas_fails_past_the_clients_retries(assistant, engine, kind, spared):
    payer = Payer(assistant)
    payer.asaas.inject(fault := Fault(kind, after=spared, times=4))
    pay_after_one_lapse(payer)
    assert (fault.times, payer.tickets()) == (0, [])


def test_those_are_all_the_requests_and_the_engines_agree_on_every_turn(start, monkeypatch):
    events = []
    monkeypatch.setenv(FLAG, "shadow")
    payer = Payer(start(observers=[events.append]))
    pay_after_one_lapse(payer)
    payer.assistant.dispatcher.flush()
    assert len(payer.asaas.requests) == REQUESTS
    assert [event.match for event in events if isinstance(event, ShadowEvent)] == [True] * 4


def test_a_resend_matches_in_shadow(start, monkeypatch):
    events = []
    monkeypatch.setenv(FLAG, "shadow")
    payer = Payer(start(observers=[events.append]))
    assert payer.say("pix").data == payer.say("pix de novo").data
    payer.assistant.dispatcher.flush()
    assert [event.match for event in events if isinstance(event, ShadowEvent)] == [True] * 2


def test_a_graph_that_times_out_while_asaas_creates_the_charge(start, monkeypatch):
    monkeypatch.setenv(FLAG, "true")
    routes = [replace(route, timeout=0.3) for route in migration.ROUTES if route.state == "CHECKOUT"]
    payer = Payer(start(routes=routes))
    payer.asaas.inject(Fault("slow", "POST", "/payments", seconds=1))
    reply = payer.say("pix")
    [charge] = payer.asaas.charges
    assert (reply.reason, reply.data["pix_code"]) == ("fallback", br_code(charge["id"]))


def test_a_reply_that_was_never_saved_is_redelivered(assistant, engine, mocker):
    payer = Payer(assistant)
    crash_once(mocker, Conversations, "_save", "before")
    deps = payer.assistant.manager(payer.key)
    with pytest.raises(RuntimeError):
        payer.assistant.conversations.send(payer.key, "pix", "m", deps=deps)
    [charge] = payer.asaas.charges
    assert payer.say("pix", message_id="m").data["pix_code"] == br_code(charge["id"])
    assert len(payer.asaas.charges) == 1


def test_a_message_retyped_the_next_day_gets_the_charge_whose_reply_was_lost(assistant, engine, clock):
    payer = Payer(assistant)
    payer.asaas.inject(Fault("lost_reply", "POST", "/payments"))
    payer.asaas.inject(Fault("500", "GET", "/payments", after=1, times=3))
    assert payer.say("pix").message == replies.TRY_AGAIN
    [charge] = payer.asaas.charges
    clock.advance(days=1)
    payer.say("pix")
    payer.verify()
    reply = payer.say("pix")
    assert (reply.data["pix_code"], "13/03/2026" in reply.message) == (br_code(charge["id"]), True)
    assert len(payer.asaas.charges) == 1


def test_a_worker_that_outlives_its_lease_leaves_no_second_payable_charge(assistant, engine, mocker):
    frozen, other = Payer(assistant), Payer(assistant)
    mocker.patch("debt_assistant.records.charges._HOLD_NANOSECONDS", 0)
    create, overtaken = Connection.create, []

    def overtake(connection, path, *rest):
        if path == "/payments" and not overtaken:
            overtaken.append(path)
            with ThreadPoolExecutor(1) as pool:
                overtaken.append(pool.submit(other.say, "pix").result())
        return create(connection, path, *rest)

    mocker.patch.object(Connection, "create", overtake)
    assert frozen.say("pix").message == replies.TRY_AGAIN
    [charge] = frozen.payable
    assert frozen.say("pix").data == overtaken[1].data == {"pix_code": br_code(charge["id"])}
