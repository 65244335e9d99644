"""The console's socket and server."""

import socket

import uvicorn
from starlette.applications import Starlette

from turnout._errors import ConfigError


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Pass another --host or --port."
        ) from None


def serve(app: Starlette, listener: socket.socket) -> None:
    """Until the process is told to stop."""
    config = uvicorn.Config(app, log_level="warning", server_header=False, ws="none")
    uvicorn.Server(config).run([listener])
