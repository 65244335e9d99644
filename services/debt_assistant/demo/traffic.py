"""Simulated customers, on a simulated clock. Every turn goes through the real engines and sandboxes."""

from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import count

from brutils import generate_cnpj, generate_cpf

from debt_assistant.assistant import Assistant
from debt_assistant.conversation import session
from debt_assistant.conversation.answer import AUTH, DONE, INGESTION, NEGOTIATION, ONBOARDING
from debt_assistant.demo.stage import SceneFailed
from debt_assistant.sandbox.asaas import AsaasSandbox
from debt_assistant.sandbox.samples import TENANT
from turnout import ConversationKey, Dispatcher
from turnout.testing import Chat

_QUESTIONS = ("quanto eu devo?", "em 3x", "faço por 1.200")
_DETAILS = ("(81) 99876-5432", "uns 25 mil", "50030-230", "Rua da Aurora, 120", "Boa Vista", "sim")
_SHEET = "nome;cpf;telefone;valor;vencimento\nBia Exemplo;529.982.247-25;81987650009;1.250,50;15/01/2026\n"

Customer = Callable[[Dispatcher], None]


class Clock:
    def __init__(self, now: datetime) -> None:
        self.now = now

    def __call__(self) -> datetime:
        return self.now


class Customers:
    """Each public method plays one new conversation, and fails the demo unless it ends as it should."""

    def __init__(self, assistant: Assistant, clock: Clock) -> None:
        self._assistant = assistant
        self._clock = clock
        self._numbers = count(1)
        asaas = assistant.services.sandboxes.sandboxes["asaas"]
        assert isinstance(asaas, AsaasSandbox)
        self.asaas = asaas
        self.payments = 0

    def asker(self, app: Dispatcher) -> None:
        """A sample debtor, already verified, who asks one thing."""
        number = next(self._numbers)
        chat = self._chat(app, TENANT, NEGOTIATION, number)
        chat.context = {"debtor_id": "maria", "verified": True, **session.renewal(chat.deps)}
        _talk(chat, NEGOTIATION, _QUESTIONS[number % len(_QUESTIONS)])

    def payer(self, app: Dispatcher) -> None:
        chat = self._verified(app)
        for text in ("quanto eu devo?", "à vista", "sim"):
            chat.send(text)
        self._pay(chat)
        _talk(chat, DONE, "já paguei", "obrigada")

    def doubter(self, app: Dispatcher) -> None:
        _talk(self._verified(app), DONE, "quero falar com um atendente")

    def contractor(self, app: Dispatcher) -> None:
        number = next(self._numbers)
        chat = self._chat(app, self._assistant.services.settings.debt_platform_tenant, ONBOARDING, number)
        company = (generate_cnpj(), "Padaria Simulada Ltda", "é uma ltda", f"contato{number}@padaria.example")
        for text in ("oi", *company, *_DETAILS, "planos", "quero o profissional", "aceito"):
            chat.send(text)
        self._pay(chat)
        chat.send("já paguei")
        chat.send("", attachments=[{"filename": "titulos.csv", "content": _SHEET.encode()}])
        _talk(chat, INGESTION, "sim")

    def _verified(self, app: Dispatcher) -> Chat:
        number, document = next(self._numbers), generate_cpf()
        ledger, debtor_id = self._assistant.records.of(TENANT), f"simulated-{number}"
        ledger.add_debtor(debtor_id, name="Cliente Simulado", document=document, phone=f"55819000{number:05}")
        ledger.add_debt(debtor_id, debtor_id, cents=80_000, due=self._clock().date() - timedelta(days=100))
        chat = self._chat(app, TENANT, AUTH, number)
        _talk(chat, AUTH, document)
        _talk(chat, NEGOTIATION, chat.context["expected_otp"])
        return chat

    def _pay(self, chat: Chat) -> None:
        if "pix_code" not in chat.send("manda o pix").data:
            raise SceneFailed("a simulated customer got a PIX code")
        self.asaas.pay(self.asaas.charges[-1]["id"])
        self.payments += 1

    def _chat(self, app: Dispatcher, tenant: str, state: str, number: int) -> Chat:
        key = ConversationKey(tenant, "debt", f"simulated-{number}")
        return Chat(app, state, key=key, deps=self._assistant.manager(key))


def _talk(chat: Chat, ends_in: str, *lines: str) -> None:
    for text in lines:
        chat.send(text)
    if chat.state != ends_in:
        raise SceneFailed(f"a simulated conversation reached {ends_in}, and not {chat.state}")
