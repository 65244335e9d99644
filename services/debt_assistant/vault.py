"""Contractors' credentials, encrypted at rest."""

import hashlib
import json
import os
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from debt_assistant.records.tables import credentials
from turnout import ConfigError
from turnout.database import dialect_insert, reading

SANDBOX_KEY = "a public key, which only ever protects sandbox credentials"
_NONCE_BYTES = 12


class Vault:
    """AES-GCM, bound to the contractor and the name, so a row copied to another contractor is unreadable.

    The first of `keys` encrypts, and any of them decrypts: put a new key in front to rotate.
    """

    def __init__(self, engine: sa.Engine, keys: Sequence[str]) -> None:
        self._engine = engine
        self._ciphers = [AESGCM(hashlib.sha256(key.encode()).digest()) for key in keys]

    def put(self, tenant_id: str, name: str, secret: Mapping[str, str]) -> None:
        nonce = os.urandom(_NONCE_BYTES)
        sealed = self._ciphers[0].encrypt(nonce, json.dumps(dict(secret)).encode(), _label(tenant_id, name))
        text = b64encode(nonce + sealed).decode()
        row = dialect_insert(self._engine, credentials).values(tenant_id=tenant_id, name=name, sealed=text)
        upsert = row.on_conflict_do_update(index_elements=credentials.primary_key, set_={"sealed": text})
        with self._engine.begin() as db:
            db.execute(upsert)

    def get(self, tenant_id: str, name: str) -> dict[str, str] | None:
        with reading(self._engine) as db:
            text = db.scalar(sa.select(credentials.c.sealed).filter_by(tenant_id=tenant_id, name=name))
        if text is None:
            return None
        raw = b64decode(text)
        for cipher in self._ciphers:
            with suppress(InvalidTag):
                opened = cipher.decrypt(raw[:_NONCE_BYTES], raw[_NONCE_BYTES:], _label(tenant_id, name))
                return dict(json.loads(opened))
        raise ConfigError(
            f'The "{name}" credentials of {tenant_id} were stored under another DEBT_SECRET_KEY, or for the '
            "sandbox. Add that key after the current one, or set them again."
        )

    def names(self, tenant_id: str) -> list[str]:
        with reading(self._engine) as db:
            return sorted(db.scalars(sa.select(credentials.c.name).filter_by(tenant_id=tenant_id)))

    def remove(self, tenant_id: str, name: str) -> None:
        with self._engine.begin() as db:
            db.execute(credentials.delete().filter_by(tenant_id=tenant_id, name=name))


def _label(tenant_id: str, name: str) -> bytes:
    return json.dumps([tenant_id, name]).encode()
