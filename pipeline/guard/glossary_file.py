"""The glossary as a spreadsheet saves it, in CSV or xlsx: what its cells mean, and how it is edited."""

import csv
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.guard.glossary_rows import GlossaryError, Problem, Row, make_row, name_key, refusal
from pipeline.guard.tables import MAX_BYTES, MAX_ROWS, Table, is_workbook, open_workbook, read_tables
from pipeline.text import starts_a_formula

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet.worksheet import Worksheet

Place = tuple[str, int]
"""A sheet's name and the index of a line in it."""

COLUMNS = ("term", "kind", "aliases")
_COLUMN_NAMES = {
    **dict.fromkeys(("term", "terms", "名称", "词汇"), "term"),
    **dict.fromkeys(("kind", "类别", "类型"), "kind"),
    **dict.fromkeys(("aliases", "alias", "别名"), "aliases"),
}
_FEW_CHINESE_BYTES = 24
_NOTES_SHEET = re.compile(r"read ?me|notes?|instructions?|help|about|cover|.{0,4}(说明|备注)")


def _columns(titles: list[str]) -> dict[str, int]:
    """Where each of the glossary's columns stands. Empty unless this is the line of titles."""
    meanings = [_COLUMN_NAMES.get(name_key(title)) for title in titles]
    found = {meaning: meanings.index(meaning) for meaning in meanings if meaning}
    return found if found.keys() >= {"term", "kind"} else {}


def is_header(line: list[str]) -> bool:
    return bool(_columns(line))


@dataclass(repr=False)
class Sheet:
    table: Table
    header: int
    titles: list[str]
    columns: dict[str, int]

    @classmethod
    def with_header(cls, table: Table) -> "Sheet | None":
        headers = (cls(table, at, line, _columns(line)) for at, line in enumerate(table.top()))
        return next((sheet for sheet in headers if sheet.columns), None)

    def read(self, problems: list[Problem]) -> dict[Place, Row]:
        table, rows = self.table, {}
        empty = [""] * len(table.lines)
        columns = [table.column(self.columns[name]) if name in self.columns else empty for name in COLUMNS]
        titles, overflowing = tuple(column[self.header] for column in columns), table.overflowing(self.header)
        for at, cells in enumerate(zip(*columns, strict=True)):
            if at <= self.header or cells == titles or not "".join(cells).strip():
                continue
            try:
                if at in overflowing:
                    raise refusal("more_cells_than_titles")
                rows[table.name, at] = make_row(*cells)
            except GlossaryError as error:
                problems += error.at(table.name, at + 1)
        return rows

    def unread_titles(self) -> list[str]:
        """Names in these columns are not protected."""
        unread = (title.strip() for at, title in enumerate(self.titles) if at not in self.columns.values())
        return list(filter(None, unread))

    def cells_for(self, row: Row) -> dict[int, str]:
        """By column. Gives the sheet a column of aliases, if this row is the first to need one."""
        if row.aliases and "aliases" not in self.columns:
            self.columns["aliases"] = len(self.titles)
            self.titles.append("aliases")
        cells = zip(COLUMNS, row.cells(), strict=True)
        return {self.columns[name]: cell for name, cell in cells if name in self.columns}

    def line_for(self, row: Row, old: Sequence[str] = ()) -> list[str]:
        """The `old` line's other columns stay."""
        cells = dict(enumerate(old)) | self.cells_for(row)
        return [cells.get(at, "") for at in range(len(self.titles))]


class GlossaryFile(ABC):
    """Raises GlossaryError, with every bad row."""

    workbook: ClassVar[bool]

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.sheets: list[Sheet] = []
        self.rows: dict[Place, Row] = {}
        problems: list[Problem] = []
        for table in read_tables(data, workbook=self.workbook, is_header=is_header):
            if table.name.startswith("#"):
                continue
            if sheet := Sheet.with_header(table):
                self.sheets.append(sheet)
                self.rows |= sheet.read(problems)
            elif any(map(any, table.lines)) and not _NOTES_SHEET.fullmatch(name_key(table.name)):
                # Skipping it would leave its names unprotected without a word.
                problems.append(Problem("sheet_without_titles", sheet=table.name))
        if not self.sheets:
            raise refusal("no_titles")
        if problems:
            raise GlossaryError(*problems)

    def unread_titles(self) -> list[str]:
        return [title for sheet in self.sheets for title in sheet.unread_titles()]

    def other_readings(self) -> list[Row]:
        """The rows as they read if the file's encoding was guessed wrongly."""
        return []

    def edited(self, changed: Mapping[Place, Row | None], plus: Sequence[Row]) -> bytes:
        """The file after an edit, in which None removes a row. Titles, notes and extra columns stay."""
        first = self.sheets[0].table
        freed = 0 if self.workbook else sum(row is None for row in changed.values())
        if len(first.lines) - freed + len(plus) > MAX_ROWS + 1:
            raise refusal("glossary_full", limit=f"{MAX_ROWS:,}", megabytes=MAX_BYTES // 1_000_000)
        return self._edited(changed, plus)

    @abstractmethod
    def _edited(self, changed: Mapping[Place, Row | None], plus: Sequence[Row]) -> bytes: ...

    @classmethod
    @abstractmethod
    def holding(cls, rows: Iterable[Row]) -> bytes:
        """A new file."""


def format_of(file_name: str) -> type[GlossaryFile]:
    return XlsxFile if is_workbook(file_name) else CsvFile


class CsvFile(GlossaryFile):
    workbook = False

    def other_readings(self) -> list[Row]:
        """A name or two are too few to tell Big5 from GBK, so they are protected as either."""
        rows: list[Row] = []
        is_utf8 = self.data.decode(errors="replace").encode() == self.data
        if not is_utf8 and len(self.data.translate(None, bytes(range(128)))) <= _FEW_CHINESE_BYTES:
            for encoding in ("big5hkscs", "gb18030"):
                with suppress(UnicodeDecodeError, GlossaryError):
                    reading = CsvFile(self.data.decode(encoding).encode("utf-8-sig"))
                    rows += reading.rows.values()
        as_guessed = set(self.rows.values()) if rows else set()
        return [row for row in rows if row.kind != "allow" and row not in as_guessed]

    def _edited(self, changed: Mapping[Place, Row | None], plus: Sequence[Row]) -> bytes:
        (sheet,) = self.sheets
        lines: list[Sequence[str] | None] = list(sheet.table.lines)
        for (_, at), row in changed.items():
            lines[at] = row and sheet.line_for(row, sheet.table.lines[at])
        lines[sheet.header] = sheet.titles
        kept, added = [line for line in lines if line is not None], map(sheet.line_for, plus)
        return self._written([*kept, *added], sheet.table.delimiter)

    @classmethod
    def holding(cls, rows: Iterable[Row]) -> bytes:
        return cls._written([COLUMNS, *map(Row.cells, rows)], ",")

    @staticmethod
    def _written(lines: Iterable[Sequence[str]], delimiter: str) -> bytes:
        """A leading tab keeps a cell from being run as a formula or rounded as a number."""
        output = io.StringIO()
        csv.writer(output, delimiter=delimiter).writerows(
            ["\t" + cell.lstrip("\t") if starts_a_formula(cell) or cell.isdigit() else cell for cell in line]
            for line in lines
        )
        return output.getvalue().encode("utf-8-sig")


class XlsxFile(GlossaryFile):
    workbook = True

    def _edited(self, changed: Mapping[Place, Row | None], plus: Sequence[Row]) -> bytes:
        book, first = open_workbook(self.data, read_only=False), self.sheets[0]
        sheets = {sheet.table.name: sheet for sheet in self.sheets}
        for (name, at), row in changed.items():
            # Emptied and not deleted: openpyxl moves all later rows for each one that it deletes.
            cells = sheets[name].cells_for(row) if row else dict.fromkeys(range(len(sheets[name].titles)), "")
            _write(book[name], at + 1, cells.items())
        added = list(map(first.line_for, plus))
        for name, sheet in sheets.items():
            _write(book[name], sheet.header + 1, [(at, sheet.titles[at]) for at in sheet.columns.values()])
        return self._written(book, book[first.table.name], added)

    @classmethod
    def holding(cls, rows: Iterable[Row]) -> bytes:
        import openpyxl

        book = openpyxl.Workbook()
        return cls._written(book, book.worksheets[0], [COLUMNS, *map(Row.cells, rows)])

    @staticmethod
    def _written(book: "Workbook", tab: "Worksheet", new_lines: Iterable[Sequence[str]]) -> bytes:
        used = max((cell.row or 0 for line in tab.iter_rows() for cell in line if cell.value), default=0)
        for number, line in enumerate(new_lines, used + 1):
            _write(tab, number, enumerate(line))
        output = io.BytesIO()
        book.save(output)
        return output.getvalue()


def _write(tab: "Worksheet", number: int, cells: Iterable[tuple[int, str]]) -> None:
    from openpyxl.cell.cell import MergedCell

    for at, text in cells:
        if isinstance(cell := tab.cell(number, at + 1), MergedCell):
            if not text:
                continue
            # Only the first of merged cells can hold a value.
            tab.unmerge_cells(next(each.coord for each in tab.merged_cells.ranges if cell.coordinate in each))
            cell = tab.cell(number, at + 1)
        cell.value = text or None
        if text:
            cell.data_type = "s"  # Else "=…" is stored as a formula.
