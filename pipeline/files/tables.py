"""Finds the tables in a sheet: their headers, their rows of data, and the type of each column.

Titles, notes, empty rows, repeated headers and totals are left out, since each would skew a sum or a count.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pipeline.files.cells import Cell, Place, Sheet, cell_text
from pipeline.files.totals import says_only_total, totals_among
from pipeline.files.values import Readings, as_plain_text, is_missing, read_date, read_number, serial_dates
from pipeline.messages import Column, Table

Kind = Literal["text", "number", "date"]
Row = list[Cell]

_HEADER_WITHIN = 30
_SAMPLE_ROWS = 300
_MOSTLY = 0.6
_FEW_VALUES = 12
_LONGEST_TITLE = 80
_MOST_COLUMNS = 500
_YEARS = range(1990, 2051)
_NARROW_TABLE = 3
_IN_BRACKETS = re.compile(r"[(\[（].*[)\]）]")


def find_tables(sheet: Sheet) -> Iterator[tuple[Table, list[list[Any]]]]:
    """Each table with its rows."""
    rows = [[as_plain_text(each) if isinstance(each, str) else each for each in row] for row in sheet.rows]
    _fill_merged(rows, sheet.merged)
    for block in _blocks(rows):
        used = sorted({at for row in block for at, cell in enumerate(row) if cell != ""})
        grid = [
            [row[at] if at < len(row) else "" for at in used] for row in block if len(used) <= _MOST_COLUMNS
        ]
        if found := _table(sheet, grid):
            yield found


def _fill_merged(rows: list[Row], merged: list[tuple[Place, Place]]) -> None:
    """A label holds for every row that it spans. A figure counts once."""
    for (top, left), (bottom, _) in merged:
        if top < len(rows) and left < len(rows[top]) and _kind(label := rows[top][left]) != "number":
            for row in rows[top + 1 : bottom + 1]:
                row += [""] * (left + 1 - len(row))
                row[left] = label


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _kind(cell: Cell) -> Kind | None:
    if not isinstance(cell, str):
        return "number"
    if is_missing(cell):
        return None
    return "number" if read_number(cell) else "date" if read_date(cell) else "text"


def _blocks(rows: list[Row]) -> Iterator[list[Row]]:
    """A new table begins after a gap, with labels where the rows above have figures."""
    start, last, gap = 0, list[Cell](), None
    for number, row in enumerate(rows):
        if (filled := _filled(row)) < 2:
            gap = number if gap is None and not filled else gap
            continue
        if gap is not None and {"number", "date"}.isdisjoint(map(_kind, row)):
            over_figures = (
                _kind(a) == "number" and _kind(b) == "text" for a, b in zip(last, row, strict=False)
            )
            earlier = [
                each for each in rows[start : start + _HEADER_WITHIN][: gap - start] if _filled(each) > 1
            ]
            if any(over_figures) and row not in earlier and any(map(_is_labels, earlier[:-1])):
                yield rows[start:gap]
                start = gap
        last, gap = row, None
    yield rows[start:]


def _is_labels(row: Row) -> bool:
    return all(_kind(cell) in ("text", None) for cell in row)


def _column_kinds(rows: Sequence[Row]) -> list[Kind]:
    kinds: list[Kind] = []
    for cells in zip(*rows[:: max(len(rows) // _SAMPLE_ROWS, 1)], strict=True):
        counts = Counter(filter(None, map(_kind, cells)))
        kind, count = counts.most_common(1)[0] if counts else ("text", 0)
        kinds.append(kind if count >= counts.total() * _MOSTLY and not _are_codes(cells) else "text")
    return kinds


def _are_codes(cells: Sequence[Cell]) -> bool:
    """Such as postal codes, of which only some begin with a zero."""
    texts = [text for text in map(cell_text, cells) if text]
    if len(set(map(len, texts))) != 1 or not all(map(str.isdecimal, texts)):
        return False
    return len(texts[0]) > 2 and any(text.startswith("0") for text in texts)


def _table(sheet: Sheet, grid: list[Row]) -> tuple[Table, list[list[Any]]] | None:
    if not (numbers := [number for number, row in enumerate(grid) if _filled(row)]):
        return None
    header_numbers = _header(grid, numbers)
    header, last = [grid[number] for number in header_numbers], max(header_numbers, default=-1)
    titles = _titles(header, len(grid[0]))
    numbers = [number for number in numbers if number > last and grid[number] not in header]
    if not (body := _without_notes(grid, numbers)):
        return None
    kinds = _column_kinds(body)
    parsed = [_parse(cells, kind) for cells, kind in zip(zip(*body, strict=True), kinds, strict=True)]
    values, assumed = _settle(parsed, kinds, sheet.decimal_comma)
    for at, title in enumerate(titles):
        if kinds[at] == "number" and (days := serial_dates(title, values[at])):
            kinds[at], values[at] = "date", days
    rows = [list(row) for row in zip(*values, strict=True)]
    totals = totals_among(body, rows, [kind == "number" for kind in kinds])
    kept = [number for number in range(len(rows)) if number not in totals]
    columns = tuple(
        _column(title, kinds[at], [(body[n][at], parsed[at][n], rows[n][at]) for n in kept], assumed[at])
        for at, title in enumerate(titles)
    )
    titled = max((at for row in header for at, cell in enumerate(row, 1) if cell != ""), default=len(titles))
    overlong = sum(_filled(body[number][titled:]) > 0 for number in kept)
    table = Table(sheet.name, columns, len(kept), len(numbers) - len(kept), overlong)
    return table, [rows[number] for number in kept]


def _header(grid: list[Row], numbers: list[int]) -> list[int]:
    """The numbers of the header's rows. None in a table that begins with data."""
    top = numbers[:_HEADER_WITHIN]
    width = max(_filled(grid[number]) for number in top)
    wide = [number for number in top if _filled(grid[number]) >= min(max(width * 0.6, 2), width)]
    later = [grid[number] for number in numbers if number > wide[0]]
    kinds = _column_kinds(later[len(later) // 3 :]) or ["text"] * len(grid[0])
    typed = [at for at, kind in enumerate(kinds) if kind != "text"]

    def is_titles(number: int) -> bool:
        """A year or a date can be the title of a column of figures."""
        row = grid[number]
        figures = [cell_text(row[at]) for at in typed if _kind(row[at]) == kinds[at]]
        years = {each for each in figures if each.isdecimal() and int(each) in _YEARS}
        return not figures or (len(years) == len(figures) and number == wide[0])

    leading: list[int] = []
    for number in wide:
        if is_titles(number):
            leading.append(number)
        elif _filled(grid[number]) == width:
            break
    if not leading:
        return []
    if typed:
        # Lines such as "Prepared by, Dara" may stand above, and a row with no figure yet below.
        last = max(
            leading, key=lambda n: (sum(_kind(grid[n][at]) is not None for at in typed), _filled(grid[n]), -n)
        )
    else:
        last = next((n for n in leading if _filled(grid[n]) >= width * 0.75), leading[0])
    header = [last]
    if last + 1 in top and is_titles(last + 1):
        # A row of units, or of the titles within each group, has labels over the figures and no others.
        labelled = {at for at, cell in enumerate(grid[last + 1]) if _kind(cell) == "text"}
        is_units = all(at in typed or _IN_BRACKETS.fullmatch(str(grid[last + 1][at])) for at in labelled)
        if labelled.intersection(typed) and (is_units or not _is_complete(grid[last])):
            header.append(last + 1)
    while header[0] > 0 and len(header) < 3 and _groups(grid[header[0] - 1], grid[header[0]]):
        header.insert(0, header[0] - 1)
    return header


def _is_complete(titles: Row) -> bool:
    return "" not in titles and len(set(titles)) == len(titles)


def _groups(upper: Row, lower: Row) -> bool:
    """Whether the upper row names groups of the lower one's columns, and is no title of the whole."""
    if not _filled(upper[1:]) or any(cell_text(cell).endswith((":", "：")) for cell in upper):
        return False
    return not _is_complete(lower) or (_filled(upper[2:]) > 0 and _filled(upper) > 1 and "" in upper)


def _titles(header: list[Row], width: int) -> list[str]:
    parts: list[list[str]] = [[] for _ in range(width)]
    for row in header:
        group = ""
        for at, cell in enumerate(row):
            # A merged title stands in the first of its columns.
            group = cell_text(cell) or (group if row is not header[-1] and header[-1][at] != "" else "")
            parts[at].append(" ".join(group.replace('"', "'").replace("`", "'").split()))
    titles: dict[str, str] = {}
    for at, words in enumerate(parts, 1):
        title = " ".join(dict.fromkeys(filter(None, words)))[:_LONGEST_TITLE] or f"Column {at}"
        while title.lower() in titles:
            title = f"{title} {at}"
        titles[title.lower()] = title
    return list(titles.values())


def _without_notes(grid: list[Row], numbers: list[int]) -> list[Row]:
    """A lone text is a note or a section's heading, unless the table is so narrow that it may be a row."""
    rows = [grid[number] for number in numbers]
    lone = [_filled(row) == 1 and _is_labels(row) for row in rows]
    if sum(lone) * 2 > len(rows) or not any(lone):
        return rows
    if len(rows[0]) > _NARROW_TABLE:
        return [row for row, is_lone in zip(rows, lone, strict=True) if not is_lone]
    last = max(at for at, is_lone in enumerate(lone) if not is_lone)
    has_ended = numbers[last] + 1 not in numbers[last:] or any(map(says_only_total, rows[last]))
    return rows[: last + 1] if has_ended else rows


def _parse(cells: Sequence[Cell], kind: Kind) -> list[Any]:
    """Each cell's value, or its `Readings` if it was typed."""
    if kind == "text":
        return [cell_text(cell) or None for cell in cells]
    if kind == "date":
        return [read_date(cell) if isinstance(cell, str) else None for cell in cells]
    return [read_number(cell) if isinstance(cell, str) else float(cell) for cell in cells]


def _settle(
    parsed: list[list[Any]], kinds: list[Kind], decimal_comma: bool
) -> tuple[list[list[Any]], list[str]]:
    """Picks a convention for each column. Also names those that had to be assumed."""
    votes = [
        Counter(each.first is None for each in column if isinstance(each, Readings) and None in each[:2])
        for column in parsed
    ]
    values, guesses = [], []
    for column, kind, own in zip(parsed, kinds, votes, strict=True):
        known = own or sum((each for each, same in zip(votes, kinds, strict=True) if same == kind), Counter())
        second = known[True] > known[False] if known else kind == "number" and decimal_comma
        typed = (each for each in column if isinstance(each, Readings))
        matters = len(known) != 1 and any(
            None not in each[:2] and each.first != each.second for each in typed
        )
        names = ("day_first", "month_first") if kind == "date" else ("decimal_point", "decimal_comma")
        guesses.append(names[second] if matters else "")
        values.append([_value(each, second) if isinstance(each, Readings) else each for each in column])
    return values, guesses


def _value(readings: Readings, second: bool) -> object:
    preferred, other = readings[1::-1] if second else readings[:2]
    return other if preferred is None else preferred


def _column(title: str, kind: Kind, cells: list[tuple[Cell, Any, Any]], assumed: str) -> Column:
    """`cells` are each as typed, as parsed, and as settled."""
    if kind == "text":
        distinct = dict.fromkeys(value for *_, value in cells if value)
        is_category = len(distinct) <= _FEW_VALUES and all(len(each) <= _LONGEST_TITLE for each in distinct)
        return Column(title, kind, values=tuple(distinct) if is_category else ())
    unread = sum(value is None and not is_missing(cell_text(typed)) for typed, _, value in cells)
    units = {parsed.unit for _, parsed, _ in cells if isinstance(parsed, Readings)}
    units |= {"%" for typed, *_ in cells if getattr(typed, "text", "").endswith("%")}
    return Column(
        title, "percent" if "%" in units else kind, (), assumed, unread, tuple(sorted(units - {""}))
    )
