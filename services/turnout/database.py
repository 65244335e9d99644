"""SQLite and PostgreSQL, opened and migrated the way that several workers sharing one need."""

from turnout._store.database import dialect_insert, migrate, open_database, reading
from turnout._store.host_tables import HostTable, register_tables

__all__ = ["HostTable", "dialect_insert", "migrate", "open_database", "reading", "register_tables"]
