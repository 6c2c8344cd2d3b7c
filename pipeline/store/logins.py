"""Single-use sign-in tokens. They live in the database, so that any process can issue one."""

import secrets
import sqlite3
import time
from typing import Literal

from pipeline.store.database import Database
from pipeline.store.ledger import POLICY, Ledger


class Logins:
    """A token opens only what it was issued for: the admin page, or the web chat."""

    def __init__(
        self, database: Database, ledger: Ledger, purpose: Literal["sign_in", "web_sign_in"]
    ) -> None:
        self._purpose = purpose
        self._database = database
        self._ledger = ledger

    async def issue(self, user: str, seconds: float) -> str:
        token = secrets.token_urlsafe(32)

        def insert(connection: sqlite3.Connection) -> None:
            now = time.time()
            connection.execute("DELETE FROM login_links WHERE expires_at <= ?", (now,))
            connection.execute(
                "INSERT INTO login_links VALUES (?, ?, ?)", (self._digest(token), user, now + seconds)
            )

        await self._database.write(insert)
        return token

    async def is_live(self, token: str) -> bool:
        return bool(
            await self._database.rows(
                "SELECT 1 FROM login_links WHERE digest = ? AND expires_at > ?",
                (self._digest(token), time.time()),
            )
        )

    async def spend(self, token: str) -> str | None:
        """The user it was issued to, whose sign-in goes into the ledger. None if it is spent or too old."""

        def take(connection: sqlite3.Connection) -> str | None:
            row = connection.execute(
                "DELETE FROM login_links WHERE digest = ? AND expires_at > ? RETURNING admin",
                (self._digest(token), time.time()),
            ).fetchone()
            if row is None:
                return None
            self._ledger.append(connection, POLICY, {"change": self._purpose}, user=row["admin"])
            return str(row["admin"])

        return await self._database.write(take, durable=True)

    def _digest(self, token: str) -> str:
        return self._database.cipher.digest(f"{self._purpose} {token}".encode(errors="replace"))
