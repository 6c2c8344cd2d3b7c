"""The events of the embedded calendar, encrypted. The calendar decides what a body holds."""

import sqlite3
from collections.abc import Callable
from datetime import datetime

from pipeline.store.database import Database


class CalendarEvents:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def between(self, start: datetime, end: datetime, owner: str | None = None) -> list[str]:
        return await self._database.report(lambda connection: self._between(connection, start, end, owner))

    async def get(self, id: str) -> str | None:
        rows = await self._database.rows("SELECT body FROM events WHERE id = ?", (id,))
        return self._database.decrypt("events", rows[0]["body"]) if rows else None

    async def put(
        self,
        id: str,
        owner: str,
        start: datetime,
        end: datetime,
        body: str,
        check: Callable[[list[str]], None],
    ) -> None:
        """`check` gets the events that overlap, in the same transaction, and may raise to refuse this one."""
        row = (id, owner, start.timestamp(), end.timestamp(), self._database.cipher.encrypt(body))

        def check_and_write(connection: sqlite3.Connection) -> None:
            check(self._between(connection, start, end))
            connection.execute("REPLACE INTO events VALUES (?, ?, ?, ?, ?)", row)

        await self._database.write(check_and_write, durable=True)

    async def delete(self, id: str) -> None:
        await self._database.execute("DELETE FROM events WHERE id = ?", (id,), durable=True)

    def _between(
        self, connection: sqlite3.Connection, start: datetime, end: datetime, owner: str | None = None
    ) -> list[str]:
        rows = connection.execute(
            "SELECT body FROM events WHERE ends_at > ? AND starts_at < ? AND owner = coalesce(?, owner) "
            "ORDER BY starts_at",
            (start.timestamp(), end.timestamp(), owner),
        )
        return [text for (body,) in rows if (text := self._database.decrypt("events", body))]
