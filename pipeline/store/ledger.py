"""The hash-chained record of every cloud call and policy change."""

import json
import math
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from pipeline.store.cipher import Cipher
from pipeline.store.database import Database, sql_where

T = TypeVar("T")
CLOUD_CALL, POLICY, FORGET, EXPIRY = "cloud_call", "policy", "forget", "expiry"
CHAINED_COLUMNS = "id, at, kind, chat, user, trace, worker, level, detail, payload_digest"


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
    """The messages exactly as sent, until they expire or are forgotten."""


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
    text: str | None = None
    """Payloads are encrypted, so this reads each one that the other fields leave."""

    def as_sql(self) -> tuple[str, list[object]]:
        # A plus sign keeps SQLite off an index that would have it read or sort most of the table.
        tests = {
            "+kind = ?" if self.kind == CLOUD_CALL else "kind = ?": self.kind,
            "ledger.chat = ?": self.chat,
            "user = ?": self.user,
            "trace = ?": self.trace,
            "worker = ?": self.worker,
            "level = ?": self.level,
            "+at >= ?": self.since,
            "+at < ?": self.until,
        }
        return sql_where(tests)


def _ids_spanning(connection: sqlite3.Connection, wanted: Filter) -> tuple[float, float]:
    """Reads the whole span of the index, since ids fall out of time's order when a clock is set back."""
    first, last = 0, math.inf
    if wanted.since is not None or wanted.until is not None:
        where, values = sql_where({"at >= ?": wanted.since, "at < ?": wanted.until})
        first, last = connection.execute(
            f"SELECT ifnull(min(id), 1), ifnull(max(id), 0) FROM ledger WHERE {where}", values
        ).fetchone()
    return first, last if wanted.before_id is None else min(last, wanted.before_id - 1)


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
    ) -> None:
        """Joins the caller's transaction: what is recorded happens with its record or not at all."""
        last = connection.execute("SELECT id, hash FROM ledger ORDER BY id DESC LIMIT 1").fetchone()
        last_id, last_hash = last or (0, "")
        head = connection.execute("SELECT value FROM meta WHERE name = 'ledger_head'").fetchone()
        if head and head[0] != head_mark(self._cipher, last_hash):
            # Rows were cut off the end. Chain to the old head, so that this row cannot hide it.
            last_hash = head[0]
        digest = ""
        if payload is not None:
            body = self._cipher.encrypt(json.dumps(payload, ensure_ascii=False))
            digest = self._cipher.digest(body)
            connection.execute("REPLACE INTO payloads VALUES (?, ?, ?)", (last_id + 1, chat, body))
        columns = (
            last_id + 1,
            time.time(),
            kind,
            chat,
            user,
            trace,
            worker,
            level,
            json.dumps(detail),
            digest,
        )
        new_hash = link(self._cipher, last_hash, columns)
        connection.execute(
            "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*columns, new_hash)
        )
        connection.execute(
            "REPLACE INTO meta VALUES ('ledger_head', ?)", (head_mark(self._cipher, new_hash),)
        )

    async def record_change(self, change: str, *, by: str, chat: str = "", **detail: object) -> None:
        """The detail is stored in the clear, for good: ids and positions, never a name or a term."""
        await self._database.write(
            lambda connection: self.append(
                connection, POLICY, {"change": change, **detail}, chat=chat, user=by
            ),
            durable=True,
        )

    def _entries(self, connection: sqlite3.Connection, wanted: Filter) -> Iterator[LedgerEntry]:
        where, values = wanted.as_sql()
        first, last = _ids_spanning(connection, wanted)
        join = "JOIN" if wanted.text else "LEFT JOIN"
        needle = json.dumps(wanted.text or "", ensure_ascii=False)[1:-1].casefold()
        for row in connection.execute(
            "SELECT ledger.id, at, kind, ledger.chat, user, trace, worker, level, detail, body "
            f"FROM ledger {join} payloads USING (id) WHERE ledger.id BETWEEN ? AND ? AND {where} "
            "ORDER BY ledger.id DESC",
            (first, last, *values),
        ):
            payload = (row["body"] and self._database.decrypt("payloads", row["body"])) or "null"
            if needle not in payload.casefold():
                continue
            try:
                yield LedgerEntry(*row[:8], json.loads(row["detail"]), json.loads(payload))  # type: ignore[call-arg]
            except json.JSONDecodeError:
                self._database.note_damage("ledger", row["detail"])

    async def scan(self, wanted: Filter, consume: Callable[[Iterator[LedgerEntry]], T]) -> T:
        """Hands `consume` the entries, newest first, off the event loop. Each is read when it is taken."""
        return await self._database.report(lambda connection: consume(self._entries(connection, wanted)))

    async def search(self, wanted: Filter, limit: int = 50) -> list[LedgerEntry]:
        return await self.scan(wanted, lambda entries: list(islice(entries, limit)))

    async def oldest_with_text(self) -> int | None:
        """The id of the oldest entry whose payload has not been erased."""
        ((oldest,),) = await self._database.rows("SELECT min(id) FROM payloads")
        return int(oldest) if oldest else None
