"""The sandbox server, for code that runs the assistant's sandboxes."""

from service_commons.sandbox import Fault, Request, Response, Sandbox, SandboxServer

__all__ = ["Fault", "Request", "Response", "Sandbox", "SandboxServer"]
