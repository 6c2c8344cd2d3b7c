"""The glossary as a spreadsheet saves it, in CSV or xlsx: what its cells mean, and how it is edited."""

import csv
import io
import re
import sys
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING, Literal, NamedTuple

from pipeline.files.cells import as_shown
from pipeline.files.encoding import decoded
from pipeline.files.outcome import Unreadable
from pipeline.guard.disguises import Undisguised
from pipeline.guard.normalise import fold
from pipeline.text import HAN

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet.worksheet import Worksheet

MAX_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 100_000_000
MAX_ROWS = 200_000

_COLUMNS_READ = 26
_FEW_CHINESE_BYTES = 24
_FORMULA_STARTS = ("=", "+", "-", "@")
_NOTES_SHEET = re.compile(r"read ?me|notes?|instructions?|help|about|cover|.{0,4}(说明|备注)")
_NO_HEADER = "no row has the column titles term and kind; the first row should read term,kind,aliases"

Place = tuple[str, int]
"""A sheet's name and the index of a line in it."""

TermKind = Literal["customer", "employee", "project", "allow"]

MAX_TERM_LENGTH = 200

COLUMNS = ("term", "kind", "aliases")
_COLUMN_NAMES = {
    **dict.fromkeys(("term", "terms", "名称", "词汇"), "term"),
    **dict.fromkeys(("kind", "类别", "类型"), "kind"),
    **dict.fromkeys(("aliases", "alias", "别名"), "aliases"),
}
_KIND_NAMES: dict[str, TermKind] = {
    "customer": "customer", "客户": "customer",
    "employee": "employee", "员工": "employee",
    "project": "project", "专案": "project", "项目": "project",
    "allow": "allow", "允许": "allow",
}  # fmt: skip
ROWS_ABOVE_HEADER = 20
_ALIAS_SEPARATOR = re.compile(r"[|｜、，;；\r\n]")
"""Not the plain comma, which stands in names: "Norvane, Ltd"."""
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")
_UNREADABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\ue864\ufffd]|\?.|[^\x00-\x7f]\?")
"""Excel writes a question mark for each character that the chosen encoding lacks."""


class GlossaryError(Exception):
    """The message says what is wrong and where. It quotes no term, since it may be logged."""


class Row(NamedTuple):
    term: str
    kind: TermKind
    aliases: tuple[str, ...]

    def cells(self) -> list[str]:
        return [self.term, self.kind, "|".join(self.aliases)]


def make_row(term: str, kind: str, aliases: str) -> Row:
    known_kind = _KIND_NAMES.get(kind) or _KIND_NAMES.get(fold(kind).strip())
    names = [term.strip(), *filter(None, map(str.strip, _ALIAS_SEPARATOR.split(aliases)))]
    if not names[0]:
        raise GlossaryError("the term is empty")
    if known_kind is None:
        raise GlossaryError("the kind must be customer, employee, project or allow")
    for name in names:
        if len(name) > MAX_TERM_LENGTH:
            raise GlossaryError(f"a term or alias is longer than {MAX_TERM_LENGTH} characters")
        if _is_garbled(name):
            raise GlossaryError("characters are garbled or lost; check them, and save as CSV UTF-8 or xlsx")
        if _ROUNDED_NUMBER.fullmatch(name):
            raise GlossaryError(
                "the spreadsheet has rounded a long number; format the cell as text and retype it"
            )
        if not any(map(str.isalnum, name)):
            raise GlossaryError("a term or alias has no letter or digit")
    return Row(names[0], known_kind, tuple(names[1:]))


def _is_garbled(name: str) -> bool:
    """Such a term would protect nothing, since nobody types it that way."""
    if _UNREADABLE.search(name):
        return True
    return not (name.isascii() or HAN.search(name)) and bool(HAN.search(Undisguised(name).text))


@dataclass
class Sheet:
    name: str
    cells: list[list[str]]
    header: int
    columns: dict[str, int]

    @classmethod
    def with_header(cls, name: str, cells: list[list[str]]) -> "Sheet | None":
        for number, line in enumerate(cells[:ROWS_ABOVE_HEADER]):
            titles = [_COLUMN_NAMES.get(fold(cell).strip()) for cell in line]
            if "term" in titles and "kind" in titles:
                return cls(name, cells, number, {title: titles.index(title) for title in titles if title})
        return None

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each term, with the index of its line."""
        titles = self.cells[self.header]
        places = [self.columns.get(column, sys.maxsize) for column in COLUMNS]
        for number, line in enumerate(self.cells[self.header + 1 :], self.header + 1):
            term, kind, aliases = (line[place] if place < len(line) else "" for place in places)
            if not (term + kind + aliases).strip() or line == titles:
                continue
            try:
                if len(line) > len(titles) and "".join(line[len(titles) :]).strip():
                    raise GlossaryError("there are more cells than column titles; separate aliases with |")
                yield number, make_row(term, kind, aliases)
            except GlossaryError as error:
                sheet = f"sheet {self.name}, " if self.name else ""
                raise GlossaryError(f"{sheet}row {number + 1}: {error}") from None

    def line_for(self, row: Row) -> list[str]:
        if row.aliases and "aliases" not in self.columns:
            raise GlossaryError("the file has no aliases column; add one first")
        line = [""] * len(self.cells[self.header])
        for column, cell in zip(COLUMNS, row.cells(), strict=True):
            if column in self.columns:
                line[self.columns[column]] = cell
        return line


class GlossaryFile(ABC):
    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_BYTES:
            raise GlossaryError(f"the file is larger than {MAX_BYTES // 1_000_000} MB")
        self.data = data
        self.sheets = self._read()
        if not self.sheets:
            raise GlossaryError(_NO_HEADER)

    def rows(self) -> Iterator[tuple[Place, Row]]:
        return (((sheet.name, number), row) for sheet in self.sheets for number, row in sheet.rows())

    def other_readings(self) -> list[Row]:
        """The rows as they read if the file's encoding was guessed wrongly."""
        return []

    @abstractmethod
    def _read(self) -> list[Sheet]: ...

    @abstractmethod
    def edited(self, without: set[Place], plus: Iterable[Row]) -> bytes:
        """The file after an edit. Titles, notes and extra columns stay."""

    @classmethod
    @abstractmethod
    def holding(cls, rows: Iterable[Row]) -> bytes:
        """A new file."""


def format_of(file_name: str) -> type[GlossaryFile]:
    suffix = PurePath(file_name).suffix.lower()
    if suffix in (".xls", ".xlsm", ".ods", ".numbers"):
        raise GlossaryError(f"{suffix} files are not read; save it as xlsx or CSV")
    return XlsxFile if suffix == ".xlsx" else CsvFile


def _within_limit(lines: Iterable[list[str]]) -> list[list[str]]:
    remaining = iter(lines)
    cells = list(islice(remaining, MAX_ROWS + 1))
    if any(map(any, remaining)):
        raise GlossaryError(f"there are more than {MAX_ROWS:,} rows")
    return cells


class CsvFile(GlossaryFile):
    def _read(self) -> list[Sheet]:
        try:
            text = decoded(self.data)
        except Unreadable:
            raise GlossaryError(
                "the file is not text in one known encoding; save it as CSV UTF-8 or xlsx"
            ) from None
        for self._delimiter in ",;\t":
            if Sheet.with_header("", list(islice(self._lines(text, strict=False), ROWS_ABOVE_HEADER))):
                sheet = Sheet.with_header("", _within_limit(self._lines(text, strict=True)))
                return [sheet] if sheet else []
        return []

    def other_readings(self) -> list[Row]:
        """A name or two are too few to tell Big5 from GBK, so they are protected as either."""
        rows: list[Row] = []
        is_utf8 = self.data.decode(errors="replace").encode() == self.data
        if not is_utf8 and len(self.data.translate(None, bytes(range(128)))) <= _FEW_CHINESE_BYTES:
            for encoding in ("big5hkscs", "gb18030"):
                with suppress(UnicodeDecodeError, GlossaryError):
                    reading = CsvFile(self.data.decode(encoding).encode("utf-8-sig"))
                    rows += (row for _, row in reading.rows() if row.kind != "allow")
        return rows

    def _lines(self, text: str, *, strict: bool) -> Iterator[list[str]]:
        lines = csv.reader(
            io.StringIO(text, newline=""), delimiter=self._delimiter, skipinitialspace=True, strict=strict
        )
        read = 0
        try:
            for line in lines:
                read += 1
                yield line
        except csv.Error:
            raise GlossaryError(
                f"row {read + 1}: a quotation mark is not closed, or text follows it"
            ) from None

    def edited(self, without: set[Place], plus: Iterable[Row]) -> bytes:
        (sheet,) = self.sheets
        kept = [line for number, line in enumerate(sheet.cells) if (sheet.name, number) not in without]
        return self._written([*kept, *map(sheet.line_for, plus)], self._delimiter)

    @classmethod
    def holding(cls, rows: Iterable[Row]) -> bytes:
        return cls._written([list(COLUMNS), *map(Row.cells, rows)], ",")

    @staticmethod
    def _written(lines: list[list[str]], delimiter: str) -> bytes:
        """A leading tab keeps a cell from being run as a formula or rounded as a number."""
        output = io.StringIO()
        csv.writer(output, delimiter=delimiter).writerows(
            ["\t" + cell if cell.startswith(_FORMULA_STARTS) or cell.isdigit() else cell for cell in line]
            for line in lines
        )
        return output.getvalue().encode("utf-8-sig")


class XlsxFile(GlossaryFile):
    """openpyxl is imported late: it would slow every start with a CSV glossary."""

    def _read(self) -> list[Sheet]:
        try:
            tabs = [tab for tab in self._open(read_only=True).worksheets if not tab.title.startswith("#")]
            return [sheet for tab in tabs if (sheet := self._sheet(tab))]
        except GlossaryError:
            raise
        except Exception:  # openpyxl lets through the errors of zip, zlib and XML.
            raise GlossaryError("the workbook is damaged, password-protected or not xlsx") from None

    def _open(self, *, read_only: bool) -> "Workbook":
        import openpyxl

        with zipfile.ZipFile(io.BytesIO(self.data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise GlossaryError(f"the workbook unpacks to more than {MAX_UNPACKED_BYTES // 1_000_000} MB")
        return openpyxl.load_workbook(io.BytesIO(self.data), read_only=read_only, data_only=True)

    @staticmethod
    def _sheet(tab: "Worksheet") -> Sheet | None:
        tab.reset_dimensions()  # type: ignore[attr-defined]  # Some writers understate the sheet's size.
        cells = _within_limit(
            ["" if cell.value is None else as_shown(cell.value, cell.number_format) for cell in line]
            for line in tab.iter_rows(max_col=_COLUMNS_READ)
        )
        sheet = Sheet.with_header(tab.title, cells)
        if sheet is None and any(map(any, cells)) and not _NOTES_SHEET.fullmatch(fold(tab.title).strip()):
            # Skipping it would leave its names unprotected without a word.
            raise GlossaryError(f"sheet {tab.title}: {_NO_HEADER}. To skip a sheet, begin its name with #")
        return sheet

    def edited(self, without: set[Place], plus: Iterable[Row]) -> bytes:
        book, first = self._open(read_only=False), self.sheets[0]
        for name, number in sorted(without, reverse=True):
            book[name].delete_rows(number + 1)
        return self._written(book, book[first.name], map(first.line_for, plus))

    @classmethod
    def holding(cls, rows: Iterable[Row]) -> bytes:
        import openpyxl

        book = openpyxl.Workbook()
        return cls._written(book, book.worksheets[0], [list(COLUMNS), *map(Row.cells, rows)])

    @staticmethod
    def _written(book: "Workbook", tab: "Worksheet", new_lines: Iterable[list[str]]) -> bytes:
        used = max((cell.row or 0 for line in tab.iter_rows() for cell in line if cell.value), default=0)
        for number, line in enumerate(new_lines, used + 1):
            for column, text in enumerate(line, 1):
                if text:
                    tab.cell(number, column, text).data_type = "s"  # Else "=…" is stored as a formula.
        output = io.BytesIO()
        book.save(output)
        return output.getvalue()
