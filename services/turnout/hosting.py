"""For a server that hosts dispatchers: it listens, reads its files and words mistakes as turnout does."""

from turnout._release.crashes import describe_crash
from turnout._release.golden.yaml_file import as_data, read_entries
from turnout._release.schema import Section, first_mistake, suggest
from turnout._runtime.listening import is_loopback, listen, names_loopback
from turnout._runtime.threads import in_thread

__all__ = [
    "Section",
    "as_data",
    "describe_crash",
    "first_mistake",
    "in_thread",
    "is_loopback",
    "listen",
    "names_loopback",
    "read_entries",
    "suggest",
]
