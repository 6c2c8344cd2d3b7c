"""Brings a database up to this release's format, or refuses it untouched."""

import sqlite3
from collections.abc import Iterator
from importlib.resources import files

from config.section import ConfigError
from pipeline.store.cipher import KEY_SECRET, Cipher


def _migrations() -> dict[str, str]:
    scripts = sorted((files("pipeline.store") / "migrations").iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".sql"): file.read_text(encoding="utf-8") for file in scripts}


def applied_migrations(connection: sqlite3.Connection) -> set[str]:
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'migrations'").fetchone():
        return set()
    return {name for (name,) in connection.execute("SELECT name FROM migrations")}


def needs_migration(connection: sqlite3.Connection) -> bool:
    return bool(_migrations().keys() - applied_migrations(connection))


def _fingerprint(cipher: Cipher) -> str:
    return cipher.digest(b"key check")


def check_compatible(connection: sqlite3.Connection, cipher: Cipher) -> None:
    applied = applied_migrations(connection)
    if unknown := applied - _migrations().keys():
        raise ConfigError(
            f"The database was written by a newer Sluice (format {max(unknown)}). "
            "Upgrade Sluice, or restore an older backup. Nothing was changed."
        )
    if applied:
        stored = connection.execute("SELECT value FROM meta WHERE name = 'key'").fetchone()
        if not stored or stored[0] != _fingerprint(cipher):
            raise ConfigError(
                "The database was encrypted with another key. "
                f"Put that one in `key_file` or {KEY_SECRET}. Nothing was changed."
            )


def migrate(connection: sqlite3.Connection, cipher: Cipher) -> None:
    """Runs inside the caller's transaction, so a failed upgrade leaves the old format whole."""
    applied = applied_migrations(connection)
    connection.execute("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)")
    for name, script in _migrations().items():
        if name not in applied:
            for statement in _statements(script):
                connection.execute(statement)
            connection.execute("INSERT INTO migrations VALUES (?)", (name,))
    connection.execute("INSERT OR IGNORE INTO meta VALUES ('key', ?)", (_fingerprint(cipher),))


def _statements(script: str) -> Iterator[str]:
    # `executescript` would commit the transaction.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
