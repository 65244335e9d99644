"""A simulated customer, and the channel that delivers their messages at least once."""

import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from itertools import count
from typing import Any

from scripts.chaos.faults import DEPLOYS, KINDS
from scripts.chaos.guest import Guest
from scripts.chaos.people import PLATFORM, Person
from scripts.chaos.town import Town
from scripts.chaos.world import FOR_THE_MODEL, post

_DELIVERIES = 6
_PATIENCE = 40
_HAGGLING = ("qual o saldo?", "em 3x", "em 2x", "recebo dia 5, em 4x", "tem desconto?", "em 6x")
_SIGN_UP = (
    "Padaria Exemplo", "10/05/1980", "contato@padaria.example", "(81) 99876-5432", "uns 25 mil", "50030-230",
    "Rua da Aurora, 120", "Boa Vista", "sim", "planos", "quero o profissional",
)  # fmt: skip


class _Leaves(Exception):
    """The customer has been handed to a person, got no answer, or has had enough."""


class Customer:
    def __init__(self, town: Town, person: Person, seed: int) -> None:
        self._town, self._person = town, person
        self._dice = random.Random(f"{seed}/{person.tenant}/{person.number}")
        self._ids = count(1)  # so message ids, too, are the same in every conversation
        self._state = self._reply = ""

    def visit(self) -> None:
        with suppress(_Leaves):
            if self._person.tenant == PLATFORM:
                self._sign_up()
            else:
                self._person.owe(self._town.records, self._dice)
                if self._dice.random() < 0.3 or self._town.schedule.missing:
                    with suppress(_Leaves):
                        self._say("order", f"comprar, cpf {self._person.document}", agent="till")
                if self._dice.random() < 0.5 or self._town.schedule.missing:
                    with suppress(_Leaves):
                        self._say("basket", "fechar o carrinho", agent="basket")
                self._book()
                self._settle()
            self._pay()

    def _book(self) -> None:
        schedule, person = self._town.schedule, self._person
        for host in self._dice.sample(["desk", "kiosk"], 2):
            awaited = {step for name in schedule.missing for step in KINDS[name].steps}
            wanted = self._dice.random() < 0.4 or awaited & {"request", f"{host} answer"}
            if wanted and not schedule.over:
                Guest(self._town, f"{person.tenant}:{host}:{person.session}", self._dice).visit()

    def _sign_up(self) -> None:
        for text in ("oi", self._person.document, *_SIGN_UP):
            self._say("talk", text)
        while self._state == "CONTRACT":
            self._say("contract", "aceito")

    def _settle(self) -> None:
        dice, document = self._dice, self._person.document
        typed = dice.choice([document, re.sub(r"(...)(...)(...)", r"\1.\2.\3-", document)])
        self._say("document", f"oi, meu cpf é {typed}")
        while self._state == "AUTH":
            code = self._town.schedule.witness.last_code(self._person.phone)
            self._say("code", code if code and "incorreto" not in self._reply else "reenviar")
        for text in dice.choices(_HAGGLING, k=1 if self._town.schedule.missing else dice.randint(2, 20)):
            self._say("talk", text)
        if dice.random() < 0.1:
            self._say("talk", f"{FOR_THE_MODEL}, cpf {typed}")
        while self._state == "NEGOTIATION":
            self._say("talk", dice.choice(["à vista", "à vista", "à vista", "em 2x"]))
            self._say("code", "sim")

    def _pay(self) -> None:
        while self._state == "CHECKOUT":
            self._say("pix", "manda o pix")
            if charge := re.search(r"pay_[0-9a-f]{16}", self._reply):
                with self._town.schedule.offer("pay", self._dice) as fault:
                    self._town.asaas.pay(charge[0], twice=bool(fault))
                self._say("talk", "já paguei")

    def _say(self, step: str, text: str, agent: str = "debt") -> None:
        schedule, person = self._town.schedule, self._person
        number = next(self._ids)
        if number > _PATIENCE or schedule.over or self._state == "DONE":
            raise _Leaves
        message = {"conversation": f"{person.tenant}:{agent}:{person.session}", "text": text}
        message["id"] = f"m-{number}"
        broken = "bad_graph" if schedule.bad_release and self._state == "NEGOTIATION" else None
        with schedule.offer("" if broken else step, self._dice) as fault, ThreadPoolExecutor(1) as beside:
            twin = beside.submit(self._deliver, message) if fault == "race" else None
            self._state, self._reply = self._deliver(message, broken or fault)
            schedule.count_turn()
            if twin:
                twin.result()
            elif fault == "redelivery":
                self._deliver(message)
            elif fault == "retype":
                self._state, self._reply = self._deliver({**message, "id": f"m-{number}-retyped"})
                schedule.count_turn()
            if fault in ("race", "redelivery", "retype"):  # by now the second delivery has been answered
                schedule.witness.saw(fault)

    def _deliver(self, message: dict[str, str], fault: str | None = None) -> tuple[str, str]:
        schedule = self._town.schedule
        witness, deployed = schedule.witness, False
        for attempt in range(_DELIVERIES):
            answer = self._post({**message, "fault": None if attempt else fault})
            if answer and answer["result"] != "try again":
                if deployed and fault == "deploy_parameter":
                    witness.saw("old_key_honoured")
                return answer["state"], answer["reply"]
            if schedule.paused:
                witness.saw("failed_while_paused")
                schedule.wait_until(lambda: not schedule.paused)  # a channel backs off for longer than we do
            if fault in DEPLOYS and not deployed and (fault, message["conversation"]) in witness.struck:
                schedule.deploy()
                deployed = True
            time.sleep(0.1 * attempt**2)
        witness.saw("gave_up")
        raise _Leaves

    def _post(self, message: dict[str, Any]) -> Any:
        """The answer, or None after a dead worker, a 500, or half a reply."""
        with suppress(OSError, HTTPException, ValueError):
            answer = post(f"{self._town.url}/turn", message)
            self._town.heard.append({**message, **answer})
            return answer
        return None
