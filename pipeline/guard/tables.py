"""The cells of a CSV file or a workbook: the glossary's own, or a table of names to import."""

import csv
import io
import pickle
import re
import signal
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from pipeline.files.cells import as_shown
from pipeline.files.encoding import decoded
from pipeline.files.outcome import Unreadable
from pipeline.guard.glossary_rows import GlossaryError, Problem, refusal

if TYPE_CHECKING:
    from openpyxl import Workbook

MAX_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_ROWS = 200_000
ROWS_ABOVE_HEADER = 20
_DIGIT_MASK = re.compile(rb'formatCode="[^".]*[0#][^".]*"')
_DELIMITERS = ",;\t"

IsHeader = Callable[[list[str]], bool]


@dataclass(repr=False)
class Table:
    name: str
    """The sheet's name. Empty for a CSV file."""
    lines: Sequence[Sequence[Any]]
    """A workbook's cells may be numbers and dates too."""
    delimiter: str = ","
    workbook: bytes = b""
    """The file, if its number formats can change what a cell shows."""

    def line(self, index: int) -> list[str]:
        return [as_shown(cell, "") for cell in self.lines[index]]

    def top(self) -> list[list[str]]:
        """The lines among which the column titles may stand."""
        return [self.line(index) for index in range(min(len(self.lines), ROWS_ABOVE_HEADER))]

    def column(self, index: int) -> list[str]:
        cells = [line[index] if index < len(line) else "" for line in self.lines]
        kinds = set(map(type, cells))
        if kinds <= {str}:
            return cells
        formats = self._number_formats(index) if self.workbook and kinds & {int, float} else {}
        return [as_shown(cell, formats.get(number, "")) for number, cell in enumerate(cells)]

    def overflowing(self, header: int) -> set[int]:
        """The lines that go on past the titles, as when a name holds the delimiter and no quotes."""
        width = len(self.lines[header])
        return {
            at for at, line in enumerate(self.lines) if len(line) > width and "".join(line[width:]).strip()
        }

    def _number_formats(self, index: int) -> dict[int, str]:
        """A format can add digits, as in the code 00731. Only the slower openpyxl reads formats."""
        sheet: Any = open_workbook(self.workbook, read_only=True)[self.name]
        sheet.reset_dimensions()  # Some writers understate the sheet's size.
        cells = sheet.iter_rows(min_col=index + 1, max_col=index + 1)
        return {number: cell.number_format or "" for number, (cell,) in enumerate(cells)}


def is_workbook(file_name: str) -> bool:
    suffix = PurePath(file_name).suffix.lower()
    if suffix in (".xls", ".xlsm", ".ods", ".numbers"):
        raise refusal("other_format", suffix=suffix)
    return suffix == ".xlsx"


def read_tables(data: bytes, *, workbook: bool, is_header: IsHeader = lambda _: False) -> list[Table]:
    """`is_header` recognises the wanted column titles, which settles a CSV file's delimiter."""
    if len(data) > MAX_BYTES:
        raise refusal("too_large", megabytes=MAX_BYTES // 1_000_000)
    return _workbook_tables(data) if workbook else [_csv_table(data, is_header)]


def open_workbook(data: bytes, *, read_only: bool) -> "Workbook":
    import openpyxl  # Late, since it would slow every start.

    try:
        return openpyxl.load_workbook(io.BytesIO(data), read_only=read_only, data_only=True)
    except Exception:  # openpyxl lets through the errors of zip, zlib and XML.
        raise refusal("damaged_workbook") from None


def _workbook_tables(data: bytes) -> list[Table]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            styles = [name for name in archive.namelist() if name.endswith("styles.xml")]
            has_masks = unpacked <= MAX_UNPACKED_BYTES and any(
                map(_DIGIT_MASK.search, map(archive.read, styles))
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise refusal("damaged_workbook") from None
    if unpacked > MAX_UNPACKED_BYTES:
        raise refusal("unpacks_too_large", megabytes=MAX_UNPACKED_BYTES // 1_000_000)
    script = Path(__file__).with_name("workbook_cells.py")
    child = subprocess.run([sys.executable, "-I", script], input=data, capture_output=True, env={})
    if child.returncode:
        too_large = child.returncode == -signal.SIGABRT or any(
            map(child.stderr.count, (b"MemoryError", b"Cell limit"))
        )
        raise refusal("sheet_too_large" if too_large else "damaged_workbook")
    sheets: dict[str, list[list[Any]]] = pickle.loads(child.stdout)
    return [
        Table(name, _within_limit(lines), workbook=data if has_masks else b"")
        for name, lines in sheets.items()
    ]


def _csv_table(data: bytes, is_header: IsHeader) -> Table:
    try:
        text = decoded(data)
    except Unreadable:
        raise refusal("unknown_encoding") from None

    def fit(delimiter: str) -> tuple[bool, int]:
        top = list(islice(_csv_lines(text, delimiter, strict=False), ROWS_ABOVE_HEADER))
        divided = [line for line in top if len(line) > 1]
        # Without two like lines in a row it is one column, which is best left undivided.
        is_table = any(len(line) == len(after) > 1 for line, after in pairwise(filter(None, top)))
        return any(map(is_header, divided)), len(divided) if is_table else -len(divided)

    delimiter = max(_DELIMITERS, key=fit)
    return Table("", _within_limit(_csv_lines(text, delimiter, strict=True)), delimiter)


def _csv_lines(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    read = 0
    try:
        for line in csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
        ):
            read += 1
            yield line
    except csv.Error:
        if strict:
            raise GlossaryError(Problem("open_quote", row=read + 1)) from None


def _within_limit(lines: Iterable[list[Any]]) -> list[list[Any]]:
    remaining = iter(lines)
    kept = list(islice(remaining, MAX_ROWS + 1))
    if any(map(any, remaining)):
        raise refusal("too_many_rows", limit=f"{MAX_ROWS:,}")
    return kept
