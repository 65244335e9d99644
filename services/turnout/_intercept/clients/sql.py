"""Which tables a SQL statement writes to. A statement that is not known to only read counts as a write."""

from __future__ import annotations

import re
from functools import lru_cache

from turnout._intercept.interceptor import Interceptor
from turnout._intercept.places import allows_table

_COMMENTS_AND_TEXTS = re.compile(r"--[^\n]*|/\*.*?\*/|'[^']*'|\$(\w*)\$.*?\$\1\$", re.DOTALL)
_READS = re.compile(
    r"select|with|values|table|show|describe|desc|explain|pragma|set|reset|use|begin|start|commit|end|rollback|"
    r"savepoint|release|declare|fetch|move|close|listen|unlisten|deallocate|discard|copy"
)
_TABLE = r"""(?:only |if (?:not )?exists )*((?:[\w$]+|"[^"]+"|`[^`]+`|\[[^\]]+\]|\.)+)"""
_WRITES = re.compile(
    rf"\b(?:into|delete from|truncate(?: table)?|(?:create|alter|drop) (?:\w+ )?table) {_TABLE}"
    rf"|(?<!for )(?<!key )(?<!do )(?<!then )(?<!on )\bupdate (?:or \w+ )?{_TABLE}"
    rf"|^copy {_TABLE} ?(?:\([^)]*\) ?)?from\b"
)


def before_statement(interceptor: Interceptor, sql: str) -> None:
    for table in _written_tables(sql):
        if not allows_table(interceptor.settings.allow, table):
            interceptor.write_to(f"sql:{table.rpartition('.')[2]}")


@lru_cache(maxsize=256)
def _written_tables(sql: str) -> tuple[str, ...]:
    """For a statement with no table, such as `CALL`, its first word stands in."""
    tables = []
    for statement in _COMMENTS_AND_TEXTS.sub(" ", sql).lower().split(";"):
        words = " ".join(statement.split())
        if (first := re.search(r"[a-z]+", words)) is None:
            continue
        written = [re.sub(r"""["`\[\]]""", "", "".join(groups)) for groups in _WRITES.findall(words)]
        tables += written or ([] if _READS.fullmatch(first[0]) else [first[0]])
    return tuple(tables)
