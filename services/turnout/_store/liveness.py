"""Whether a worker is alive, silent, or known to be gone."""

from __future__ import annotations

import os
import socket
import uuid
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import sqlalchemy as sa

from turnout._privacy.checksums import sha256
from turnout._store.schema import workers

HEARTBEAT_SECONDS = 1.0
# A worker that has been silent for this long is not waited for, and its conversations go to others.
SILENT_SECONDS = 5.0
# It may still be paused inside an effect, so that is not run again until this much later, or until its
# process is seen to have ended.
GONE_SECONDS = 600.0


@cache
def _machine() -> str:
    """Equal for processes whose ids mean the same, which a host name alone does not ensure in containers."""
    namespace, boot = Path("/proc/self/ns/pid"), Path("/proc/sys/kernel/random/boot_id")
    linux = (str(namespace.readlink()), boot.read_text()) if namespace.is_symlink() and boot.exists() else ()
    return sha256(socket.gethostname(), *linux)[:12]


def new_worker_id() -> str:
    return f"{_machine()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"


def process_id(worker_id: str) -> int:
    return int(worker_id.split("-")[1])


def has_ended(worker_id: str) -> bool:
    """True only when the worker ran on this machine and its process is no more."""
    if not worker_id.startswith(_machine()):
        return False
    try:
        return psutil.Process(process_id(worker_id)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


def call_status(db: sa.Connection, row: sa.Row[Any]) -> str:
    """A call's status. "running" may turn out to be "in_doubt", or "silent": perhaps only paused."""
    if row.status != "running":
        return str(row.status)
    seen_at = db.scalar(sa.select(workers.c.seen_at).where(workers.c.id == row.worker)) or 0
    silence = row.now - max(seen_at, row.at)
    if silence > GONE_SECONDS or has_ended(row.worker):
        return "in_doubt"
    return "silent" if silence > SILENT_SECONDS else "running"
