"""The Asaas sandbox's keys. Each names its account, so it still works after the sandbox restarts."""

import hashlib

from debt_assistant.sandbox.samples import CONTRACTORS

PLATFORM = "platform"
SAMPLE_ACCOUNTS = tuple(CONTRACTORS)
WEBHOOK_TOKEN = "a-public-webhook-token-for-the-sandbox-only"
_PREFIX = "$aact_hmlg_loopback_"


def key_of(account: str) -> str:
    return f"{_PREFIX}{account}_{hashlib.sha256(account.encode()).hexdigest()[:12]}"


def account_of(key: str) -> str | None:
    account = key.removeprefix(_PREFIX).rpartition("_")[0]
    return account if key == key_of(account) else None
