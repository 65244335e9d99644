"""What the console and the gateway both need in order to serve on loopback, or beyond it."""

import ipaddress
import re
import socket

from turnout._core.errors import ConfigError

_HOST_HEADER = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def names_loopback(host_header: str) -> bool:
    """A web page can reach loopback through a name of its own, and only the Host header shows that."""
    host = _HOST_HEADER.fullmatch(host_header)
    return host is not None and is_loopback(host["v6"] or host["name"])


def listen(host: str, port: int, backlog: int | None = None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=backlog)
    except OSError as error:
        raise ConfigError(
            f"Port {port} on {host} cannot be used: {error.strerror}. Choose another with --port or --host."
        ) from None
    # Connections inherit it. asyncio sets it only on sockets that it made, and a reply would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
