"""Who may call: API keys, each bound to its tenants, or else only this machine."""

import hashlib
import hmac
import re

from fastapi import HTTPException, Request

from agent_gateway.settings import Settings
from turnout import ConfigError
from turnout.hosting import names_loopback

EVERY_TENANT = "*"


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


class Access:
    """Reads GATEWAY_API_KEYS: `KEY=tenant,tenant;KEY=*`."""

    def __init__(self, settings: Settings) -> None:
        self._keys: dict[bytes, frozenset[str]] = {}
        text = settings.gateway_api_keys.get_secret_value() if settings.gateway_api_keys else ""
        for number, entry in enumerate(filter(str.strip, re.split(r"[;\n]", text)), 1):
            key, _, names = map(str.strip, entry.rpartition("="))
            tenants = frozenset(filter(None, map(str.strip, names.split(","))))
            if not tenants or not re.fullmatch(r"[\w.~+/-]{16,}=*", key, re.ASCII):
                raise ConfigError(
                    f"GATEWAY_API_KEYS: entry {number} must read KEY=tenant,tenant or KEY=*, where KEY has "
                    '16 or more letters, digits or the signs _ . ~ + / -. Put ";" between entries.'
                )
            if _digest(key) in self._keys:
                raise ConfigError(f"GATEWAY_API_KEYS: entry {number} repeats a key. List its tenants once.")
            self._keys[_digest(key)] = tenants

    @property
    def has_keys(self) -> bool:
        return bool(self._keys)

    def allows_host(self, header: str) -> bool:
        return self.has_keys or names_loopback(header)

    def tenants(self, request: Request) -> frozenset[str]:
        """The tenants that the request's key is bound to, or a 401."""
        if not self.has_keys:
            return frozenset([EVERY_TENANT])
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        bearer = token.strip() if scheme.lower() == "bearer" else ""
        given = _digest(request.headers.get("x-api-key") or bearer)
        matches = [tenants for known, tenants in self._keys.items() if hmac.compare_digest(known, given)]
        if not matches:
            advice = "Send a valid API key, as Authorization: Bearer KEY or X-API-Key: KEY."
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        return matches[0]

    def require(self, request: Request, tenant_id: str) -> None:
        if self.tenants(request).isdisjoint({tenant_id, EVERY_TENANT}):
            wanted = "every tenant (*)" if tenant_id == EVERY_TENANT else "this tenant"
            raise HTTPException(403, f"This API key is not bound to {wanted}.")
