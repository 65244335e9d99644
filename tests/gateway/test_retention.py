"""`turnout forget` and `turnout prune`, given only the store's address, on the gateway's own tables."""

import json
from contextlib import closing
from dataclasses import replace

import pytest

from agent_gateway.channels.channel import Inbound
from agent_gateway.channels.mailbox import Mailbox
from agent_gateway.channels.tables import addresses
from agent_gateway.sessions import Sessions
from tests.gateway import template_support
from tests.gateway.template_support import KEY, say
from tests.gateway.test_tools import recorded
from tests.store.support import dump
from tests.store.test_effects import age, report, run
from tests.store.test_prune import DAY, pruned, wait_days
from turnout import ConfigError, Conversations, Dispatcher, effect
from turnout.database import HostTable, register_tables

make = template_support.make
REFUND = "reembolso do PED-000123, veio quebrado"


@pytest.fixture
def mailbox(store_url):
    with closing(Mailbox(store_url)) as opened:
        yield opened


def arrives(mailbox, key, message_id):
    alias = replace(key, session_id=f"user-{key.session_id}")
    mailbox.accept([Inbound(message_id, key, "bia", {"to": "+5581987650001"}, {"text": "segredo"}, alias)])


def answer_all(mailbox):
    for letter in mailbox.claim("in", 9):
        mailbox.finish(letter, "done")


def test_forget_spares_waiting_mail_and_keeps_what_prevents_a_repeat(make, mailbox, store_url):
    agent = make(store=store_url)
    first = say(agent, REFUND).message
    arrives(mailbox, KEY, "m-1")
    mistyped = run(store_url, "forget", KEY, "--dispatcher", "other", "--force")
    assert (mistyped.exit_code, "--force" in mistyped.stderr) == (1, False)
    early = run(store_url, "forget", KEY)
    assert (early.exit_code, "waiting in gateway_mail" in early.stderr) == (0, True)
    assert agent.conversations.get(KEY) is None
    again = run(store_url, "forget", KEY, "--json")
    assert (again.exit_code, json.loads(again.stdout)["waiting"]) == (1, ["gateway_mail"])
    assert "segredo" in dump(store_url, "gateway_mail")
    assert "5581987650001" in dump(store_url, "gateway_addresses")
    answer_all(mailbox)
    say(agent, "meu pedido")
    assert run(store_url, "forget", KEY, "--dispatcher", "other").exit_code == 1
    rows = report(store_url, "forget", KEY)["rows"]
    assert (rows["gateway_addresses"], rows["gateway_refunds"]) == (1, 1)
    assert [
        word for word in (str(KEY), "user-", "5581987650001", "quebrado") if word in dump(store_url)
    ] == []
    arrives(mailbox, KEY, "m-1")
    assert mailbox.claim("in", 9) == []
    assert say(agent, REFUND).message == first
    assert recorded(store_url) == [("PED-000123", None, None)]
    arrives(mailbox, KEY, "m-2")
    assert report(store_url, "forget", KEY, "--force")["rows"]["gateway_mail"] == 1
    assert "segredo" not in dump(store_url)


def test_a_waiting_message_that_had_charged_does_not_charge_again_after_forget(mailbox, store_url):
    charges = []

    @effect
    def charge():
        charges.append(10)

    with Dispatcher(lambda _: str(charge()), store=store_url) as app:
        chats = Conversations(app, "PAY")
        arrives(mailbox, KEY, "m-1")
        chats.send(KEY, "pague", "m-1")  # its worker stops before it marks the mail as done
        assert report(store_url, "forget", KEY)["waiting"] == ["gateway_mail"]
        chats.send(KEY, "pague", "m-1")
    assert charges == [10]
    answer_all(mailbox)
    assert "waiting" not in report(store_url, "forget", KEY)
    assert str(KEY) not in dump(store_url)


def test_an_agent_forgets_a_refunds_reason_even_while_the_session_stays(make, store_url):
    agent = make(store=store_url)
    say(agent, REFUND)
    with closing(Sessions(store_url)) as sessions:
        sessions.keep(KEY, {"channel": "web"})
    agent.conversations.forget(KEY)
    assert recorded(store_url) == [("PED-000123", None, None)]


def test_prune_takes_the_rows_of_idle_conversations_only(make, mailbox, store_url, monkeypatch):
    monkeypatch.setattr("turnout._store.retention.BATCH", 1)
    agent = make(store=store_url)
    idle, waiting, active, unheard, new = (replace(KEY, session_id=name) for name in "abcde")
    for key in (idle, waiting, active):
        say(agent, REFUND, key)
    for key in (idle, active, unheard):
        arrives(mailbox, key, key.session_id)
    answer_all(mailbox)
    arrives(mailbox, waiting, "unanswered")
    wait_days(store_url, 31)
    age(store_url, 31 * DAY, addresses.c.written_at)
    with closing(Sessions(store_url)) as sessions:  # another dispatcher still holds it
        sessions.keep(active, {"channel": "web"})
    arrives(mailbox, new, "new")
    mailbox.finish(mailbox.claim("in", 9)[1], "done")

    def of_the_gateway(*options):
        return {name: n for name, n in pruned(store_url, *options).items() if name.startswith("gateway_")}

    assert of_the_gateway() == of_the_gateway("--conversations", "--dispatcher", "other") == {}
    expected = {"gateway_addresses": 2, "gateway_refunds": 1}
    assert of_the_gateway("--conversations", "--dry-run") == of_the_gateway("--conversations") == expected
    left = dump(store_url, "gateway_addresses")
    assert [key for key in (idle, waiting, active, unheard, new) if str(key) in left] == [
        waiting,
        active,
        new,
    ]
    assert {row[1] for row in recorded(store_url)} == {None, str(waiting), str(active)}
    assert agent.conversations.get(waiting) is not None
    assert "segredo" in dump(store_url, "gateway_mail")


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (HostTable("gateway_male"), "no table"),
        (HostTable("gateway_mail", pending={"state": "open"}), 'no column "state"'),
        (HostTable("gateway_mail", overwrite={"box": None}), "box is NOT NULL"),
    ],
)
def test_a_rule_that_could_not_be_followed_is_refused_at_the_start(mailbox, store_url, table, said):
    with pytest.raises(ConfigError, match=said):
        register_tables(store_url, table)
