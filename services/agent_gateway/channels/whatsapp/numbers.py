"""Which tenant and agent each business number belongs to."""

import re
from collections.abc import Mapping

from debt_assistant.sandbox.samples import TENANT

PLATFORM_NUMBER = "200000000000001"
SAMPLE_NUMBER = "200000000000002"
_DEBT_AGENT = "debt"
_ANY_TENANT = re.compile(r"sandbox-([^\x00-\x1f\ud800-\udfff]{1,128})")


class Numbers:
    """In the sandbox, every tenant also has the number `sandbox-TENANT`, which the debt agent answers."""

    def __init__(self, owners: Mapping[str, tuple[str, str]], *, sandbox: bool, platform_tenant: str) -> None:
        samples = {PLATFORM_NUMBER: (platform_tenant, _DEBT_AGENT), SAMPLE_NUMBER: (TENANT, _DEBT_AGENT)}
        self._owners = {**samples, **owners} if sandbox else dict(owners)
        self._sandbox = sandbox

    def owner(self, number: str) -> tuple[str, str] | None:
        """The tenant and the agent."""
        if self._sandbox and (found := _ANY_TENANT.fullmatch(number)):
            return found[1], _DEBT_AGENT
        return self._owners.get(number)

    def of(self, tenant_id: str) -> str | None:
        """The first number that a tenant has."""
        own = (number for number, (tenant, _) in self._owners.items() if tenant == tenant_id)
        return next(own, f"sandbox-{tenant_id}" if self._sandbox else None)
