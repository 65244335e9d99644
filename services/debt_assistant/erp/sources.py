"""Reading, connecting and disconnecting a contractor's ERP, by its name."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from urllib.parse import urlencode

import httpx

from debt_assistant.clock import day_of, system_clock
from debt_assistant.erp.account import Account, Erp
from debt_assistant.erp.bling import AUTHORIZE_URL, Bling
from debt_assistant.erp.errors import ErpError, incomplete
from debt_assistant.erp.leases import Leases
from debt_assistant.erp.line import Clock, Line
from debt_assistant.erp.omie import Omie
from debt_assistant.erp.sankhya import Sankhya
from debt_assistant.erp.titles import Customer, Title, as_batch
from debt_assistant.ingestion.batch import Batch, Progress
from debt_assistant.sandbox.erp import SAMPLE_CREDENTIALS, SkippingClock
from debt_assistant.services import Services

ERPS: Mapping[str, type[Erp]] = {"bling": Bling, "omie": Omie, "sankhya": Sankhya}
NAMES = tuple(ERPS)
_CUSTOMERS_AT_ONCE = 50


def receivables(
    services: Services,
    tenant_id: str,
    name: str,
    progress: Progress | None = None,
    *,
    today: date | None = None,
    clock: Clock | None = None,
) -> Batch:
    """The open balance of every title that was due before `today`: all of them, or an `ErpError`.

    `progress` is given the number of titles read so far.
    """
    yesterday = (today or day_of(system_clock())) - timedelta(1)
    titles: dict[str, Title] = {}
    customers: dict[str, Customer] = {}
    with _client(services, _account(services, tenant_id, name), clock) as erp:
        for title in erp.overdue(yesterday):
            titles[title.id] = title
            if progress:
                progress(len(titles))
        ids = sorted({title.customer.id for title in titles.values()} - {""})
        for start in range(0, len(ids), _CUSTOMERS_AT_ONCE):
            customers |= {one.id: one for one in erp.customers(ids[start : start + _CUSTOMERS_AT_ONCE])}
    return as_batch(titles.values(), customers)


def uses_sample(services: Services, tenant_id: str, name: str) -> bool:
    """Whether `receivables` reads the sandbox's sample account, because nothing is connected."""
    return not services.live and name not in services.vault.names(tenant_id)


def bling_consent_url(services: Services, client_id: str, state: str) -> str:
    address = AUTHORIZE_URL if services.live else f"{services.sandbox_url('bling')}/oauth/authorize"
    return f"{address}?{urlencode({'response_type': 'code', 'client_id': client_id, 'state': state})}"


def connect(services: Services, tenant_id: str, name: str, typed: Mapping[str, str]) -> None:
    """Store credentials once the ERP has accepted them. On an `ErpError` the earlier ones remain."""
    account = _account(services, tenant_id, name)
    with _client(services, account, None) as erp:
        secrets = erp.sign_in(typed)
    with account.changing():
        account.save(secrets)


def disconnect(services: Services, tenant_id: str, name: str) -> None:
    with _account(services, tenant_id, name).changing():  # or a refresh under way would put them back
        services.vault.remove(tenant_id, name)


def _account(services: Services, tenant_id: str, name: str) -> Account:
    if name not in ERPS:
        raise ErpError("not_connected", f"That is not a supported ERP. Choose one of {', '.join(NAMES)}.")
    leases = Leases(services.records.engine, tenant_id, name)
    sample = None if services.live else SAMPLE_CREDENTIALS[name]
    return Account(services.vault, leases, tenant_id, name, sample)


@contextmanager
def _client(services: Services, account: Account, clock: Clock | None) -> Iterator[Erp]:
    kind = ERPS[account.name]
    if wait := account.leases.blocked_seconds():
        raise ErpError("limited", f"{kind.label} blocks this app for {wait} s more. Import after that.", wait)
    url = kind.live_url if services.live else services.sandbox_url(account.name)
    clock = clock or (Clock() if services.live else SkippingClock())
    timeout = httpx.Timeout(kind.timeout_seconds, connect=10)
    with httpx.Client(base_url=url, timeout=timeout, trust_env=services.live) as http:
        try:
            yield kind(Line(kind.label, http, clock, kind.gap_seconds), account)
        except ErpError as error:
            if error.blocked_seconds:
                account.leases.block(error.blocked_seconds)
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise incomplete(kind.label, f"a reply had an unknown shape ({type(error).__name__})") from None
