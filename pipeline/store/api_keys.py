"""An API key for each person or program. Each is a chat of its own, named `key:NAME`."""

import math
import re
import secrets
import sqlite3
import time
from dataclasses import asdict, astuple, dataclass

from pipeline.store.database import Database
from pipeline.store.ledger import POLICY, Ledger
from pipeline.store.policy import KEY_CHAT_PREFIX, update_chat

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}")
KEY_CHAT = re.compile(KEY_CHAT_PREFIX + _NAME.pattern)
_MOST_PER_MINUTE = 1_000_000


class KeyProblem(Exception):
    """Its `reason` names a text, `keys.<reason>`."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class KeyLimits:
    """Where one is None, the settings' limit for any chat holds."""

    per_minute: int | None = None
    daily_usd: float | None = None
    monthly_usd: float | None = None

    def __post_init__(self) -> None:
        sums = (usd for usd in (self.daily_usd, self.monthly_usd) if usd is not None)
        if not all(0 <= usd < math.inf for usd in sums):
            raise KeyProblem("bad_limit")
        if self.per_minute is not None and not 0 < self.per_minute <= _MOST_PER_MINUTE:
            raise KeyProblem("bad_limit")

    @property
    def has_budget(self) -> bool:
        return self.daily_usd is not None or self.monthly_usd is not None


@dataclass(frozen=True)
class ApiKey:
    name: str
    created_at: float
    limits: KeyLimits

    @property
    def chat(self) -> str:
        return KEY_CHAT_PREFIX + self.name


def key_of_chat(connection: sqlite3.Connection, chat: str) -> ApiKey | None:
    if not chat.startswith(KEY_CHAT_PREFIX):
        return None
    return next(iter(_live(connection, "name = ?", chat.removeprefix(KEY_CHAT_PREFIX))), None)


def _live(connection: sqlite3.Connection, test: str = "1", *values: str) -> list[ApiKey]:
    rows = connection.execute(
        "SELECT name, created_at, per_minute, daily_usd, monthly_usd FROM api_keys "
        f"WHERE revoked_at IS NULL AND {test} ORDER BY name",
        values,
    )
    return [ApiKey(name, created_at, KeyLimits(*limits)) for name, created_at, *limits in rows]


class ApiKeys:
    def __init__(self, database: Database, ledger: Ledger) -> None:
        self._database = database
        self._ledger = ledger

    async def add(self, name: str, limits: KeyLimits, *, by: str) -> str:
        """Returns the key, which cannot be read again."""
        if not _NAME.fullmatch(name):
            raise KeyProblem("bad_name")
        key, chat = f"sk-sluice-{secrets.token_hex(24)}", KEY_CHAT_PREFIX + name

        def insert(connection: sqlite3.Connection) -> None:
            if key_of_chat(connection, chat):
                raise KeyProblem("name_taken")
            connection.execute(
                "INSERT INTO api_keys VALUES (?, ?, ?, NULL, ?, ?, ?)",
                (self._digest(key), name, time.time(), *astuple(limits)),
            )
            update_chat(connection, chat, None, 0)
            self._ledger.append(
                connection, POLICY, {"change": "key_add", **asdict(limits)}, chat=chat, user=by
            )

        await self._database.write(insert, durable=True)
        return key

    async def set_limits(self, name: str, limits: KeyLimits, *, by: str) -> None:
        def update(connection: sqlite3.Connection) -> None:
            self._change(connection, name, "per_minute = ?, daily_usd = ?, monthly_usd = ?", *astuple(limits))
            detail = {"change": "key_limits", **asdict(limits)}
            self._ledger.append(connection, POLICY, detail, chat=KEY_CHAT_PREFIX + name, user=by)

        await self._database.write(update, durable=True)

    async def revoke(self, name: str, *, by: str) -> None:
        """Also turns its switch off, so that a request which is already waiting reaches no cloud."""

        def update(connection: sqlite3.Connection) -> None:
            self._change(connection, name, "revoked_at = ?", time.time())
            update_chat(connection, chat := KEY_CHAT_PREFIX + name, "off", 0)
            self._ledger.append(connection, POLICY, {"change": "key_revoke"}, chat=chat, user=by)

        await self._database.write(update, durable=True)

    async def find(self, key: str) -> ApiKey | None:
        digest = self._digest(key)
        return next(iter(await self._database.read(lambda each: _live(each, "digest = ?", digest))), None)

    async def of_chat(self, chat: str) -> ApiKey | None:
        return await self._database.read(lambda connection: key_of_chat(connection, chat))

    async def all(self) -> list[ApiKey]:
        """Those that are not revoked."""
        return await self._database.read(_live)

    def _change(self, connection: sqlite3.Connection, name: str, assignments: str, *values: object) -> None:
        sql = f"UPDATE api_keys SET {assignments} WHERE name = ? AND revoked_at IS NULL"
        if not (_NAME.fullmatch(name) and connection.execute(sql, (*values, name)).rowcount):
            raise KeyProblem("unknown")

    def _digest(self, key: str) -> str:
        return self._database.cipher.digest(f"api key {key}".encode(errors="replace"))
