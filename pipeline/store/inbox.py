"""Messages that were accepted and are not yet answered. Their bodies are the front's own."""

import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pipeline.store.database import Database
from pipeline.store.policy import update_chat


@dataclass(frozen=True, repr=False)
class Received:
    trace: str
    chat: str
    received_at: float
    body: str
    """Empty if the stored one is damaged."""
    restarts: int = 0
    """How often work on it was taken up again after the process ended."""
    draft: int | None = None


class Inbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cipher = database.cipher

    def trace_for(self, identity: str) -> str:
        """A trace id that is the same whenever one message is delivered, and reveals none of its text."""
        return self._cipher.digest(identity.encode())[:16]

    async def accept(self, messages: Sequence[Received]) -> set[str]:
        """Survives a power cut. Returns the traces that had not been accepted before."""

        def insert(connection: sqlite3.Connection) -> set[str]:
            return {
                each.trace
                for each in messages
                if connection.execute(
                    "INSERT OR IGNORE INTO inbox (trace, chat, received_at, body) VALUES (?, ?, ?, ?)",
                    (each.trace, each.chat, each.received_at, self._cipher.encrypt(each.body)),
                ).rowcount
            }

        return await self._database.write(insert, durable=True)

    async def waiting(self) -> list[Received]:
        rows = await self._database.rows(
            "SELECT trace, chat, received_at, body, restarts, draft FROM inbox "
            "WHERE body IS NOT NULL ORDER BY id"
        )
        waiting = [
            Received(trace, chat, at, self._database.decrypt("inbox", body) or "", restarts, draft)
            for trace, chat, at, body, restarts, draft in rows
        ]
        for chat in {each.chat for each in waiting if not each.body}:
            # The damaged message may have been /local, so what waits behind it stays local.
            await self._database.write(partial(update_chat, chat=chat, switch=None, opened_at=time.time()))
        return waiting

    async def last_received_at(self) -> float:
        ((latest,),) = await self._database.rows("SELECT max(received_at) FROM inbox")
        return float(latest or 0)

    async def count_restart(self, trace: str) -> None:
        await self._database.execute("UPDATE inbox SET restarts = restarts + 1 WHERE trace = ?", (trace,))

    async def note_draft(self, trace: str, message: int) -> None:
        await self._database.execute("UPDATE inbox SET draft = ? WHERE trace = ?", (message, trace))

    async def move_chat(self, old: str, new: str) -> None:
        await self._database.execute(
            "UPDATE inbox SET chat = ?, draft = NULL WHERE chat = ? AND body IS NOT NULL", (new, old)
        )
