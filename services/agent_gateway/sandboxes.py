"""The sandboxes that the command starts once, for all of its workers."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from textwrap import wrap

from agent_gateway.channels.settings import WhatsAppSettings
from agent_gateway.channels.whatsapp.sandbox import WhatsAppSandbox
from agent_gateway.debt.hosting import DebtSettings, share_asaas_sandbox
from service_commons.sandbox import SandboxServer
from turnout.hosting import is_loopback

# How the command tells its workers. A server that was started some other way counts as exposed.
_ON_LOOPBACK = "_GATEWAY_ON_LOOPBACK"


@contextmanager
def shared_sandboxes(settings: DebtSettings, host: str, port: int) -> Iterator[dict[str, str]]:
    """Start the sandboxes that no setting replaces, and yield the variables that point workers at them.

    `host` and `port` are where the gateway listens. Beyond loopback, the sandboxes get random secrets.
    """
    whatsapp = WhatsAppSettings.from_environment()
    loopback = is_loopback(host)
    local = {"0.0.0.0": "127.0.0.1", "::": "127.0.0.1"}.get(host, host)
    # The sandboxes call these two names only.
    webhooks = f"http://{local}:{port}/webhooks" if local in ("127.0.0.1", "localhost") else None
    variables = {_ON_LOOPBACK: str(loopback)}
    with ExitStack() as servers:
        variables |= share_asaas_sandbox(settings, servers, webhooks, None if loopback else _random_secret())
        if not (whatsapp.live or whatsapp.sandbox_url):
            secret = whatsapp.secrets[0]
            if not (loopback or whatsapp.app_secret):
                secret = variables["WHATSAPP_APP_SECRET"] = _random_secret()
            sandbox = WhatsAppSandbox(webhooks and f"{webhooks}/whatsapp", secret)
            servers.enter_context(SandboxServer({"whatsapp": sandbox}))
            variables["WHATSAPP_SANDBOX_URL"] = sandbox.url
        yield variables


def _random_secret() -> str:
    return "-".join(wrap(secrets.token_hex(24), 4))  # Asaas refuses five equal characters in a row


def is_exposed() -> bool:
    """Whether this worker may be listening beyond loopback."""
    return os.environ.get(_ON_LOOPBACK) != "True"
