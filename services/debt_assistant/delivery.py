"""How a verification code reaches a debtor."""

from typing import Protocol


class CodeRefused(Exception):
    """The channel certainly did not deliver the code, as with a landline."""


class CodeSender(Protocol):
    label: str

    def send(self, tenant_id: str, phone: str, code: str) -> None:
        """Deliver `code`, or raise `CodeRefused`. Any other error leaves the delivery in doubt."""
