"""Every sandbox, by the name that it is served under."""

from debt_assistant.sandbox.server import Sandbox, SandboxServer


def start_sandboxes(port: int = 0) -> SandboxServer:
    sandboxes: dict[str, Sandbox] = {}
    return SandboxServer(sandboxes, port)
