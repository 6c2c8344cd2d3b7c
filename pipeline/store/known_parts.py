"""What is known of the parts that API callers send again and again, found by a keyed hash of each."""

import json
import sqlite3
import time
from collections.abc import Iterable, Mapping
from typing import Any

from pipeline.store.database import Database


class KnownParts:
    """A part's `name` is an unkeyed digest, which never reaches the disk. No chat sees another's rows."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, chat: str, names: Iterable[bytes]) -> dict[bytes, Any]:
        """The values of those that are known. A damaged row counts as unknown."""
        if not (wanted := list(names)):
            return {}

        def read(connection: sqlite3.Connection) -> dict[bytes, Any]:
            by_digest = {self._digest(chat, name): name for name in wanted}
            rows = connection.execute(
                "SELECT digest, body FROM known_parts WHERE digest IN (SELECT value FROM json_each(?))",
                (json.dumps(list(by_digest)),),
            )
            bodies = ((digest, self._database.decrypt("known_parts", body)) for digest, body in rows)
            return {by_digest[digest]: json.loads(body) for digest, body in bodies if body is not None}

        return await self._database.read(read)

    async def put(self, chat: str, values: Mapping[bytes, object]) -> None:
        def write(connection: sqlite3.Connection) -> None:
            encrypt, now = self._database.cipher.encrypt, time.time()
            connection.executemany(
                "REPLACE INTO known_parts VALUES (?, ?, ?, ?)",
                [
                    (self._digest(chat, name), chat, now, encrypt(json.dumps(value)))
                    for name, value in values.items()
                ],
            )

        if values:
            await self._database.write_or_postpone(write)

    def secret_of(self, chat: str) -> bytes:
        """Differs from chat to chat, and lasts as long as the storage key."""
        return bytes.fromhex(self._digest(chat, b"placeholders"))

    def _digest(self, chat: str, name: bytes) -> str:
        return self._database.cipher.digest(f"part of {chat}\n".encode() + name)
