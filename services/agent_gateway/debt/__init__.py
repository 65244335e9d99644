"""The debt assistant, as an agent of the gateway. Only this package knows of it."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec

from agent_gateway.agent import Message, Setup
from agent_gateway.channels.settings import WhatsAppSettings
from agent_gateway.debt.hosting import DebtSettings
from debt_assistant.assistant import Assistant
from debt_assistant.clock import day_of, system_clock
from debt_assistant.delivery import CodeRefused
from debt_assistant.sandbox.samples import DOCUMENT, TENANT, add_samples
from service_commons.replies import APOLOGY, APOLOGY_ALONE
from turnout import ConfigError, ConversationKey, Outcome


class _Codes:
    def __init__(self, setup: Setup, live: bool) -> None:
        self._deliver = setup.send_code
        self._prints = not live
        unprinted = "sent by the channel" if self._deliver else "no channel is set up, so none is sent"
        self.label = "sandbox: printed here, and sent to no real phone" if self._prints else unprinted

    def send(self, tenant_id: str, phone: str, code: str) -> None:
        if self._deliver:
            self._deliver(tenant_id, phone, code)
        elif not self._prints:
            raise CodeRefused("No channel can deliver a code.")
        if self._prints:
            print(f"[sandbox] Verification code for the phone ending in {phone[-4:]}: {code}", flush=True)


class DebtAgent:
    # Debtors give a document and a code; contractors give their company's contacts.
    reads = frozenset({"cpf", "cnpj", "code", "email", "phone"})

    def __init__(self, setup: Setup) -> None:
        settings = DebtSettings(**dict(setup.settings))
        live = settings.asaas_api_key is not None or WhatsAppSettings.from_environment().live
        self.assistant = Assistant(
            settings,
            observers=setup.observers,
            sender=_Codes(setup, live),
            checkpointer=setup.checkpointer,
            system_prefix=setup.system_prefix,
        )
        self.conversations = self.assistant.conversations
        self._has_samples = not (live or settings.debt_database_url)
        if self._has_samples:
            add_samples(self.assistant.records, day_of(system_clock()))

    def describe(self) -> list[str]:
        hint = f"Sample debtors: try the tenant {TENANT} and the CPF {DOCUMENT}"
        return [*self.assistant.describe(), *([hint] if self._has_samples else [])]

    def initial_state(self, key: ConversationKey) -> str:
        return self.assistant.initial_state(key)

    def route(self, message: Message, state: str) -> str:
        return state

    def send(self, message: Message, review: Callable[[Outcome], Outcome]) -> Outcome:
        """The caller's data is left out: the records alone say who owes what."""
        outcome = self.assistant.send(
            message.key,
            message.text,
            message_id=message.message_id,
            metadata={"user_id": message.user_id},
            attachments=message.attachments,
        )
        if outcome.message in (APOLOGY, APOLOGY_ALONE):
            return replace(outcome, telemetry={"failed": True})
        return review(outcome)

    def close(self) -> None:
        self.assistant.close()


def build(setup: Setup) -> DebtAgent:
    if find_spec("crewai") is None:
        raise ConfigError('its legacy engine needs crewai. pip install "turnout[crewai]"')
    return DebtAgent(setup)
