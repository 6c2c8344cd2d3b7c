"""Fills a database with a month of cloud calls and their traces, through the store's own code."""

import random
import sqlite3
import time
from dataclasses import dataclass
from functools import partial
from unittest.mock import patch

from benchmarks.rig import USERS, question
from pipeline.store import ledger
from pipeline.store.store import Store
from pipeline.store.traces import Step, Trace

DAY = 86_400
CHATS = [str(user) for user in USERS[:500]]
RARE = "retired"
"""The chat, user, worker and a word of the oldest call alone: the worst case for each filter."""
_INSTRUCTIONS = {
    "role": "system",
    "content": "You are an assistant for a company's staff. Answer in the language of the question.",
}
_DETAIL = {"purpose": "answer", "switch": "on", "mode": "auto", "masked": {}}
_BATCH = 50_000
_CACHE_KILOBYTES = 200_000


@dataclass
class _Clock:
    now: float = 0

    def time(self) -> float:
        return self.now


async def fill(store: Store, rows: int, calls_per_trace: int = 1) -> None:
    clock, chance, start = _Clock(), random.Random(0), time.time() - 29 * DAY

    def add(numbers: range, connection: sqlite3.Connection) -> None:
        for number in numbers:
            clock.now = start + 29 * DAY * number / rows
            chat, worker = (chance.choice(CHATS), "cloud") if number else (RARE, RARE)
            level, trace_id = chance.choice("BCCC"), f"{number:016x}"
            if number % calls_per_trace == 0:
                trace = Trace(trace_id, chat, chat, clock.now, level=level, zone="cloud")
                trace.worker, trace.outcome = worker, "answered"
                trace.steps = [Step("answer", worker, "cloud", "ok", None, 900, 120, 300, 0.002)]
                store.traces.insert(connection, trace)
            # No two questions are alike, so the audit must read each one.
            payload = [_INSTRUCTIONS, {"role": "user", "content": f"{question('C', number)} ({number})"}]
            columns = {"chat": chat, "user": chat, "trace": trace_id, "worker": worker, "level": level}
            store.ledger.append(connection, ledger.CLOUD_CALL, _DETAIL, payload=payload, **columns)

    await store.database.rows(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
    with patch.object(ledger, "time", clock):
        for first in range(0, rows, _BATCH):
            await store.database.write(partial(add, range(first, min(first + _BATCH, rows))))
    started = time.process_time()
    await store.totals.recount_if_needed()
    print(
        f"Counting the totals, as after an upgrade, took {time.process_time() - started:.1f} s.", flush=True
    )
    for chat in CHATS:
        await store.policy.name_chat(chat, f"Employee {chat}")
        await store.budget.settle(await store.budget.reserve(chat, chat, 0), 0.002 * rows / len(CHATS), 420)
