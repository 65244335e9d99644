"""`assistant.tickets`: what a person does with a ticket."""

from collections.abc import Callable
from datetime import datetime

from debt_assistant.conversation import holds
from debt_assistant.records.tickets import Case, Letter, TicketBook
from debt_assistant.tickets.statement import statement
from turnout import ConfigError, Conversation, ConversationKey, Conversations

MAX_ANSWER_CHARACTERS = 4096


class Desk:
    """A mistake in what it is asked is a `ConfigError`, and changes nothing."""

    def __init__(self, book: TicketBook, conversations: Conversations, clock: Callable[[], datetime]) -> None:
        self._book, self._conversations, self._clock = book, conversations, clock

    def list(self, tenant_id: str | None = None, *, everything: bool = False) -> list[Case]:
        """The open tickets, or all of them: distress first, then the oldest."""
        cases = self._book.cases(tenant_id, status=None if everything else "open")
        return sorted(cases, key=lambda case: (case.reason, case.status) != ("distress", "open"))

    def find(self, ticket_id: str, tenant_id: str | None = None) -> Case:
        """By its id, or by a beginning that no other id has."""
        ticket_id = ticket_id.strip()
        found = self._book.cases(tenant_id, id_prefix=ticket_id) if ticket_id else []
        found = [case for case in found if case.id == ticket_id] or found
        if not found:
            raise ConfigError(f"No ticket has the id {ticket_id!r}. See `debt-assistant tickets list --all`.")
        if len(found) > 1:
            raise ConfigError(
                f"{len(found)} tickets begin with {ticket_id!r}. Give more of the id, or the tenant."
            )
        return found[0]

    def conversation(self, case: Case) -> Conversation | None:
        """None if an import opened the ticket, or if the conversation was erased."""
        key = _key(case)
        return self._conversations.get(key) if key else None

    def statement(self, case: Case) -> str:
        """The debtor's debts, agreements and charges, a line each."""
        return "\n".join(statement(self._book.dossier(case)))

    def answer(self, case: Case, text: str) -> None:
        """Add a person's words to the conversation, and keep them for `deliver_answers`."""
        key, text = _key(case), text.strip()
        if not 0 < len(text) <= MAX_ANSWER_CHARACTERS:
            raise ConfigError(f"An answer has 1 to {MAX_ANSWER_CHARACTERS} characters. Nothing was sent.")
        # A yes to a person's words must not close the assistant's last offer.
        if key is None or not self._conversations.amend(
            key, context=lambda saved: {**saved, "offer_stated_at": None}, said=text, only_if=lambda *_: True
        ):
            raise ConfigError(
                f"Ticket {case.id} has no conversation in this store, so nothing was sent. "
                "Check TURNOUT_STORE_URL, or reach the customer in another way."
            )
        self._book.add_letter(case, text, self._clock())

    def close(self, case: Case, *, resume: bool | None = None) -> None:
        """With `resume=False` the conversation stays stopped. A ticket in `holds.STOPS` has no default."""
        if resume is None and (case.reason in holds.STOPS or case.status == "stopped"):
            raise ConfigError(
                f"Ticket {case.id} ({case.reason}) has stopped collection. "
                "Say what follows: --keep-stopped, or --resume."
            )
        self._book.close(case, "stopped" if resume is False else "closed", self._clock())

    def deliver_answers(self, send: Callable[[Letter], object]) -> None:
        """Pass on each waiting answer. After a crash, or with several workers, `send` may get an id twice."""
        for letter in self._book.letters():
            send(letter)
            self._book.drop_letter(letter)


def _key(case: Case) -> ConversationKey | None:
    """An import's ticket has `import:SOURCE` in place of a key's three parts."""
    return ConversationKey.parse(case.conversation) if case.conversation.count(":") >= 2 else None
