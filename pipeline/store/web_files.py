"""Files that were uploaded to the web chat, encrypted."""

import asyncio
import secrets
import sqlite3
import time
from base64 import b64decode, b64encode

from pipeline.store.database import Database

_MOST_FOR_A_USER = 50


class WebFiles:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, user: str, chat: str, thread: str, content: bytes) -> str:
        """Returns its id. The user's oldest files make room, so that nobody can fill the disk."""
        id, cipher = secrets.token_hex(16), self._database.cipher
        encrypted = await asyncio.to_thread(lambda: cipher.encrypt(b64encode(content).decode()))

        def insert(connection: sqlite3.Connection) -> None:
            connection.execute(
                "INSERT INTO web_files VALUES (?, ?, ?, ?, ?, ?, ?)",
                (id, user, chat, thread, time.time(), len(content), encrypted),
            )
            connection.execute(
                "DELETE FROM web_files WHERE id IN "
                "(SELECT id FROM web_files WHERE user = ? ORDER BY at DESC LIMIT -1 OFFSET ?)",
                (user, _MOST_FOR_A_USER),
            )

        await self._database.write(insert)
        return id

    async def size(self, user: str, id: str) -> int | None:
        rows = await self._database.rows("SELECT size FROM web_files WHERE user = ? AND id = ?", (user, id))
        return rows[0]["size"] if rows else None

    async def read(self, user: str, id: str) -> bytes | None:
        rows = await self._database.rows(
            "SELECT content FROM web_files WHERE user = ? AND id = ?", (user, id)
        )
        text = await asyncio.to_thread(self._database.decrypt, "web_files", rows[0][0]) if rows else None
        return None if text is None else await asyncio.to_thread(b64decode, text)
