"""Questions and confirmations that wait for their asker. The tools decide what a plan or a report holds."""

import sqlite3
from dataclasses import dataclass
from typing import Literal

from pipeline.store.database import Database

State = Literal["waiting", "running", "done", "cancelled"]


@dataclass(frozen=True, repr=False)
class PendingRow:
    id: str
    chat: str
    user: str
    expires_at: float
    state: State
    settled_by: str | None
    plan: str
    report: str | None


class PendingRows:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, trace: str, chat: str, expires_at: float, plan: str) -> None:
        """Adding it again, as after a crash, never reopens what was settled."""
        await self._database.execute(
            "INSERT INTO pending_actions (id, chat, user, expires_at, state, plan) "
            "SELECT trace, ?, user, ?, 'waiting', ? FROM turns WHERE trace = ? "
            "ON CONFLICT DO UPDATE SET plan = excluded.plan, expires_at = excluded.expires_at "
            "WHERE state = 'waiting'",
            (chat, expires_at, self._database.cipher.encrypt(plan), trace),
        )

    async def get(self, id: str) -> PendingRow | None:
        return self._first(await self._database.rows("SELECT * FROM pending_actions WHERE id = ?", (id,)))

    async def newest_open(
        self, user: str, trace: str, now: float, *, asked_by: str | None, elsewhere: tuple[str, float] | None
    ) -> PendingRow | None:
        """The user's newest that the request `trace` may answer.

        It was asked by the turn `asked_by` or, given a chat and a time, in another chat after that time.
        """
        rows = await self._database.rows(
            "SELECT pending_actions.* FROM pending_actions JOIN turns ON trace = id "
            "WHERE pending_actions.user = ?1 AND expires_at > ?2 AND id != ?3 "
            "AND (state = 'waiting' OR settled_by = ?3) "
            "AND (id = ?4 OR (chat != ?5 AND at > ?6)) ORDER BY at DESC LIMIT 1",
            (user, now, trace, asked_by, *(elsewhere or (None, None))),
        )
        return self._first(rows)

    async def settle(self, id: str, state: Literal["running", "cancelled"], by: str) -> bool:
        """True for exactly one caller, whatever happens to the process or its power afterwards."""
        claim = "UPDATE pending_actions SET state = ?, settled_by = ? WHERE id = ? AND state = 'waiting'"
        return await self._database.execute(claim, (state, by, id), durable=True) == 1

    async def finish(self, id: str, report: str, by: str) -> None:
        await self._database.execute(
            "UPDATE pending_actions SET state = 'done', report = ?, settled_by = ? WHERE id = ?",
            (self._database.cipher.encrypt(report), by, id),
        )

    def _first(self, rows: list[sqlite3.Row]) -> PendingRow | None:
        if not rows:
            return None
        fields = dict(rows[0])
        for name in ("plan", "report"):
            if fields[name] is not None:
                fields[name] = self._database.decrypt("pending_actions", fields[name])
                if fields[name] is None:
                    return None
        return PendingRow(**fields)
