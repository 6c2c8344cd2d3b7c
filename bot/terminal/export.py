"""Writes ledger entries or traces as text, CSV or JSON lines, a row at a time."""

import csv
import json
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from bot.terminal.printable import printable
from config.settings import Settings
from pipeline.store.ledger import Filter
from pipeline.store.store import open_store
from pipeline.store.traces import Trace

Row = dict[str, Any]
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


async def export(settings: Settings, wanted: Filter, form: str, limit: int | None, *, traces: bool) -> None:
    write = {"text": _text, "csv": _csv, "jsonl": _jsonl}[form]

    def show(rows: Iterable[Row]) -> None:
        write(row | {"at": _time(row["at"])} for row in islice(rows, limit))

    async with open_store(settings, create=False) as store:
        if traces:
            await store.traces.scan(wanted, lambda found: show(map(_trace_row, found)))
        else:
            await store.ledger.scan(wanted, lambda entries: show(map(vars, entries)))


def _trace_row(trace: Trace) -> Row:
    return vars(trace) | {"steps": list(map(vars, trace.steps)), "cost_usd": trace.cost_usd}


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _flat(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _text(rows: Iterable[Row]) -> None:
    count = 0
    for count, row in enumerate(rows, 1):  # noqa: B007
        payload, steps = row.pop("payload", None), row.pop("steps", None)
        fields = (
            f"{name}={_flat(value)}" for name, value in row.items() if value and name not in ("at", "route")
        )
        print(row["at"], *fields)
        for message in payload or ():
            print(printable(f"    {message['role']}> {message['content']}".replace("\n", "\n      ")))
        for step in steps or ():
            print("   ", *(f"{name}={value}" for name, value in step.items() if value))
    if not count:
        print("Nothing matches.")


def _jsonl(rows: Iterable[Row]) -> None:
    for row in rows:
        print(json.dumps(row, ensure_ascii=False))


def _csv(rows: Iterable[Row]) -> None:
    writer = csv.writer(sys.stdout)
    for number, row in enumerate(rows):
        if number == 0:
            # Without this mark Excel does not read Chinese as UTF-8.
            sys.stdout.write("\ufeff")
            writer.writerow(row)
        writer.writerow(_as_text_cell(_flat(value)) for value in row.values())


def _as_text_cell(cell: str) -> str:
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
