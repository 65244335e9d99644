"""What the three ERP sandboxes share: made-up receivables, accounts, and time that can be skipped."""

import time
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Literal

from debt_assistant.erp.line import Clock
from service_commons.sandbox import Request, Response, Sandbox

SAMPLE = "sample"
SAMPLE_CREDENTIALS = {
    "bling": {"access_token": "sample-access-token"},
    "omie": {"app_key": SAMPLE, "app_secret": "sample-secret"},
    "sankhya": {"client_id": SAMPLE, "client_secret": "sample-secret", "x_token": "sample-token"},
}
_SKIPPED = "X-Sandbox-Skipped-Seconds"


@dataclass(frozen=True)
class Party:
    id: int
    name: str
    document: str
    mobile: str = ""
    landline: str = ""


@dataclass(frozen=True)
class Receivable:
    id: int
    party: Party
    cents: int
    due: date
    paid_cents: int = 0
    kind: Literal["receivable", "payable", "forecast", "cancelled"] = "receivable"

    @property
    def open_cents(self) -> int:
        return self.cents - self.paid_cents


def sample_receivables() -> list[Receivable]:
    """Four debts that total R$ 2.819,89, one title without a document, and five not to be collected."""
    carla = Party(4_000_000_001, "Carla Exemplo", "529.982.247-25", "(81) 98765-0011", "(81) 3222-0011")
    jose = Party(4_000_000_002, "José Exemplo", "39053344705", "(11) 98765-0012")
    firm = Party(4_000_000_003, "Pão & Cia Exemplo", "11.222.333/0001-81", "(21) 98765-0013")
    unknown = Party(4_000_000_004, "Consumidor Exemplo", "")

    def ago(days: int) -> date:
        return datetime.now(UTC).date() - timedelta(days)

    return [
        Receivable(5_000_000_001, carla, 125_050, ago(60), paid_cents=25_050),
        Receivable(5_000_000_002, carla, 1_999, ago(30)),
        Receivable(5_000_000_003, jose, 30_000, ago(900)),
        Receivable(5_000_000_004, firm, 149_990, ago(120)),
        Receivable(5_000_000_005, unknown, 5_000, ago(15)),
        Receivable(5_000_000_006, jose, 8_000, ago(45), paid_cents=8_000),
        Receivable(5_000_000_007, firm, 70_000, ago(20), kind="payable"),
        Receivable(5_000_000_008, firm, 90_000, ago(10), kind="forecast"),
        Receivable(5_000_000_009, carla, 4_000, ago(50), kind="cancelled"),
        Receivable(5_000_000_010, jose, 6_000, ago(-30)),
    ]


class SkippingClock(Clock):
    """A clock that never waits. It tells the sandbox how long it would have, so limits still apply."""

    def __init__(self) -> None:
        self.skipped = self._reported = 0.0

    def now(self) -> float:
        return time.monotonic() + self.skipped

    def sleep(self, seconds: float) -> None:
        self.skipped += seconds

    def headers(self) -> dict[str, str]:
        seconds, self._reported = self.skipped - self._reported, self.skipped
        return {_SKIPPED: str(seconds)}


class ErpSandbox(Sandbox):
    """`books` has each account's receivables. Account NAME's secret is NAME-secret."""

    def __init__(self) -> None:
        super().__init__()
        self.books = {SAMPLE: sample_receivables()}
        self._skipped = 0.0

    def now(self) -> float:
        return time.monotonic() + self._skipped

    def skip(self, seconds: float) -> None:
        with self.lock:
            self._skipped += seconds

    def serve(self, request: Request) -> Response | None:
        self.skip(float(request.headers.get(_SKIPPED, 0)))
        return super().serve(request)

    def _knows(self, account: str, secret: str) -> bool:
        return account in self.books and secret == f"{account}-secret"

    def _parties(self, account: str, ids: list[int]) -> list[Party]:
        return list({row.party.id: row.party for row in self.books[account] if row.party.id in ids}.values())


def day_first(text: str) -> date:
    day, month, year = map(int, text.split("/"))
    return date(year, month, day)
