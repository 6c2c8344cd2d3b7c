"""What is written and not yet delivered, and the turn that each message in a chat belongs to."""

import sqlite3
import time
from collections.abc import Sequence
from functools import partial

from pipeline.store.cipher import Cipher
from pipeline.store.database import Database


def report_lost_answer(connection: sqlite3.Connection, cipher: Cipher, number: int) -> None:
    """Turns a damaged answer into a damaged message, so that the front asks its chat to send it again."""
    connection.execute(
        "INSERT INTO inbox (trace, chat, received_at, body) "
        "SELECT lower(hex(randomblob(8))), chat, at, ? FROM outbox WHERE id = ?",
        (cipher.encrypt(""), number),
    )
    connection.execute("DELETE FROM outbox WHERE id = ?", (number,))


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
                connection.execute("DELETE FROM outbox WHERE id = ?", (delivered,))
            for each in message_turns:
                connection.execute("REPLACE INTO message_turns VALUES (?, ?, ?, ?)", (*each, time.time()))
            return [
                connection.execute(
                    "INSERT INTO outbox (chat, origin, at, body) VALUES (?, ?, ?, ?) RETURNING id",
                    (chat, origin, time.time(), self._cipher.encrypt(body)),
                ).fetchone()[0]
                for chat, body in messages
            ]

        return await self._database.write(write)

    async def waiting(self) -> list[tuple[int, str]]:
        """Numbers and bodies. Call it before `Inbox.waiting`, which then lists the damaged ones."""
        whole = []
        for number, body in await self._database.rows("SELECT id, body FROM outbox ORDER BY id"):
            if (text := self._database.decrypt("outbox", body)) is None:
                await self._database.write(partial(report_lost_answer, cipher=self._cipher, number=number))
            else:
                whole.append((number, text))
        return whole

    async def holds(self, number: int) -> bool:
        """False once it has expired or is forgotten."""
        return bool(await self._database.rows("SELECT 1 FROM outbox WHERE id = ?", (number,)))


class MessageTurns:
    """Ids only. They outlast /forget, so that a forgotten turn stays local when it is quoted."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def trace_of(self, chat: str, message: int) -> str | None:
        rows = await self._database.rows(
            "SELECT trace FROM message_turns WHERE chat = ? AND message = ?", (chat, message)
        )
        return rows[0]["trace"] if rows else None
