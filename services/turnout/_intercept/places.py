"""Where a write goes. A place leaves out ids and secrets, so it can be counted, stored and shown."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import urlsplit

from turnout._core.errors import ConfigError

MAIL = "mail"

_PORTS = {"http": 80, "https": 443}
_WORD = re.compile(r"[A-Za-z_.-]{0,30}|v\d+\w{0,8}|\d{4}-\d\d(-\d\d)?")
_LONGEST = 200


def check_allowance(allowance: object) -> None:
    try:
        valid = isinstance(allowance, str) and bool(
            re.fullmatch(rf"{MAIL}|(sql|redis):.+|https?://[^?#*]+", allowance) and origin_and_path(allowance)
        )
    except ValueError:
        valid = False
    if not valid:
        raise ConfigError(
            f"Intercept(allow=) has {allowance!r}. Write the start of a URL, such as "
            '"https://search.example/", or "sql:TABLE", "redis:PREFIX" or "mail".'
        )


@lru_cache(maxsize=256)
def url_place(url: str) -> str:
    origin, path = origin_and_path(url)
    return (origin + _without_ids(path, "/"))[:_LONGEST]


def redis_place(key: str) -> str:
    return f"redis:{_without_ids(key, ':')}"[:_LONGEST]


def allows_url(allow: Sequence[str], url: str) -> bool:
    """Whole hosts and whole path segments: `https://a.example/search` does not allow `/search-and-buy`."""
    origin, path = origin_and_path(url)
    starts = (origin_and_path(each) for each in allow if each.startswith("http"))
    return any(origin == host and f"{path}/".startswith(f"{start.rstrip('/')}/") for host, start in starts)


def allows_table(allow: Sequence[str], table: str) -> bool:
    names = {f"sql:{table}", f"sql:{table.rpartition('.')[2]}"}
    return any(each.lower() in names for each in allow)


def allows_key(allow: Sequence[str], key: str) -> bool:
    return any(each.startswith("redis:") and f"redis:{key}".startswith(each) for each in allow)


@lru_cache(maxsize=256)
def origin_and_path(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    port = "" if parts.port in (None, _PORTS.get(parts.scheme)) else f":{parts.port}"
    return f"{parts.scheme}://{parts.hostname}{port}", parts.path or "/"


def _without_ids(name: str, separator: str) -> str:
    return separator.join(part if _WORD.fullmatch(part) else "*" for part in name.split(separator))
