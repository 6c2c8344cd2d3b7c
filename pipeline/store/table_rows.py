"""The rows of tables that were sent, for follow-up questions. They are encrypted, and go with their turn."""

import sqlite3
from collections.abc import Mapping

from pipeline.store.database import Database


class TableRows:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, trace: str, rows: Mapping[str, str]) -> None:
        """By the id of each table. If the turn was forgotten in the meantime, nothing is stored."""

        def write(connection: sqlite3.Connection) -> None:
            connection.executemany(
                "INSERT OR IGNORE INTO table_rows SELECT ?, trace, ? FROM turns WHERE trace = ?",
                [(table, self._database.cipher.encrypt(packed), trace) for table, packed in rows.items()],
            )

        await self._database.write(write)

    async def get(self, table: str) -> str | None:
        def read(connection: sqlite3.Connection) -> str | None:
            row = connection.execute("SELECT body FROM table_rows WHERE id = ?", (table,)).fetchone()
            return self._database.decrypt("table_rows", row["body"]) if row else None

        return await self._database.read(read)
