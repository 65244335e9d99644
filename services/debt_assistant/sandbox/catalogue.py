"""Every sandbox, by the name that it is served under."""

from collections.abc import Callable
from datetime import datetime

from debt_assistant.sandbox.asaas import AsaasSandbox
from debt_assistant.sandbox.bling import BlingSandbox
from debt_assistant.sandbox.omie import OmieSandbox
from debt_assistant.sandbox.sankhya import SankhyaSandbox
from service_commons.sandbox import Sandbox, SandboxServer


def start_sandboxes(port: int = 0, clock: Callable[[], datetime] | None = None) -> SandboxServer:
    sandboxes: dict[str, Sandbox] = {
        "asaas": AsaasSandbox(clock),
        "bling": BlingSandbox(),
        "omie": OmieSandbox(),
        "sankhya": SankhyaSandbox(),
    }
    return SandboxServer(sandboxes, port)
