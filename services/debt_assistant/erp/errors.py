"""Why an ERP could not be read."""

from typing import Literal

Kind = Literal["not_connected", "reconnect", "limited", "unavailable", "incomplete"]


class ErpError(Exception):
    """Nothing was imported. The message holds no credential, and none of the ERP's own text."""

    def __init__(self, kind: Kind, message: str, blocked_seconds: int = 0) -> None:
        super().__init__(kind, message, blocked_seconds)
        self.kind = kind
        self.blocked_seconds = blocked_seconds

    def __str__(self) -> str:
        return str(self.args[1])


def reconnect(erp: str, cause: str) -> ErpError:
    return ErpError("reconnect", f"{erp} {cause}. Run `debt-assistant connect {erp.lower()}` again.")


def incomplete(erp: str, cause: str) -> ErpError:
    return ErpError("incomplete", f"{erp} could not be read to the end: {cause}. Import again.")
