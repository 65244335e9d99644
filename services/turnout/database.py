"""SQLite and PostgreSQL, opened and migrated the way that several workers sharing one need."""

from turnout._store.database import dialect_insert, migrate, open_database, reading

__all__ = ["dialect_insert", "migrate", "open_database", "reading"]
