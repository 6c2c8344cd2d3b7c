"""Prints ledger entries or traces as text, CSV or JSON lines, a row at a time."""

import sys
from collections.abc import Iterable, Iterator
from datetime import UTC
from functools import lru_cache
from itertools import islice
from typing import Any

from bot.terminal.printable import printable
from config.settings import Settings
from pipeline.admin.export import csv_lines, flat, iso_time, jsonl_lines
from pipeline.store.ledger import CLOUD_CALL, Filter, LedgerEntry
from pipeline.store.store import open_store
from pipeline.store.traces import Trace

Row = dict[str, Any]
_TERMS_SHOWN = 500
"""Characters of a glossary change, which may hold a whole CRM."""


async def export(
    settings: Settings, wanted: Filter, words: str | None, form: str, limit: int | None, *, traces: bool
) -> None:
    def show(rows: Iterable[Row]) -> None:
        dated = (row | {"at": iso_time(row["at"], UTC)} for row in islice(rows, limit))
        lines = _text_lines if form == "text" else csv_lines if form == "csv" else jsonl_lines
        sys.stdout.writelines(lines(dated))

    async with open_store(settings, create=False) as store:
        if traces:
            await store.traces.scan(wanted, lambda found: show(map(_trace_row, found)))
        else:
            await store.ledger.scan(
                wanted,
                lambda entries: show(map(vars, _holding(settings, words, entries) if words else entries)),
            )


def _holding(settings: Settings, words: str, entries: Iterable[LedgerEntry]) -> Iterator[LedgerEntry]:
    from pipeline.guard.glossary import Glossary
    from pipeline.guard.word_search import WordSearch

    find = lru_cache(512)(WordSearch.with_glossary(words, Glossary(settings.glossary).terms).find)
    erased = 0
    for entry in entries:
        if entry.kind == CLOUD_CALL:
            erased += entry.payload is None
            if any(map(find, entry.texts)):
                yield entry
    if erased:
        print(f"Calls not searched, as their text has expired or was erased: {erased:,}.", file=sys.stderr)


def _trace_row(trace: Trace) -> Row:
    return vars(trace) | {"steps": list(map(vars, trace.steps)), "cost_usd": trace.cost_usd}


def _text_lines(rows: Iterable[Row]) -> Iterator[str]:
    count = 0
    for count, row in enumerate(rows, 1):  # noqa: B007
        payload, steps = row.pop("payload", None), row.pop("steps", None)
        fields = (
            f"{name}={flat(value)}" for name, value in row.items() if value and name not in ("at", "route")
        )
        yield " ".join((row["at"], *fields)) + "\n"
        for message in payload or ():
            content = message["content"]
            if row["kind"] != CLOUD_CALL and len(content) > _TERMS_SHOWN:
                content = content[:_TERMS_SHOWN] + "…"
            yield printable(f"    {message['role']}> {content}".replace("\n", "\n      ")) + "\n"
        for step in steps or ():
            yield "    " + " ".join(f"{name}={value}" for name, value in step.items() if value) + "\n"
    if not count:
        yield "Nothing matches.\n"
