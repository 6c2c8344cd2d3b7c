"""Each chat's history and vault, encrypted."""

import sqlite3
import time
import uuid
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from itertools import count

from pipeline.guard.vault import Vault
from pipeline.store.database import Database
from pipeline.store.turns import Turn, dump_turn, load_turn

_REMEMBERED_TURNS = 50
_TURNS_AT_ONCE = 6
WEB_THREAD = "web:"
"""Begins the name of each thread of the web chat. People pick those from a list, so silence ends none."""


@dataclass(repr=False)
class Conversation:
    chat: str
    thread: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    stays_local: bool = False
    """Part of it cannot be read, so nothing says how private a follow-up is."""
    vault: Vault = field(default_factory=Vault)
    turns: list[Turn] = field(default_factory=list)


class Conversations:
    def __init__(self, database: Database, idle_minutes: int) -> None:
        self._database = database
        self._cipher = database.cipher
        self._idle_seconds = idle_minutes * 60

    async def current(self, chat: str, thread: str) -> Conversation:
        """The conversation under way, or a new one that is stored with its first turn."""

        def load(connection: sqlite3.Connection) -> Conversation:
            row = connection.execute(
                "SELECT * FROM conversations WHERE chat = ? AND thread = ? AND ended = 0 AND last_at > ? "
                "ORDER BY last_at DESC LIMIT 1",
                (chat, thread, 0 if thread.startswith(WEB_THREAD) else time.time() - self._idle_seconds),
            ).fetchone()
            if row is None:
                return Conversation(chat, thread)
            newest = connection.execute(
                "SELECT body FROM turns WHERE conversation = ? ORDER BY at DESC LIMIT ?",
                (row["id"], _REMEMBERED_TURNS),
            )
            conversation, turns = self._conversation(row), [self._turn(body) for (body,) in newest]
            if conversation is None or not all(turns):
                # What follows may lean on the damaged part, whose level is unknown.
                return Conversation(chat, thread, stays_local=True)
            conversation.turns = [turn for turn in reversed(turns) if turn]
            return conversation

        await self._database.catch_up()
        return await self._database.read(load)

    async def find(self, trace: str) -> tuple[Conversation, Turn] | None:
        """A turn, and its conversation without the other turns."""
        return await self._one("turns.trace = ?", trace)

    async def latest(self, chat: str, thread: str, user: str) -> tuple[Conversation, Turn] | None:
        return await self._one("chat = ? AND thread = ? AND user = ?", chat, thread, user)

    async def newest_first(self, chat: str, thread: str, user: str) -> AsyncIterator[Turn]:
        """The user's turns, whichever conversation they were in. They are read a few at a time."""
        await self._database.catch_up()
        for skipped in count(0, _TURNS_AT_ONCE):
            rows = await self._database.rows(
                "SELECT body FROM turns WHERE rowid IN (SELECT turns.rowid FROM conversations JOIN turns "
                "ON conversation = id WHERE chat = ? AND thread = ? AND user = ? ORDER BY at DESC "
                "LIMIT ? OFFSET ?) ORDER BY at DESC",
                (chat, thread, user, _TURNS_AT_ONCE, skipped),
            )
            for row in rows:
                if turn := self._turn(row["body"]):
                    yield turn
            if len(rows) < _TURNS_AT_ONCE:
                return

    async def save(self, conversation: Conversation, turn: Turn) -> None:
        """Saving a turn again, as after a crash, replaces it."""
        await self._database.write(lambda connection: self._save(connection, conversation, turn))

    def update(self, connection: sqlite3.Connection, conversation: Conversation, turn: Turn) -> None:
        """Like `save`, but a turn that was forgotten in the meantime stays forgotten."""
        if connection.execute("SELECT 1 FROM turns WHERE trace = ?", (turn.trace,)).fetchone():
            self._save(connection, conversation, turn)

    async def amend(self, trace: str, change: Callable[[Turn], object]) -> Turn | None:
        """Changes a stored turn in one transaction, and returns it as it then is."""

        def write(connection: sqlite3.Connection) -> Turn | None:
            row = connection.execute("SELECT body FROM turns WHERE trace = ?", (trace,)).fetchone()
            if turn := row and self._turn(row["body"]):
                change(turn)
                connection.execute("UPDATE turns SET body = ? WHERE trace = ?", (self._body(turn), trace))
            return turn or None

        await self._database.catch_up()
        return await self._database.write(write, durable=True)

    async def end(self, chat: str, thread: str) -> None:
        await self._database.execute(
            "UPDATE conversations SET ended = 1 WHERE chat = ? AND thread = ? AND ended = 0", (chat, thread)
        )

    def _save(self, connection: sqlite3.Connection, conversation: Conversation, turn: Turn) -> None:
        chat, thread, vault = conversation.chat, conversation.thread, conversation.vault.dumps()
        connection.execute(
            "INSERT INTO conversations (id, chat, thread, last_at, stays_local, vault) "
            "VALUES (?, ?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET last_at = excluded.last_at, vault = excluded.vault, "
            "stays_local = max(stays_local, excluded.stays_local)",
            (
                conversation.id,
                chat,
                thread,
                time.time(),
                conversation.stays_local,
                self._cipher.encrypt(vault),
            ),
        )
        connection.execute(
            "INSERT INTO turns VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET conversation = excluded.conversation, body = excluded.body",
            (turn.trace, conversation.id, turn.user, turn.at, self._body(turn)),
        )

    async def _one(self, where: str, *values: str) -> tuple[Conversation, Turn] | None:
        def load(connection: sqlite3.Connection) -> tuple[Conversation, Turn] | None:
            row = connection.execute(
                "SELECT conversations.*, body FROM conversations JOIN turns ON conversation = id "
                f"WHERE {where} ORDER BY at DESC LIMIT 1",
                values,
            ).fetchone()
            if row and (conversation := self._conversation(row)) and (turn := self._turn(row["body"])):
                return conversation, turn
            return None

        await self._database.catch_up()
        return await self._database.read(load)

    def _conversation(self, row: sqlite3.Row) -> Conversation | None:
        if (text := self._database.decrypt("conversations", row["vault"])) is None:
            return None
        vault = Vault.loads(text)
        return Conversation(row["chat"], row["thread"], row["id"], bool(row["stays_local"]), vault)

    def _body(self, turn: Turn) -> bytes:
        return self._cipher.encrypt(dump_turn(turn))

    def _turn(self, body: bytes) -> Turn | None:
        text = self._database.decrypt("turns", body)
        return None if text is None else load_turn(text)
