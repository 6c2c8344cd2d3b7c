"""What happened to each message. A trace holds no text."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pipeline.store.database import Database, sql_where
from pipeline.store.ledger import Filter


@dataclass
class Step:
    purpose: str
    """`answer`, `facet:NAME`, `merge`, `candidate`, `arbiter`, `part`, `tool` and so on."""
    worker: str
    zone: str
    outcome: Literal["ok", "failed", "skipped", "blocked", "stopped"]
    reason: str | None = None
    ms: float = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    cut_short: bool = False
    """The answer stopped at its token limit."""
    cache_read: int = 0
    cache_written: int = 0
    """Those of the input tokens that the vendor read from its cache, or wrote to it."""


@dataclass
class Trace:
    id: str
    chat: str
    user: str
    at: float = field(default_factory=time.time)
    task: str = "query"
    mode: str = "auto"
    level: str | None = None
    local_because: str | None = None
    ask_would_help: bool = False
    """With its chat's switch at `ask`, the message would have been offered to a cloud."""
    findings: dict[str, int] = field(default_factory=dict)
    """How many of each kind."""
    route: list[dict[str, Any]] = field(default_factory=list)
    """The router's order: each `worker`, its `reasons`, and the `seconds` and `cost_usd` expected."""
    steps: list[Step] = field(default_factory=list)
    arbitration: dict[str, Any] | None = None
    hand_over: Literal["approved", "automatic", "follow_up", "general"] | None = None
    """How private text came to leave, masked."""
    outcome: str = "interrupted"
    worker: str | None = None
    zone: str | None = None
    guard_ms: float = 0
    ms: float = 0
    from_web: bool = False

    @property
    def cost_usd(self) -> float:
        return sum(step.cost_usd for step in self.steps)

    @property
    def fallback_from(self) -> list[str]:
        """Workers that failed at something, unless another of their hosts then did it."""
        done = {(step.worker, step.purpose) for step in self.steps if step.outcome == "ok"}
        failed = [step for step in self.steps if step.outcome == "failed"]
        return list(dict.fromkeys(step.worker for step in failed if (step.worker, step.purpose) not in done))


def parse_trace(detail: str) -> Trace | None:
    """None for a damaged one."""
    try:
        fields = json.loads(detail)
        return Trace(**fields | {"steps": [Step(**step) for step in fields["steps"]]})
    except (ValueError, TypeError, KeyError):
        return None


def _find(connection: sqlite3.Connection, wanted: Filter) -> Iterator[Trace]:
    """Newest first. A worker matches at any step."""
    where, values = sql_where(
        {
            "id = ?": wanted.trace,
            "chat = ?": wanted.chat,
            "user = ?": wanted.user,
            "level = ?": wanted.level,
            "instr(detail, ?)": wanted.worker and json.dumps(wanted.worker),  # Spares parsing the others.
            "at >= ?": wanted.since,
            "at < ?": wanted.until,
        }
    )
    for (detail,) in connection.execute(f"SELECT detail FROM traces WHERE {where} ORDER BY at DESC", values):
        trace = parse_trace(detail)
        if trace and wanted.worker in (None, *(step.worker for step in trace.steps)):
            yield trace


class Traces:
    def __init__(self, database: Database) -> None:
        self._database = database

    def insert(self, connection: sqlite3.Connection, trace: Trace) -> None:
        detail = json.dumps(trace, default=vars)
        connection.execute(
            "REPLACE INTO traces VALUES (?, ?, ?, ?, ?, ?, ?)",
            (trace.id, trace.at, trace.chat, trace.user, trace.level, trace.zone, detail),
        )

    async def scan(self, wanted: Filter, consume: Callable[[Iterator[Trace]], None]) -> None:
        """Hands `consume` the traces, newest first, off the event loop."""
        await self._database.report(lambda connection: consume(_find(connection, wanted)))

    async def get(self, trace_id: str) -> Trace | None:
        rows = await self._database.rows("SELECT detail FROM traces WHERE id = ?", (trace_id,))
        return parse_trace(rows[0]["detail"]) if rows else None

    async def unanswered(self, since: float, limit: int) -> list[Trace]:
        """Newest first. A preview that waits for its asker is not among them."""
        query = (
            "SELECT detail FROM traces INDEXED BY traces_unanswered WHERE zone IS NULL AND at >= ? "
            "AND NOT instr(detail, ?) ORDER BY at DESC LIMIT ?"
        )
        rows = await self._database.report(
            lambda connection: connection.execute(query, (since, '"outcome": "offered"', limit)).fetchall()
        )
        return [trace for (detail,) in rows if (trace := parse_trace(detail))]
