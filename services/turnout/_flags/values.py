"""The forms that a flag's name and value take."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

from turnout._core.turn import ConversationKey

Mode = Literal["legacy", "shadow", "graph"]
CAUTION: dict[Mode, int] = {"legacy": 0, "shadow": 1, "graph": 2}

MASTER_FLAG = "MIGRATE_TO_LANGGRAPH"
FLAG_NAME = re.compile(r"MIGRATE_(?:\w+_)?TO_LANGGRAPH")
ACCEPTED = (
    "Accepted values: true, false, shadow, shadow:10%, a share such as 25% or 0.5%, "
    "or rules such as acme=true,10% (the rule with no selector comes last)."
)

_PADDING = re.compile(r"""[\s"'“”‘’]+""")
_EDGES = " \t\r\n\u00a0\"'“”‘’"
_SHARE = re.compile(r"(shadow:)?([0-9]{1,3}(?:\.[0-9]+)?)%")
_BARE_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)(?=[\s\"'“”‘’]*(?:,|$))")


def flag_name(state_or_group: str) -> str:
    name = re.sub(r"\W+", "_", state_or_group.upper())
    return f"MIGRATE_{name}_TO_LANGGRAPH"


def short_name(flag: str) -> str:
    """The state or group in a flag's name. The master switch has none, and keeps its own."""
    return flag if flag == MASTER_FLAG else flag.removeprefix("MIGRATE_").removesuffix("_TO_LANGGRAPH")


@dataclass(frozen=True, slots=True)
class Rule:
    """`mode` for a `share` (None: all) of one tenant's and agent's conversations (None: any)."""

    mode: Mode
    share: float | None = None
    tenant: str | None = None
    agent: str | None = None

    @property
    def selective(self) -> bool:
        return self.tenant is not None or self.agent is not None

    def matches(self, key: ConversationKey) -> bool:
        return self.tenant in (None, key.tenant_id) and self.agent in (None, key.agent_id)


OFF = Rule("legacy")
_WORDS: dict[str, Mode] = {
    **dict.fromkeys(("false", "0", "no", "off"), "legacy"),
    **dict.fromkeys(("true", "1", "yes", "on"), "graph"),
    "shadow": "shadow",
}


@lru_cache(maxsize=1024)
def parse(value: str) -> tuple[Rule, ...] | None:
    """A value's rules in order: none for no opinion, and None when it is not a flag value."""
    if not value.strip(_EDGES):
        return ()
    parts = value.split(",")
    # A rule with no selector must be last. Otherwise "1,5%", a decimal comma, would read as "1": fully on.
    if any("=" not in part for part in parts[:-1]):
        return None
    rules = tuple(filter(None, map(_parse_rule, parts)))
    return rules if len(rules) == len(parts) else None


def readings(value: str) -> tuple[str, ...]:
    """What a value may have been meant as when a number in it lacks its % sign, the most cautious first.

    `25` has one reading, and `1` has two, since it is also a word for `true`. A clear value has none.
    """
    shares = _BARE_NUMBER.sub(lambda number: "0" if number[1] == "0" else f"{number[1]}%", value)
    if shares == value or not parse(shares):
        return ()
    if not parse(value):
        return (shares,)
    return shares, _BARE_NUMBER.sub(lambda number: "true" if number[1] == "1" else number[1], value)


def _parse_rule(text: str) -> Rule | None:
    selector, selects, setting = text.rpartition("=")
    ids = [part.strip(_EDGES) for part in selector.split(":")] if selects else ["*"]
    has_partial_wildcard = any("*" in part and part != "*" for part in ids)
    if len(ids) > 2 or not all(ids) or "=" in selector or has_partial_wildcard:
        return None
    tenant, agent, *_ = (None if part == "*" else unquote(part) for part in (*ids, "*"))
    # A space inside a number is not padding: "1 0%" could mean either.
    if re.search(r"[0-9.]\s+[0-9.]", setting):
        return None
    setting = _PADDING.sub("", setting).lower()
    if setting in _WORDS:
        return Rule(_WORDS[setting], None, tenant, agent)
    if (match := _SHARE.fullmatch(setting)) and float(match[2]) <= 100:
        return Rule("shadow" if match[1] else "graph", float(match[2]) / 100, tenant, agent)
    return None


def position(key: ConversationKey, state: str) -> float:
    """Where in [0, 1) a conversation stands for this state. It is inside every share above that."""
    digest = hashlib.sha256(":".join((state, str(key))).encode("utf-8", "surrogatepass")).digest()
    return int.from_bytes(digest[:6]) / 2**48
