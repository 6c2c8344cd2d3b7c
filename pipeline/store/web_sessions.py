"""Who is signed in to the web chat. Stored, so that a restart signs nobody out."""

import secrets
import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from pipeline.store.database import Database


@dataclass(frozen=True)
class WebSession:
    id: str
    user: str
    expires_at: float
    csrf: str = field(repr=False)


def end_sessions_of(connection: sqlite3.Connection, user: str) -> None:
    """Also the links that would open one."""
    connection.execute("DELETE FROM web_sessions WHERE user = ?", (user,))
    connection.execute("DELETE FROM login_links WHERE admin = ?", (user,))


class WebSessions:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def open(self, user: str, seconds: float) -> str:
        """Returns the cookie's value."""
        cookie, now = secrets.token_urlsafe(32), time.time()

        def insert(connection: sqlite3.Connection) -> None:
            connection.execute("DELETE FROM web_sessions WHERE expires_at <= ?", (now,))
            connection.execute(
                "INSERT INTO web_sessions VALUES (?, ?, ?)",
                (self._digest("session", cookie), user, now + seconds),
            )

        await self._database.write(insert)
        return cookie

    async def find(self, cookie: str) -> WebSession | None:
        rows = await self._database.rows(
            "SELECT digest, user, expires_at FROM web_sessions WHERE digest = ? AND expires_at > ?",
            (self._digest("session", cookie), time.time()),
        )
        return next(
            (WebSession(id, user, until, self._digest("csrf", cookie)) for id, user, until in rows), None
        )

    async def is_signed_in(self, user: str) -> bool:
        query = "SELECT 1 FROM web_sessions WHERE user = ? AND expires_at > ?"
        return bool(await self._database.rows(query, (user, time.time())))

    async def close(self, session: WebSession) -> None:
        await self._database.execute("DELETE FROM web_sessions WHERE digest = ?", (session.id,), durable=True)

    async def close_all(self, user: str) -> None:
        await self._database.write(lambda connection: end_sessions_of(connection, user), durable=True)

    async def close_unless(self, is_admitted: Callable[[str], bool]) -> None:
        for (user,) in await self._database.rows("SELECT DISTINCT user FROM web_sessions"):
            if not is_admitted(user):
                await self.close_all(user)

    def _digest(self, purpose: str, cookie: str) -> str:
        return self._database.cipher.digest(f"web {purpose} {cookie}".encode(errors="replace"))
