"""What is written and not yet delivered, and the turn that each message in a chat belongs to."""

import sqlite3
import time
from collections.abc import Sequence

from pipeline.store.database import Database


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cipher = database.cipher

    async def post(
        self,
        messages: Sequence[tuple[str, str]],
        origin: str,
        *,
        answered: Sequence[str] = (),
        delivered: int | None = None,
        message_turns: Sequence[tuple[str, int, str]] = (),
    ) -> list[int]:
        """Queues each chat and body in `messages` for delivery, and returns their numbers.

        The same transaction closes the `answered` traces in the inbox, removes the `delivered` number, and
        notes each chat, message id and trace in `message_turns`. So a crash leaves all of it, or none.
        """

        def write(connection: sqlite3.Connection) -> list[int]:
            for trace in answered:
                connection.execute("UPDATE inbox SET body = NULL WHERE trace = ?", (trace,))
            if delivered is not None:
                self.remove(connection, delivered)
            for each in message_turns:
                connection.execute("REPLACE INTO message_turns VALUES (?, ?, ?, ?)", (*each, time.time()))
            return [self.add(connection, chat, origin, body) for chat, body in messages]

        return await self._database.write(write)

    def add(self, connection: sqlite3.Connection, chat: str, origin: str, body: str) -> int:
        (number,) = connection.execute(
            "INSERT INTO outbox (chat, origin, at, body) VALUES (?, ?, ?, ?) RETURNING id",
            (chat, origin, time.time(), self._cipher.encrypt(body)),
        ).fetchone()
        return int(number)

    def remove(self, connection: sqlite3.Connection, number: int) -> None:
        connection.execute("DELETE FROM outbox WHERE id = ?", (number,))

    async def waiting(self) -> list[tuple[int, str]]:
        """Numbers and bodies, without the damaged ones."""
        rows = await self._database.rows("SELECT id, body FROM outbox ORDER BY id")
        return [(number, text) for number, body in rows if (text := self._database.decrypt("outbox", body))]

    async def holds(self, number: int) -> bool:
        """False once it has expired or is forgotten."""
        return bool(await self._database.rows("SELECT 1 FROM outbox WHERE id = ?", (number,)))


class MessageTurns:
    """Ids only. They outlast /forget, so that a forgotten turn stays local when it is quoted."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, connection: sqlite3.Connection, chat: str, message: int, trace: str) -> None:
        connection.execute(
            "REPLACE INTO message_turns VALUES (?, ?, ?, ?)", (chat, message, trace, time.time())
        )

    async def trace_of(self, chat: str, message: int) -> str | None:
        rows = await self._database.rows(
            "SELECT trace FROM message_turns WHERE chat = ? AND message = ?", (chat, message)
        )
        return rows[0]["trace"] if rows else None
