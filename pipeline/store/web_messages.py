"""The web chat's conversations as their owners see them. The bodies are the front's own."""

import sqlite3
import time
from dataclasses import dataclass, field

from pipeline.store.database import Database

_LISTED_THREADS = 500
_COLUMNS = "id, user, chat, origin, thread, at, place, title, body"


@dataclass(frozen=True, repr=False)
class MessageRow:
    id: int
    user: str
    chat: str
    origin: str
    thread: str
    at: float
    place: int
    title: str | None
    body: str
    revision: int = 0
    """Given by the store."""


@dataclass(frozen=True, repr=False)
class ListedThread:
    thread: str
    title: str | None
    last_at: float


@dataclass(repr=False)
class Changes:
    """All that one handled message does to the web chat."""

    written: list[MessageRow] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)
    turns: list[tuple[str, int, str]] = field(default_factory=list)
    """Each chat, message id and trace."""
    spent_files: list[str] = field(default_factory=list)


class WebMessages:
    """Every read names the user, so nobody is shown another's conversation."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._cipher = database.cipher

    async def threads(self, user: str) -> list[ListedThread]:
        """The latest first."""
        rows = await self._database.rows(
            "SELECT thread, max(at), (SELECT title FROM web_messages WHERE user = each.user "
            "AND thread = each.thread AND title IS NOT NULL ORDER BY at LIMIT 1) "
            "FROM web_messages AS each WHERE user = ? GROUP BY thread ORDER BY 2 DESC LIMIT ?",
            (user, _LISTED_THREADS),
        )
        return [ListedThread(thread, self._text(title), at) for thread, at, title in rows]

    async def revisions(self, user: str, thread: str) -> list[tuple[int, int]]:
        """The id and revision of each message, in order."""
        rows = await self._database.rows(
            "SELECT id, revision FROM web_messages WHERE user = ? AND thread = ? ORDER BY at, place",
            (user, thread),
        )
        return [(id, revision) for id, revision in rows]

    async def changed_since(self, user: str, thread: str, revision: int) -> list[MessageRow]:
        return await self._select(
            "user = ? AND thread = ? AND revision > ? ORDER BY at, place", user, thread, revision
        )

    async def since_last_question(self, user: str, thread: str) -> list[MessageRow]:
        """The last question first, and all that follows it."""
        return await self._select(
            "user = ?1 AND thread = ?2 AND at >= (SELECT ifnull(max(at), 0) FROM web_messages "
            "WHERE user = ?1 AND thread = ?2 AND title IS NOT NULL) ORDER BY at, place",
            user,
            thread,
        )

    async def get(self, user: str, id: int) -> MessageRow | None:
        return next(iter(await self._select("user = ? AND id = ?", user, id)), None)

    async def apply(self, changes: Changes, *, answered: str) -> None:
        """The same transaction closes the `answered` trace in the inbox: a crash leaves both or neither."""

        def write(connection: sqlite3.Connection) -> None:
            connection.execute("UPDATE inbox SET body = NULL WHERE trace = ?", (answered,))
            connection.executemany("DELETE FROM web_messages WHERE id = ?", zip(changes.removed))
            connection.executemany("DELETE FROM web_files WHERE id = ?", zip(changes.spent_files))
            for turn in changes.turns:
                connection.execute("REPLACE INTO message_turns VALUES (?, ?, ?, ?)", (*turn, time.time()))
            for row in changes.written:
                *plain, title, body, _ = vars(row).values()
                sealed = (None if title is None else self._cipher.encrypt(title), self._cipher.encrypt(body))
                insert = f"REPLACE INTO web_messages ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
                connection.execute(insert, (*plain, *sealed))

        await self._database.write(write)

    async def erase_thread(self, user: str, chat: str, thread: str) -> None:
        """With its history and masked values. The ledger keeps what left."""

        def erase(connection: sqlite3.Connection) -> None:
            for table in ("web_messages", "web_files"):
                connection.execute(f"DELETE FROM {table} WHERE user = ? AND thread = ?", (user, thread))
            connection.execute("DELETE FROM conversations WHERE chat = ? AND thread = ?", (chat, thread))

        await self._database.write(erase, durable=True)
        await self._database.empty_log()

    async def _select(self, where: str, *values: object) -> list[MessageRow]:
        rows = await self._database.rows(
            f"SELECT {_COLUMNS}, revision FROM web_messages WHERE {where}", values
        )
        return [
            MessageRow(
                id, user, chat, origin, thread, at, place, self._text(title), self._text(body) or "", revision
            )
            for id, user, chat, origin, thread, at, place, title, body, revision in rows
        ]

    def _text(self, blob: bytes | None) -> str | None:
        return None if blob is None else self._database.decrypt("web_messages", blob)
