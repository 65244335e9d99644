"""From a contractor's first message to a debtor's paid PIX, against the sandboxes."""

import random

import pytest

from debt_assistant.migration import ROUTES
from tests.debt.signup import SIGN_UP
from tests.debt.test_ingestion import SHEET
from tests.store.support import dump
from turnout import ConversationKey

PLAYS = {"legacy": ["false"], "graph": ["true"], "flipped": ["false", "true", "shadow"]}


@pytest.mark.parametrize(("play", "seed"), [("legacy", 0), ("graph", 0), ("flipped", 1), ("flipped", 2)])
def test_a_new_contractor_is_paid_by_a_debtor_that_it_imported(start, store_url, monkeypatch, play, seed):
    assistant, dice, engines = start({"debt_database_url": store_url}), random.Random(seed), set()
    asaas = assistant.services.sandboxes.sandboxes["asaas"]

    def say(key, text, **fields):
        for route in ROUTES:
            monkeypatch.setenv(route.flags[0], dice.choice(PLAYS[play]))
        outcome = assistant.send(key, text, message_id=str(dice.random()), **fields)
        assert (outcome.reason == "fallback", outcome.handoff) == (False, False)
        engines.add(outcome.engine)
        return outcome

    owner = ConversationKey("plataforma", "debt", "owner")
    contractor_id = [say(owner, text) for text in SIGN_UP][-1].context["contractor_id"]
    plan = say(owner, "pix")
    (subaccount,), (first,) = asaas.accounts, asaas.charges
    assert (first["account"], plan.data["pix_code"] in plan.message) == ("platform", True)
    asaas.pay(first["id"])
    assert say(owner, "já paguei").next_state == "INGESTION"
    say(owner, "", attachments=[{"filename": "titulos.csv", "content": SHEET.encode()}])
    assert "Novas: 1." in say(owner, "sim").message

    debtor = ConversationKey(contractor_id, "debt", "bia")
    say(debtor, "oi, meu cpf é 529.982.247-25")
    assert "R$ 1.250,50" in say(debtor, assistant.sender.sent[-1].code).message
    say(debtor, "à vista")
    agreed = say(debtor, "sim").context["agreement"]["total_cents"]
    assert "ainda não foi liberada" in say(debtor, "manda o pix").message
    asaas.approve(subaccount["id"])
    say(debtor, "manda o pix")
    _, second = asaas.charges
    assert (second["account"], round(second["value"] * 100)) == (subaccount["id"], agreed)
    asaas.pay(second["id"])
    assert say(debtor, "já paguei").next_state == "DONE"

    assistant.dispatcher.flush()
    assert engines == ({"legacy", "graph"} if play == "flipped" else {play})
    assert len(asaas.charges) == 2
    assert dump(store_url, "turnout_comparisons") == "[]"
    assert "aact_" not in dump(store_url)
