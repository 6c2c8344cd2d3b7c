"""Writes a query's result as a reply, and a long one as a CSV file. A cell stays text in both."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from pipeline.files.reader import Result
from pipeline.messages import Table
from pipeline.policy.job import Draft, Job
from pipeline.text import starts_a_formula

_MOST_ROWS_SHOWN = 20
_ROWS_SHOWN_OF_A_FILE = 5
_MOST_CHARACTERS_SHOWN = 2500
_LONGEST_CELL_OF_A_FILE = 40
_GROUPED_FROM = 10_000


def present(job: Job, sql: str, result: Result, tables: Sequence[Table]) -> Draft:
    _note_doubts(job, result, tables)
    own_titles = {column.title for table in tables for column in table.columns}
    titles = [title.replace("`", "") for title in result.titles]
    # A stored number may be an order's or a year, so only computed ones are grouped.
    grouped = [title not in own_titles for title in titles]
    head = result.rows[: _MOST_ROWS_SHOWN + 1]
    rows = [[_shown(*each) for each in zip(row, grouped, strict=True)] for row in head]
    files: tuple[tuple[str, str], ...] = ()
    if len(rows) > _MOST_ROWS_SHOWN or len(_aligned([titles, *rows])) > _MOST_CHARACTERS_SHOWN:
        files = (("result.csv", _as_csv(titles, result)),)
        rows = [[_shortened(cell) for cell in row] for row in rows[:_ROWS_SHOWN_OF_A_FILE]]
        job.notice("files.result_cut" if result.cut else "files.result_in_file", rows=f"{len(result.rows):,}")
    found = _fenced(_aligned([titles, *rows])) if any(map(any, rows)) else job.say("files.no_rows")
    return Draft(
        f"{found}\n{job.say('files.computed_by')}\n{_fenced(sql, 'sql')}", files=files, computed=True
    )


def _note_doubts(job: Job, result: Result, tables: Sequence[Table]) -> None:
    """Of the columns that the query read."""
    for table in (each for each in tables if any(name == each.name for name, _ in result.read)):
        if table.overlong:
            job.notice("files.overlong_rows", rows=f"{table.overlong:,}")
        if table.totals:
            job.notice("files.totals_left_out", rows=f"{table.rows:,}", totals=f"{table.totals:,}")
        for column in (each for each in table.columns if [table.name, each.title] in result.read):
            if column.assumed:
                job.notice(f"files.assumed_{column.assumed}", title=column.title)
            if column.unread:
                job.notice("files.cells_left_out", title=column.title, cells=f"{column.unread:,}")
            if len(column.units) > 1:
                job.notice("files.mixed_units", title=column.title, units=", ".join(column.units))


def _shown(value: str | float | None, grouped: bool = False) -> str:
    if value is None or isinstance(value, str):
        return " ".join((value or "").split())
    # Past 15 digits, a fraction is floating-point noise.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    return f"{number:,f}" if grouped and abs(value) >= _GROUPED_FROM else f"{number:f}"


def _shortened(cell: str) -> str:
    """Left out whole, since the relay gate would not know half of a private value."""
    return cell if len(cell) <= _LONGEST_CELL_OF_A_FILE else "…"


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    padded = (
        (cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)) for row in rows
    )
    return "\n".join(" | ".join(row).rstrip() for row in padded)


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _as_csv(titles: list[str], result: Result) -> str:
    def cell(value: str | float | None) -> str:
        if isinstance(value, str):
            return f"'{value}" if starts_a_formula(value) else value
        return _shown(value)

    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_ALL)
    writer.writerow(map(cell, titles))
    writer.writerows(map(cell, row) for row in result.rows)
    # Without the mark, Excel reads UTF-8 as the local code page.
    return "\ufeff" + output.getvalue()
