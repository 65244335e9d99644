"""The interface that each ERP implements, and the account that it works on."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import ClassVar

from debt_assistant.erp.errors import ErpError
from debt_assistant.erp.leases import Leases
from debt_assistant.erp.line import Line
from debt_assistant.erp.titles import Customer, Title
from debt_assistant.vault import Vault


@dataclass(frozen=True)
class Account:
    """One contractor's credentials for one ERP. `sample` stands in when none are stored."""

    vault: Vault
    leases: Leases
    tenant_id: str
    name: str
    sample: Mapping[str, str] | None = field(repr=False)

    def read(self) -> dict[str, str]:
        secrets = self.vault.get(self.tenant_id, self.name) or self.sample
        if secrets is None:
            raise ErpError(
                "not_connected",
                f"{self.name} is not connected. Run `debt-assistant connect {self.name} --tenant ID`.",
            )
        return dict(secrets)

    def changing(self) -> AbstractContextManager[None]:
        return self.leases.credentials()

    def save(self, secrets: Mapping[str, str]) -> None:
        self.vault.put(self.tenant_id, self.name, secrets)


class Erp(ABC):
    """A client for the length of one import. Every method only reads the ERP's records."""

    label: ClassVar[str]
    live_url: ClassVar[str]
    gap_seconds: ClassVar[float]
    timeout_seconds: ClassVar[float] = 30
    asks_for: ClassVar[tuple[str, ...]]

    def __init__(self, line: Line, account: Account) -> None:
        self._line, self._account = line, account

    @cached_property
    def _credentials(self) -> dict[str, str]:
        return self._account.read()

    @abstractmethod
    def sign_in(self, typed: Mapping[str, str]) -> dict[str, str]:
        """Prove what the operator typed against the ERP, and return what is to be stored."""

    @abstractmethod
    def overdue(self, until: date) -> Iterator[Title]:
        """Every open title due by `until`, some perhaps twice. Raises unless it reached the last one."""

    @abstractmethod
    def customers(self, ids: Sequence[str]) -> Iterator[Customer]:
        """Those of up to 50 customers that the ERP knows."""
