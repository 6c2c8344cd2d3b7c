"""Which alerts the admins have had, so that a restart does not repeat them."""

import sqlite3
import time
from collections.abc import Iterable

from pipeline.store.database import Database

_PREFIX = "alert "


class SentAlerts:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def names(self) -> set[str]:
        rows = await self._database.rows("SELECT name FROM meta WHERE name LIKE ?", (f"{_PREFIX}%",))
        return {name.removeprefix(_PREFIX) for (name,) in rows}

    async def update(self, sent: Iterable[str], ended: Iterable[str]) -> None:
        def change(connection: sqlite3.Connection) -> None:
            now = int(time.time())
            connection.executemany(
                "REPLACE INTO meta VALUES (?, ?)", [(_PREFIX + each, now) for each in sent]
            )
            connection.executemany("DELETE FROM meta WHERE name = ?", [(_PREFIX + each,) for each in ended])

        await self._database.write(change)
