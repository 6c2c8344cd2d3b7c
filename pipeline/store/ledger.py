"""The hash-chained record of every cloud call and policy change."""

import heapq
import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from typing import Any, TypeVar

from pipeline.store.cipher import Cipher
from pipeline.store.database import Database, sql_where

T = TypeVar("T")
CLOUD_CALL, POLICY, FORGET, EXPIRY = "cloud_call", "policy", "forget", "expiry"
CHAINED_COLUMNS = "id, at, kind, chat, user, trace, worker, level, detail, payload_digest"
_MANY_PEOPLE = 50


@dataclass(frozen=True)
class LedgerEntry:
    id: int
    at: float
    kind: str
    chat: str
    user: str
    trace: str
    worker: str
    level: str
    detail: dict[str, Any]
    payload: list[dict[str, str]] | None = field(repr=False)
    """The messages exactly as sent, or the terms of a glossary edit, until they expire or are forgotten."""

    @property
    def is_unreadable(self) -> bool:
        """A call whose text has expired, was erased or is damaged."""
        return self.kind == CLOUD_CALL and self.payload is None

    @property
    def texts(self) -> list[str]:
        return [message["content"] for message in self.payload or ()]


@dataclass(frozen=True)
class Filter:
    kind: str | None = None
    chat: str | None = None
    user: str | None = None
    trace: str | None = None
    worker: str | None = None
    level: str | None = None
    since: float | None = None
    until: float | None = None
    before_id: int | None = None
    after_id: int | None = None
    people: Sequence[str] | None = None
    """Ids, one of which must be the user or the chat."""
    ids: Sequence[int] | None = None

    def as_sql(self) -> tuple[str, list[object]]:
        # A plus sign keeps SQLite off an index that would have it read or sort most of the table.
        ids = None if self.ids is None else json.dumps(self.ids)
        tests = {
            "+kind = ?" if self.kind == CLOUD_CALL else "kind = ?": self.kind,
            "ledger.chat = ?": self.chat,
            "user = ?": self.user,
            "trace = ?": self.trace,
            "worker = ?": self.worker,
            "level = ?": self.level,
            "+at >= ?": self.since,
            "+at < ?": self.until,
            "ledger.id > ?": self.after_id,
            "ledger.id < ?": self.before_id,
            "ledger.id IN (SELECT value FROM json_each(?))": ids,
        }
        return sql_where(tests)


def _pinned(connection: sqlite3.Connection, wanted: Filter) -> Filter:
    if wanted.after_id is not None:
        return wanted
    if wanted.since is None and wanted.until is None:
        first, last = 1, connection.execute("SELECT ifnull(max(id), 0) FROM ledger").fetchone()[0]
    else:
        # Reads the whole span of the index, since ids fall out of time's order when a clock is set back.
        where, values = sql_where({"at >= ?": wanted.since, "at < ?": wanted.until})
        first, last = connection.execute(
            f"SELECT ifnull(min(id), 1), ifnull(max(id), 0) FROM ledger WHERE {where}", values
        ).fetchone()
    return replace(wanted, after_id=first - 1, before_id=min(last + 1, wanted.before_id or last + 1))


def _select(connection: sqlite3.Connection, columns: str, wanted: Filter) -> Iterator[sqlite3.Row]:
    """Newest first. The first of the columns is the id."""
    where, values = wanted.as_sql()
    query = f"SELECT {columns} FROM ledger LEFT JOIN payloads USING (id) WHERE {where}"
    if wanted.people is None:
        return connection.execute(f"{query} ORDER BY ledger.id DESC", values)
    if len(wanted.people) > _MANY_PEOPLE:
        # So many that a plain scan meets their rows sooner than a query for each is prepared.
        listed, people = "IN (SELECT value FROM json_each(?))", json.dumps(wanted.people)
        query += f" AND (+user {listed} OR +ledger.chat {listed}) ORDER BY ledger.id DESC"
        return connection.execute(query, (*values, people, people))
    # An index gives one id's rows in order. For several, SQLite would sort them all before the first.
    streams = [
        connection.execute(f"{query} AND {column} = ? ORDER BY ledger.id DESC", (*values, person))
        for person in wanted.people
        for column in ("user", "ledger.chat")
    ]
    merged = heapq.merge(*streams, key=lambda row: -row[0])
    return (next(same) for _, same in groupby(merged, key=lambda row: row[0]))


def link(cipher: Cipher, previous_hash: str, columns: Sequence[object]) -> str:
    return cipher.digest(json.dumps([previous_hash, *columns]).encode())


def head_mark(cipher: Cipher, last_hash: str) -> str:
    """Stored beside the chain, so that cutting off its newest rows shows too."""
    return cipher.digest(f"head {last_hash}".encode())


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cipher = database.cipher

    def append(
        self,
        connection: sqlite3.Connection,
        kind: str,
        detail: Mapping[str, object],
        *,
        chat: str = "",
        user: str = "",
        trace: str = "",
        worker: str = "",
        level: str = "",
        payload: Sequence[Mapping[str, str]] | None = None,
    ) -> int:
        """Joins the caller's transaction: what is recorded happens with its record or not at all."""
        last = connection.execute("SELECT id, hash FROM ledger ORDER BY id DESC LIMIT 1").fetchone()
        last_id, last_hash = last or (0, "")
        head = connection.execute("SELECT value FROM meta WHERE name = 'ledger_head'").fetchone()
        if head and head[0] != head_mark(self._cipher, last_hash):
            # Rows were cut off the end. Chain to the old head, so that this row cannot hide it.
            last_hash = head[0]
        number, digest = int(last_id) + 1, ""
        if payload is not None:
            body = self._cipher.encrypt(json.dumps(payload, ensure_ascii=False))
            digest = self._cipher.digest(body)
            connection.execute("REPLACE INTO payloads VALUES (?, ?, ?)", (number, chat, body))
        columns = (number, time.time(), kind, chat, user, trace, worker, level, json.dumps(detail), digest)
        new_hash = link(self._cipher, last_hash, columns)
        connection.execute(
            "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*columns, new_hash)
        )
        connection.execute(
            "REPLACE INTO meta VALUES ('ledger_head', ?)", (head_mark(self._cipher, new_hash),)
        )
        return number

    async def record_change(
        self,
        change: str,
        *,
        by: str,
        chat: str = "",
        payload: Sequence[Mapping[str, str]] | None = None,
        **detail: object,
    ) -> int:
        """Returns the row's id. The detail is stored in the clear, for good: never a name or a term."""
        return await self._database.write(
            lambda connection: self.append(
                connection, POLICY, {"change": change, **detail}, chat=chat, user=by, payload=payload
            ),
            durable=True,
        )

    def _entries(self, connection: sqlite3.Connection, wanted: Filter) -> Iterator[LedgerEntry]:
        columns = "ledger.id, at, kind, ledger.chat, user, trace, worker, level, detail, body"
        for row in _select(connection, columns, _pinned(connection, wanted)):
            payload = (row["body"] and self._database.decrypt("payloads", row["body"])) or "null"
            yield LedgerEntry(*row[:8], self._detail(row["detail"]), json.loads(payload))  # type: ignore[call-arg]

    def _detail(self, text: str) -> dict[str, Any]:
        """A damaged one does not hide its row, whose payload still says what left."""
        try:
            return {**json.loads(text)}
        except (ValueError, TypeError):
            self._database.note_damage("ledger", text)
            return {"damaged": str(text)}

    async def scan(self, wanted: Filter, consume: Callable[[Iterator[LedgerEntry]], T]) -> T:
        """Hands `consume` the entries, newest first, off the event loop. Each is read when it is taken."""
        return await self._database.report(lambda connection: consume(self._entries(connection, wanted)))

    async def search(self, wanted: Filter, limit: int = 50) -> list[LedgerEntry]:
        return await self.scan(wanted, lambda entries: list(islice(entries, limit)))

    async def get(self, entry_id: int) -> LedgerEntry | None:
        return next(iter(await self.search(Filter(ids=[entry_id]))), None)

    async def pinned(self, wanted: Filter) -> Filter:
        """The same entries and no later one, with the period as a range of ids. For reading in many steps."""
        return await self._database.report(lambda connection: _pinned(connection, wanted))

    async def count(self, wanted: Filter) -> int:
        def count(connection: sqlite3.Connection) -> int:
            pinned = _pinned(connection, wanted)
            if pinned.people is not None:
                return sum(1 for _ in _select(connection, "ledger.id", pinned))
            where, values = pinned.as_sql()
            # Counting reads no row, so here the index of kinds is the quickest way.
            query = f"SELECT count(*) FROM ledger WHERE {where.replace('+kind', 'kind')}"
            return int(connection.execute(query, values).fetchone()[0])

        return await self._database.report(count)

    async def users(self) -> list[str]:
        """Everyone who has a row. It leaps through the index, where DISTINCT would read all of it."""
        rows = await self._database.rows(
            "WITH RECURSIVE users (who) AS (SELECT '' UNION ALL "
            "SELECT (SELECT min(user) FROM ledger WHERE user > who) FROM users WHERE who IS NOT NULL) "
            "SELECT who FROM users WHERE who != ''"
        )
        return [who for (who,) in rows]

    async def oldest_with_text(self) -> int | None:
        """The id of the oldest entry whose payload has not been erased."""
        ((oldest,),) = await self._database.rows("SELECT min(id) FROM payloads")
        return int(oldest) if oldest else None
