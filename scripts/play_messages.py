"""Plays a list of debtors' messages, each in a new conversation on each engine, and prints JSON lines.

    python -m scripts.play_messages messages.txt --state CHECKOUT

A line of the file is one message, or several in a row with " || " between them. The debtors are made up
and Asaas is a sandbox. Of the settings, only the model's are used.
"""

import argparse
import json
import os
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest.mock import patch

from brutils import generate_cpf

from debt_assistant.assistant import Assistant
from debt_assistant.clock import day_of, system_clock
from debt_assistant.migration import ROUTES
from debt_assistant.sandbox.asaas import AsaasSandbox
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.sandbox.samples import TENANT
from debt_assistant.settings import Settings
from turnout import ConversationKey

_CODE = "<the code>"
# What the debtor has already said.
STARTS = {
    "AUTH": (),
    "AUTH_CODE_SENT": ("oi",),
    "NEGOTIATION": ("oi", _CODE),
    "CHECKOUT": ("oi", _CODE, "sim"),
    "CHECKOUT_PIX_SENT": ("oi", _CODE, "sim", "pix"),
    "DONE": ("oi", _CODE, "atendente"),
}


def play(assistant: Assistant, outbox: Outbox, start: str, line: str) -> Iterator[dict[str, Any]]:
    """What each message of the line leads to, for a new debtor who owes R$ 1.500."""
    asaas, ledger = assistant.services.sandboxes.sandboxes["asaas"], assistant.records.of(TENANT)
    assert isinstance(asaas, AsaasSandbox)
    document = generate_cpf()
    phone = f"558199{document[:7]}"
    ledger.add_debtor(document, name="Carla Exemplo", document=document, phone=phone)
    ledger.add_debt(document, document, cents=150_000, due=day_of(system_clock()) - timedelta(120))
    key, metadata = ConversationKey(TENANT, "debt", document), {"user_id": phone}
    for text in STARTS[start]:
        assistant.send(key, outbox.sent[-1].code if text == _CODE else text, metadata=metadata)
    for text in line.split(" || "):
        charges = len(asaas.charges)
        outcome = assistant.send(key, text, metadata=metadata)
        yield {
            "engine": outcome.engine,
            "message": text,
            "reply": outcome.message,
            "state": outcome.next_state,
            "handoff": outcome.context.get("handoff_reason"),
            "agreed": bool(ledger.agreements(document)),
            "new_charges": len(asaas.charges) - charges,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path, help="UTF-8 text")
    parser.add_argument("--state", choices=STARTS, default="NEGOTIATION")
    options = parser.parse_args()
    lines = [line for line in options.file.read_text("utf-8-sig").splitlines() if line.strip()]
    model = {name: value for name, value in Settings.from_environment() if name.startswith("assistant_model")}
    outbox = Outbox()
    with Assistant(Settings.model_construct(**model), sender=outbox) as assistant:
        for line in lines:
            for flag in ("false", "true"):
                with patch.dict(os.environ, {route.flags[0]: flag for route in ROUTES}):
                    for result in play(assistant, outbox, options.state, line):
                        print(json.dumps(result, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
