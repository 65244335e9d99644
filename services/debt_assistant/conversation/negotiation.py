"""The rules of a negotiation, which both engines call."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime

from debt_assistant.conversation import policy, replies
from debt_assistant.conversation.answer import CHECKOUT, DONE, NEGOTIATION, Answer, Context, hand_off
from debt_assistant.conversation.intent import Intent, Proposal
from debt_assistant.conversation.state_manager import StateManager
from debt_assistant.records.values import Account, Terms


@dataclass(frozen=True)
class Table:
    """What is on the table in this turn."""

    account: Account
    now: datetime
    terms: Terms
    cash_cents: int
    """The best price for a single payment offered so far."""
    just_stated: bool = False
    replaces_last_offer: bool = False
    """The terms in the assistant's last message no longer stand."""


def load_table(manager: StateManager, context: Context) -> Table | Answer:
    """The table, or the answer that says why there is nothing to negotiate. Only for a verified debtor."""
    account = manager.account(context["debtor_id"])
    if account.suspended:
        return Answer(replies.SUSPENDED, CHECKOUT, {"offer_stated_at": None})
    if account.agreement:  # before any newer debt, which must not stand between a debtor and an instalment
        return _to_checkout(account.agreement)
    if account.balance_cents <= 0:
        return Answer(replies.NOTHING_DUE if account.upcoming_cents else replies.NO_DEBT, DONE)
    if account.balance_cents < policy.PIX_MINIMUM_CENTS:
        return hand_off("below_minimum")
    now, offer = manager.now(), context.get("offer")
    fresh = bool(context.get("offer_stated_at"))
    # The creditor may have lowered its limit since the offer was made.
    allowed = offer and offer["cash_cents"] >= policy.lowest_price(account)
    if not (offer and allowed) or offer["balance_cents"] != account.balance_cents:
        price = policy.opening_price(account)
        return Table(account, now, Terms(price), price, replaces_last_offer=fresh)
    return Table(account, now, Terms(offer["total_cents"], offer["instalments"]), offer["cash_cents"], fresh)


def open_negotiation(manager: StateManager, debtor_id: str) -> Answer:
    """The first words about the debt, said once the code is right."""
    table = load_table(manager, {"debtor_id": debtor_id})
    if isinstance(table, Answer):
        return table
    lead = f"{replies.greeting(table.account)} {replies.balance(table.account)} "
    return _offer(table, policy.Quote(table.terms), lead)


def accepts(intent: Intent, table: Table) -> bool:
    """True only for an explicit yes to the terms in the assistant's last message."""
    return intent == "yes" and table.just_stated


def agreed(table: Table) -> Answer:
    return _to_checkout(table.terms)


def answer_by_rule(intent: Intent, table: Table) -> Answer:
    """The answer to anything but an acceptance or a question for `explain`."""
    account, cash = table.account, table.cash_cents
    match intent:
        case Proposal():
            return _quote(table, intent)
        case "instalments":
            longest = policy.quote(account, Proposal(instalments=policy.MAX_INSTALMENTS), cash)
            return _offer(table, replace(longest, limited=longest.terms.instalments == 1))
        case "cash":
            return _offer(table, policy.Quote(Terms(cash)))
        case "balance":
            return _offer(table, policy.Quote(table.terms), f"{replies.balance(account)} ")
        case "yes" | "unsure_yes" | "pay" | "willing":
            return _offer(table, policy.Quote(table.terms))
        case "no" | "undo":
            return small_talk(replies.DECLINED)
    return small_talk(sympathy(intent) or replies.SMALL_TALK)


def sympathy(intent: Intent) -> str | None:
    if intent == "hardship":
        return replies.HARDSHIP
    return replies.COMPLAINT if intent == "complaint" else None


def explain(
    manager: StateManager, intent: Intent, debtor_id: str, agreement_id: str | None = None
) -> str | None:
    """Who is collecting, or for what, if that was the question. Only for a verified debtor."""
    if intent == "debt":
        return replies.debts(manager.creditor(), manager.debts(debtor_id, agreement_id))
    return replies.who(manager.creditor()) if intent == "who" else None


def reopen(manager: StateManager, context: Context, intent: Intent) -> Answer:
    """Back to the table once an agreement is undone, with the terms that the debtor asked for, if any."""
    answer = small_talk(replies.OTHER_TERMS)
    if isinstance(intent, Proposal):
        table = load_table(manager, context)
        answer = table if isinstance(table, Answer) else _quote(table, intent)
    changes = {"agreement": None, "pix_reference": None, **answer.changes}
    return replace(answer, message=f"{replies.UNDONE} {answer.message}", changes=changes)


def small_talk(message: str) -> Answer:
    """A reply that states no terms: a yes to it closes nothing."""
    return Answer(message, NEGOTIATION, {"offer_stated_at": None})


def memories(manager: StateManager, context: Context) -> dict[str, str]:
    return {**manager.recall(context["debtor_id"]), **context.get("facts", {})}


def _to_checkout(terms: Terms) -> Answer:
    return Answer(replies.agreement(terms), CHECKOUT, {"agreement": asdict(terms), "offer_stated_at": None})


def _quote(table: Table, asked: Proposal) -> Answer:
    return _offer(table, policy.quote(table.account, asked, table.cash_cents))


def _offer(table: Table, quote: policy.Quote, lead: str = "") -> Answer:
    terms = quote.terms
    offer = {
        **asdict(terms),
        "cash_cents": terms.total_cents if terms.instalments == 1 else table.cash_cents,
        "balance_cents": table.account.balance_cents,
    }
    changes = {"offer": offer, "offer_stated_at": table.now.isoformat()}
    if table.replaces_last_offer:
        lead = f"{replies.OFFER_REPLACED} {lead}"
    return Answer(lead + replies.offer(terms, limited=quote.limited), NEGOTIATION, changes)
