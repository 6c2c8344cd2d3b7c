"""Reports of a wrong level, and the evaluation cases that admins make of them."""

import time
from dataclasses import dataclass

from pipeline.guard.verdict import Level
from pipeline.store.database import Database, sql_where


@dataclass(frozen=True)
class FiledReport:
    trace: str
    at: float
    wanted: Level


class FiledReports:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, trace: str, user: str, wanted: Level) -> None:
        """Does nothing unless the turn is this user's own."""
        await self._database.execute(
            "REPLACE INTO reports SELECT trace, ?, ?, NULL FROM turns WHERE trace = ? AND user = ?",
            (time.time(), wanted.name, trace, user),
        )

    async def still_open(self, trace: str | None = None) -> list[FiledReport]:
        """The newest hundred, or the one of this turn."""
        where, values = sql_where({"trace = ?": trace})
        rows = await self._database.rows(
            f"SELECT * FROM reports WHERE outcome IS NULL AND {where} ORDER BY at DESC LIMIT 100", values
        )
        return [FiledReport(row["trace"], row["at"], Level[row["wanted"]]) for row in rows]

    async def close(self, trace: str, outcome: str) -> None:
        await self._database.execute("UPDATE reports SET outcome = ? WHERE trace = ?", (outcome, trace))


class Cases:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, case_id: str, chat: str, text: str, level: Level) -> None:
        await self._database.execute(
            "REPLACE INTO cases VALUES (?, ?, ?, ?)",
            (case_id, chat, level.name, self._database.cipher.encrypt(text)),
        )

    async def all(self) -> list[dict[str, str]]:
        """In the form of a suite's lines."""
        return [
            {"id": row["id"], "level": row["level"], "text": text}
            for row in await self._database.rows("SELECT * FROM cases ORDER BY rowid")
            if (text := self._database.decrypt("cases", row["text"])) is not None
        ]
