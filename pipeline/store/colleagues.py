"""The people whom the bot can message, what each has chosen, and each chat's time zone."""

import asyncio
import json
import sqlite3
from dataclasses import dataclass
from zoneinfo import available_timezones

from config.texts import Language
from pipeline.store.database import Database


@dataclass(frozen=True, repr=False)
class Colleague:
    user: str
    name: str
    username: str | None
    language: Language


class Colleagues:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cipher = database.cipher

    async def remember(self, user: str, name: str, username: str | None, language: Language) -> None:
        """Cheap enough for every message: it writes only what has changed."""
        if await self.get(user) != Colleague(user, name, username, language):
            body = self._cipher.encrypt(json.dumps([name, username, language]))
            await self._database.execute("INSERT OR REPLACE INTO colleagues VALUES (?, ?)", (user, body))

    async def forget(self, user: str) -> None:
        await self._database.execute("DELETE FROM colleagues WHERE user = ?", (user,))

    async def get(self, user: str) -> Colleague | None:
        rows = await self._database.rows("SELECT * FROM colleagues WHERE user = ?", (user,))
        return self._colleague(*rows[0]) if rows else None

    async def everyone(self) -> list[Colleague]:
        def read(connection: sqlite3.Connection) -> list[Colleague]:
            rows = connection.execute("SELECT * FROM colleagues")
            return [each for row in rows if (each := self._colleague(*row))]

        return await self._database.read(read)

    async def set_timezone(self, chat: str, name: str) -> None:
        """Takes an IANA name such as `Asia/Taipei`, in any case. Raises ValueError for an unknown one."""
        known = {each.casefold(): each for each in await asyncio.to_thread(available_timezones)}
        if (zone := known.get(name.strip().replace(" ", "_").casefold())) is None:
            raise ValueError("unknown time zone")
        await self._database.execute("INSERT OR REPLACE INTO timezones VALUES (?, ?)", (chat, zone))

    async def timezone(self, chat: str) -> str | None:
        """None for a chat that follows the `tools.timezone` setting."""
        rows = await self._database.rows("SELECT name FROM timezones WHERE chat = ?", (chat,))
        return rows[0]["name"] if rows else None

    def _colleague(self, user: str, body: bytes) -> Colleague | None:
        text = self._database.decrypt("colleagues", body)
        return Colleague(user, *json.loads(text)) if text else None


class Preferences:
    """Each user's choices, and small state of the chat fronts. Never the text of a message."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def everyones(self) -> dict[tuple[str, str], str]:
        """By user and name."""
        rows = await self._database.rows("SELECT * FROM preferences")
        return {(user, name): value for user, name, value in rows}

    async def set(self, user: str, name: str, value: str) -> None:
        await self._database.execute("REPLACE INTO preferences VALUES (?, ?, ?)", (user, name, value))
