"""The client of the order service."""

from typing import Any
from urllib.parse import quote

import httpx

from agent_gateway.template.samples import TENANT_HEADER, OrderSandbox
from service_commons.sandbox import SandboxServer


class Orders:
    """Reads orders at `base_url` or, with none, from sample orders that it serves on loopback."""

    def __init__(self, base_url: str | None, seconds: float) -> None:
        self._sandbox = None
        if base_url is None:
            self._sandbox = SandboxServer({"orders": OrderSandbox()})
            base_url = f"{self._sandbox.url}/orders"
        self._client = httpx.Client(base_url=base_url, timeout=seconds, trust_env=self._sandbox is None)

    def get(self, tenant_id: str, order_id: str, *, items: bool = False) -> dict[str, Any] | None:
        """The order as the service words it; None when there is no such order."""
        path = f"/pedidos/{quote(order_id, safe='')}"
        asker = {TENANT_HEADER: quote(tenant_id, safe="")}
        response = self._client.get(path, params={"incluir_itens": "true"} if items else None, headers=asker)
        if response.status_code == httpx.codes.NOT_FOUND:
            return None
        order = response.raise_for_status().json()
        return {name: value for name, value in order.items() if items or name not in ("itens", "items")}

    def close(self) -> None:
        self._client.close()
        if self._sandbox is not None:
            self._sandbox.close()
