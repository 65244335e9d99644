"""What a debtor is asked for, as the creditor's records change. On both engines."""

from datetime import timedelta

import pytest

from debt_assistant.migration import ROUTES
from tests.debt.conftest import Debtor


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
