"""A debtor who has an agreement, and the Asaas sandbox that they pay."""

import json

from debt_assistant.sandbox.samples import TENANT
from tests.debt.conftest import Debtor


class Payer(Debtor):
    def __init__(self, assistant, *bargaining, tenant=TENANT):
        super().__init__(assistant, tenant)
        self.asaas = assistant.services.sandboxes.sandboxes["asaas"]
        if self.verify().next_state == "NEGOTIATION":
            for text in (*bargaining, "sim"):
                self.say(text)

    @property
    def state(self):
        return self.assistant.conversations.get(self.key).state

    @property
    def payable(self):
        return [c for c in self.asaas.charges if c["status"] in ("PENDING", "OVERDUE") and not c["deleted"]]

    def pay(self):
        [charge] = self.payable
        self.asaas.pay(charge["id"])
        return charge

    def tickets(self):
        return [ticket.reason for ticket in self.ledger.tickets()]


def webhook(assistant, charge, tenant=TENANT, event="PAYMENT_RECEIVED"):
    body = json.dumps({"id": "evt_1&1", "event": event, "payment": charge}, default=float).encode()
    return assistant.asaas_webhook(tenant, assistant.services.webhook_token_for(tenant), body)
