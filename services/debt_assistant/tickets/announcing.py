"""Tells DEBT_TICKET_WEBHOOK_URL of each new ticket, at least once, whichever process opened it."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta

import httpx

from debt_assistant.records.tickets import Case, TicketBook
from debt_assistant.settings import Settings

POLL_SECONDS = 2.0
_RETRY = timedelta(minutes=1)
_TIMEOUT_SECONDS = 5
_EACH_ROUND = 20
_log = logging.getLogger(__name__)


def announce(book: TicketBook, settings: Settings, clock: Callable[[], datetime]) -> None:
    """One round. It ends at the first failure, and that ticket is tried again a minute later."""
    for _ in range(_EACH_ROUND):
        now = clock()
        case = book.claim_unannounced(now, now + _RETRY)
        if case is None:
            return
        if failure := _post(case, settings):
            _log.warning("Ticket %s was not announced: %s. Check DEBT_TICKET_WEBHOOK_URL.", case.id, failure)
            return
        book.mark_announced(case)


def _post(case: Case, settings: Settings) -> str | None:
    """What went wrong, if anything. The body names no customer: a conversation's key may be a phone."""
    url, token = str(settings.debt_ticket_webhook_url), settings.debt_ticket_webhook_token
    body = {
        "event": "ticket.opened",
        "id": case.id,
        "tenant": case.tenant_id,
        "reason": case.reason,
        "opened_at": case.opened_at.isoformat(),
        "text": f"New ticket ({case.reason}): debt-assistant tickets show {case.id}",
    }
    try:
        response = httpx.post(
            url,
            json=body,
            headers={"Authorization": f"Bearer {token.get_secret_value()}"} if token else {},
            timeout=_TIMEOUT_SECONDS,
            trust_env=url.startswith("https:"),  # loopback never goes through a proxy
        )
    except httpx.HTTPError as error:
        return type(error).__name__
    return None if response.is_success else f"status {response.status_code}"
