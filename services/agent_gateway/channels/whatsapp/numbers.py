"""Which tenant and agent each business number belongs to."""

import re
from collections.abc import Mapping

PLATFORM_NUMBER = "200000000000001"
SAMPLE_NUMBER = "200000000000002"
_ANY_TENANT = re.compile(r"sandbox-([^\x00-\x1f\ud800-\udfff]{1,128})")


class Numbers:
    """With a `sandbox_agent`, every tenant also has the number `sandbox-TENANT`, which that agent answers."""

    def __init__(self, owners: Mapping[str, tuple[str, str]], sandbox_agent: str | None = None) -> None:
        self._owners = owners
        self._sandbox_agent = sandbox_agent

    def owner(self, number: str) -> tuple[str, str] | None:
        """The tenant and the agent."""
        if self._sandbox_agent and (found := _ANY_TENANT.fullmatch(number)):
            return found[1], self._sandbox_agent
        return self._owners.get(number)

    def of(self, tenant_id: str) -> str | None:
        """The first number that a tenant has."""
        own = (number for number, (tenant, _) in self._owners.items() if tenant == tenant_id)
        return next(own, f"sandbox-{tenant_id}" if self._sandbox_agent else None)
