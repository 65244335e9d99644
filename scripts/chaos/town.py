"""What simulated customers share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from debt_assistant.records.repository import Records
from debt_assistant.sandbox.asaas import AsaasSandbox
from scripts.chaos.faults import Schedule


@dataclass
class Town:
    """`heard` is every reply that reached a customer."""

    url: str
    schedule: Schedule
    records: Records
    asaas: AsaasSandbox
    set_booking_flag: Callable[[str], None]
    heard: list[dict[str, Any]] = field(default_factory=list)
