"""Expiry and /forget. Whatever refers to a conversation or a turn goes with it."""

import sqlite3
import time

from pipeline.store.database import Database
from pipeline.store.ledger import EXPIRY, FORGET, Ledger

_BATCH = 2000
_EXPIRING = {
    "turns": "at",
    "conversations": "last_at",
    "events": "ends_at",
    "inbox": "received_at",
    "outbox": "at",
    "message_turns": "at",
    "web_messages": "at",
    "web_files": "at",
    "known_parts": "at",
}


class Erasure:
    def __init__(self, database: Database, ledger: Ledger, retention_days: int) -> None:
        self._database = database
        self._ledger = ledger
        self._retention_seconds = retention_days * 86_400

    async def forget(self, chat: str, *, by: str) -> None:
        def erase(connection: sqlite3.Connection) -> None:
            for table in ("conversations", "cases", "known_parts", "web_files"):
                connection.execute(f"DELETE FROM {table} WHERE chat = ?", (chat,))
            connection.execute("DELETE FROM outbox WHERE origin = ?", (chat,))
            connection.execute("DELETE FROM web_messages WHERE ? IN (chat, origin)", (chat,))
            erased = connection.execute("DELETE FROM payloads WHERE chat = ? RETURNING id", (chat,))
            detail = {"payloads": [number for (number,) in erased]}
            self._ledger.append(connection, FORGET, detail, chat=chat, user=by)

        await self._database.write(erase, durable=True)
        await self._database.empty_log()

    async def expire(self, now: float | None = None) -> None:
        """Works in batches, so that a large backlog does not hold up messages."""
        cutoff = (now or time.time()) - self._retention_seconds
        for table, column in _EXPIRING.items():
            oldest = f"SELECT rowid FROM {table} WHERE {column} < ? LIMIT {_BATCH}"
            while await self._database.execute(f"DELETE FROM {table} WHERE rowid IN ({oldest})", (cutoff,)):
                pass
        while await self._database.write(lambda connection: self._expire_payloads(connection, cutoff)):
            pass

    def _expire_payloads(self, connection: sqlite3.Connection, cutoff: float) -> bool:
        (through,) = connection.execute(
            "SELECT max(id) FROM (SELECT id FROM payloads ORDER BY id LIMIT ?) "
            "JOIN ledger USING (id) WHERE at < ?",
            (_BATCH, cutoff),
        ).fetchone()
        if through is not None:
            connection.execute("DELETE FROM payloads WHERE id <= ?", (through,))
            self._ledger.append(connection, EXPIRY, {"through": through})
        return through is not None
