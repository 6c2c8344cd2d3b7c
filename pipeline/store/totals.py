"""Daily totals for the overview, added up as things happen so that no page reads a month of traces."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal, NamedTuple

from pipeline.store.database import Database
from pipeline.store.ledger import CLOUD_CALL
from pipeline.store.traces import Trace, parse_trace

LONGEST_PERIOD_DAYS = 90

Topic = Literal["answered", "unanswered", "local", "ask_would_help", "sent", "user", "worker"]
"""What is counted, and under which name:

answered        messages, by level and zone: `B cloud`
unanswered      messages, by outcome
local           messages answered locally, by reason
ask_would_help  those of them that the switch at `ask` would have offered to a cloud, by reason
sent            messages of which anything went to a cloud, whoever then answered, by level
user, worker    cloud calls, and dollars
"""


class Total(NamedTuple):
    number: int = 0
    usd: float = 0


_Addition = tuple[Topic, float, str, int, float]
"""The topic, the time, the name, a count and dollars."""


class Totals:
    def __init__(self, database: Database, zone: tzinfo) -> None:
        self._database = database
        self._zone = zone

    def add_trace(self, connection: sqlite3.Connection, trace: Trace) -> None:
        """Call it before the trace is stored. A message that is taken up again counts once."""
        found = connection.execute("SELECT detail FROM traces WHERE id = ?", (trace.id,)).fetchone()
        earlier = found and parse_trace(found[0])
        undone = _outcome(earlier, -1) if earlier else ()
        self._add(connection, [*undone, *_outcome(trace, 1), *_costs(trace)])

    def add_call(
        self, connection: sqlite3.Connection, trace: str, user: str, worker: str, level: str
    ) -> None:
        """Call it before the ledger's row is written."""
        earlier = connection.execute(
            "SELECT 1 FROM ledger WHERE trace = ? AND +kind = ?", (trace, CLOUD_CALL)
        )
        now = datetime.now(self._zone).timestamp()
        self._add(connection, _call(now, user, worker, level, is_first=not earlier.fetchone()))

    async def recount_if_needed(self) -> None:
        """After an upgrade, a restore or a change of the company's time zone."""
        counted = "SELECT 1 FROM meta WHERE name = 'totals_zone' AND value = ?"
        if not await self._database.rows(counted, (str(self._zone),)):
            await self._database.write(self._recount)

    async def by_name(self, topic: Topic, since: date) -> dict[str, Total]:
        rows = await self._read("name", topic, since)
        return {name: Total(count, usd) for name, count, usd in rows if count or usd}

    async def by_day(self, topic: Topic, since: date) -> dict[tuple[str, str], Total]:
        """By day and name."""
        rows = await self._read("day, name", topic, since)
        return {(day, name): Total(count, usd) for day, name, count, usd in rows}

    async def _read(self, groups: str, topic: Topic, since: date) -> list[sqlite3.Row]:
        query = (
            f"SELECT {groups}, sum(count), sum(usd) FROM daily_totals "
            f"WHERE topic = ? AND day >= ? GROUP BY {groups}"
        )
        return await self._database.report(
            lambda connection: connection.execute(query, (topic, since.isoformat())).fetchall()
        )

    def _recount(self, connection: sqlite3.Connection) -> None:
        first_day = datetime.now(self._zone).date() - timedelta(LONGEST_PERIOD_DAYS)
        since = datetime.combine(first_day, time.min, self._zone).timestamp()

        def additions() -> Iterator[_Addition]:
            for (detail,) in connection.execute("SELECT detail FROM traces WHERE at >= ?", (since,)):
                if trace := parse_trace(detail):
                    yield from (*_outcome(trace, 1), *_costs(trace))
            last_trace = None
            for trace_id, at, user, worker, level in connection.execute(
                "SELECT trace, at, user, worker, level FROM ledger WHERE +kind = ? AND at >= ? "
                "ORDER BY trace, id",
                (CLOUD_CALL, since),
            ):
                yield from _call(at, user, worker, level, trace_id != last_trace)
                last_trace = trace_id

        connection.execute("DELETE FROM daily_totals")
        self._add(connection, additions())
        connection.execute("REPLACE INTO meta VALUES ('totals_zone', ?)", (str(self._zone),))

    def _add(self, connection: sqlite3.Connection, additions: Iterable[_Addition]) -> None:
        sums: dict[tuple[str, str, str], list[float]] = defaultdict(lambda: [0, 0])
        last_at, day = None, ""
        for topic, at, name, count, usd in additions:
            if at != last_at:
                last_at, day = at, datetime.fromtimestamp(at, self._zone).date().isoformat()
            total = sums[topic, day, name]
            total[0] += count
            total[1] += usd
        connection.executemany(
            "INSERT INTO daily_totals VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET count = count + excluded.count, usd = usd + excluded.usd",
            [(*key, *total) for key, total in sums.items()],
        )


def _outcome(trace: Trace, count: int) -> Iterator[_Addition]:
    if not (trace.level and trace.zone):
        yield "unanswered", trace.at, trace.outcome, count, 0
        return
    yield "answered", trace.at, f"{trace.level} {trace.zone}", count, 0
    if trace.zone == "local":
        cloud_failed = any(step.zone == "cloud" and step.outcome == "failed" for step in trace.steps)
        reason = trace.local_because or ("cloud_failed" if cloud_failed else "routed")
        yield "local", trace.at, reason, count, 0
        # The calendar and the company's tools answer locally at any position of the switch.
        if trace.ask_would_help and reason != "tools":
            yield "ask_would_help", trace.at, reason, count, 0


def _costs(trace: Trace) -> Iterator[_Addition]:
    for step in trace.steps:
        if step.cost_usd:
            yield "user", trace.at, trace.user, 0, step.cost_usd
            yield "worker", trace.at, step.worker, 0, step.cost_usd


def _call(at: float, user: str, worker: str, level: str, is_first: bool) -> Iterator[_Addition]:
    yield "user", at, user, 1, 0
    yield "worker", at, worker, 1, 0
    if is_first:
        yield "sent", at, level, 1, 0
