"""The users and groups that admins have let in or shut out."""

import sqlite3
from typing import Literal, get_args

from pipeline.store.database import Database
from pipeline.store.ledger import POLICY, Ledger
from pipeline.store.web_sessions import end_sessions_of

Standing = Literal["allowed", "denied", "asked"]


class Access:
    def __init__(self, database: Database, ledger: Ledger) -> None:
        self._database = database
        self._ledger = ledger

    async def standings(self) -> dict[str, Standing]:
        """A damaged value reads as denied."""
        rows = await self._database.rows("SELECT * FROM access")
        return {who: standing if standing in get_args(Standing) else "denied" for who, standing in rows}

    async def decide(self, who: str, standing: Literal["allowed", "denied"], *, by: str) -> None:
        def change(connection: sqlite3.Connection) -> None:
            connection.execute("REPLACE INTO access VALUES (?, ?)", (who, standing))
            if standing == "denied":
                end_sessions_of(connection, who)
            self._ledger.append(connection, POLICY, {"change": "access", "to": standing}, chat=who, user=by)

        await self._database.write(change, durable=True)

    async def note_asked(self, who: str) -> None:
        await self._database.execute("INSERT OR IGNORE INTO access VALUES (?, 'asked')", (who,))

    async def move_chat(self, old: str, new: str) -> None:
        await self._database.execute("UPDATE OR REPLACE access SET who = ? WHERE who = ?", (new, old))
