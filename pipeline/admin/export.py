"""Ledger entries and traces as lines of CSV or JSON."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, tzinfo
from typing import Any

from pipeline.text import starts_a_formula

Record = Mapping[str, Any]


def iso_time(seconds: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(seconds, zone).isoformat(timespec="seconds")


def flat(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def jsonl_lines(records: Iterable[Record]) -> Iterator[str]:
    return (json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def csv_lines(records: Iterable[Record], *, titles: bool = True) -> Iterator[str]:
    """With `titles`, the first record's keys come first."""
    output = io.StringIO()
    writer = csv.writer(output)
    for number, record in enumerate(records):
        if titles and number == 0:
            output.write("\ufeff")  # Without this mark Excel does not read Chinese as UTF-8.
            writer.writerow(record)
        writer.writerow(_as_text_cell(flat(value)) for value in record.values())
        yield output.getvalue()
        output.seek(0)
        output.truncate()


def _as_text_cell(cell: str) -> str:
    return f"'{cell}" if starts_a_formula(cell) else cell
