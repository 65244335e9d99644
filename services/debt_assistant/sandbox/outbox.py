"""A sandbox for verification codes: they are kept in memory and reach no phone."""

from collections import deque
from dataclasses import dataclass


@dataclass(frozen=True)
class SentCode:
    tenant_id: str
    phone: str
    code: str


class Outbox:
    label = "sandbox outbox (no message leaves this process)"

    def __init__(self) -> None:
        self.sent: deque[SentCode] = deque(maxlen=1000)

    def send(self, tenant_id: str, phone: str, code: str) -> None:
        self.sent.append(SentCode(tenant_id, phone, code))

    def take(self) -> list[SentCode]:
        """Remove and return what was sent since the last call."""
        return [self.sent.popleft() for _ in range(len(self.sent))]
