"""Runs one SELECT on tables in memory. It can read those rows, and do nothing else."""

import base64
import json
import sqlite3
import zlib
from collections.abc import Sequence
from contextlib import closing
from decimal import Decimal
from statistics import median
from typing import Any

_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_FORBIDDEN_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_TYPES = {"text": "TEXT COLLATE NOCASE", "date": "TEXT", "number": "REAL", "percent": "REAL"}
_LONGEST_VALUE = 1_000_000
_USER_FUNCTION_ERROR = "SUM, AVG and MEDIAN need a column of numbers"


def pack(rows: list[list[Any]]) -> str:
    return base64.b64encode(
        zlib.compress(json.dumps(rows, ensure_ascii=False).encode(errors="replace"), 1)
    ).decode()


def run_query(
    sql: str, tables: Sequence[dict[str, Any]], most_characters: int, patterns: Sequence[str] = ()
) -> dict[str, Any]:
    """Each table has a `name`, `columns` as title and kind, and packed `rows`."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.create_collation("moment", _compare_moments)
        years = {year for table in tables for year in _load(connection, table)}
        absent = [each for each in patterns if not any(_holds(connection, table, each) for table in tables)]
        read: set[tuple[str, str]] = set()
        _restrict(connection, read)
        try:
            cursor = connection.execute(sql)
            result, length = [], 0
            for row in cursor:
                if (length := length + len(str(row))) > most_characters:
                    break
                result.append([each.hex() if isinstance(each, bytes) else each for each in row])
        except (sqlite3.Error, ValueError) as error:
            return {"error": _USER_FUNCTION_ERROR if "user-defined" in str(error) else str(error)}
        if not any(table["name"] == name for table in tables for name, _ in read):
            return {"error": "the query reads no table"}
        titles = [each[0] for each in cursor.description]
        found = {"read": sorted(read), "absent": absent, "years": sorted(years)}
        return {"titles": titles, "rows": result, "cut": length > most_characters, **found}


def _load(connection: sqlite3.Connection, table: dict[str, Any]) -> set[int]:
    """Returns the years of its dates."""
    rows = json.loads(zlib.decompress(base64.b64decode(table["rows"])))
    columns, years = [], set[int]()
    for at, (title, kind) in enumerate(table["columns"]):
        dated = [row for row in rows if row[at]] if kind == "date" else []
        years.update(int(row[at][:4]) for row in dated)
        if has_times := any(" " in row[at] for row in dated):
            for row in dated:
                row[at] += "" if " " in row[at] else " 00:00:00"
        columns.append(f"{_quoted(title)} {'TEXT COLLATE moment' if has_times else _TYPES[kind]}")
    name = _quoted(table["name"])
    connection.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
    connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", rows)
    return years


def _compare_moments(first: str, second: str) -> int:
    """As exactly as the vaguer of the two, so that `<= '2026-03-31'` includes that day's afternoon."""
    length = min(len(first), len(second)) or 1
    return (first[:length] > second[:length]) - (first[:length] < second[:length])


def _holds(connection: sqlite3.Connection, table: dict[str, Any], pattern: str) -> bool:
    tests = [f"{_quoted(title)} LIKE :pattern" for title, kind in table["columns"] if kind == "text"]
    sql = f"SELECT 1 FROM {_quoted(table['name'])} WHERE {' OR '.join(tests) or 0} LIMIT 1"
    return bool(connection.execute(sql, {"pattern": pattern}).fetchone())


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _restrict(connection: sqlite3.Connection, read: set[tuple[str, str]]) -> None:
    def authorise(action: int, first: str | None, second: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ:
            read.add((first or "", second or ""))
        is_forbidden = action == sqlite3.SQLITE_FUNCTION and second in _FORBIDDEN_FUNCTIONS
        return sqlite3.SQLITE_OK if action in _ALLOWED and not is_forbidden else sqlite3.SQLITE_DENY

    aggregates: dict[str, Any] = {"sum": _Sum, "total": _Sum, "avg": _Mean}
    for name, aggregate in aggregates.items():
        connection.create_window_function(name, 1, aggregate)
    connection.create_aggregate("median", 1, _Median)  # type: ignore[arg-type]
    # Models write these from other dialects.
    for name, digits in {"year": slice(0, 4), "month": slice(5, 7), "day": slice(8, 10)}.items():
        connection.create_function(name, 1, lambda date, digits=digits: date and int(date[digits]))
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.set_authorizer(authorise)


class _Sum:
    """In decimals, so that 100,000 prices add up to the cent. SQLite's own would also count a text as 0."""

    def __init__(self) -> None:
        self.total, self.count = Decimal(0), 0

    def step(self, value: object, sign: int = 1) -> None:
        if value is not None:
            self.total += sign * Decimal(str(value))
            self.count += sign

    def inverse(self, value: object) -> None:
        self.step(value, -1)

    def value(self) -> float | None:
        return float(self.total) if self.count else None

    def finalize(self) -> float | None:
        return self.value()


class _Mean(_Sum):
    def value(self) -> float | None:
        return float(self.total / self.count) if self.count else None


class _Median:
    def __init__(self) -> None:
        self._values: list[float] = []

    def step(self, value: float | None) -> None:
        if value is not None:
            self._values.append(float(value))

    def finalize(self) -> float | None:
        return median(self._values) if self._values else None
