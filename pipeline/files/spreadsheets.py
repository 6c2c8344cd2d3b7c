"""Workbooks and CSV files as grids of cells, and as text with a row to a line."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from typing import Any

from pipeline.files.cells import Cell, Sheet, cell_text, typed_cell
from pipeline.files.markup import joined, styled, table_row
from pipeline.files.outcome import Cause, Reading, Unreadable
from pipeline.files.tables import find_tables

_SHORTEST_CELL = len("1\n")
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NEVER_CALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_SEPARATORS = "\t;|,"
_NAMED_SEPARATOR = re.compile(r'"?sep=(.)"?\r?\n')
_SAMPLE_ROWS = 200


def sheet_lines(sheets: Iterable[Sheet], reading: Reading, as_typed: str | None = None) -> list[str]:
    """Notes the sheets' tables. Where the text would be too long, gives only their titles and sizes.

    `as_typed` is the text of a CSV file, which is given as it stands.
    """
    filled = [sheet for sheet in sheets if any(cell != "" for row in sheet.rows for cell in row)]
    lines = [as_typed] if as_typed is not None else _lines(filled, reading.limits.characters)
    found = [each for sheet in filled for each in find_tables(sheet)]
    # Beside a real table, a single column of text is a cover page or a note.
    found = [each for each in found if [column.kind for column in each[0].columns] != ["text"]] or found
    reading.tables += [table for table, _ in found]
    reading.rows += [rows for _, rows in found]
    if not found or sum(map(len, lines)) + len(lines) <= reading.limits.characters * 0.9:
        return lines
    reading.abridged = True
    return [
        f"[Table {table.name}: {table.rows:,} rows, too many to show. Its columns:]\n"
        + table_row(column.title for column in table.columns)
        for table, _ in found
    ]


def _lines(sheets: list[Sheet], most_characters: int) -> list[str]:
    """Stops once there is too much."""
    lines, length = [], 0
    for sheet in sheets:
        lines.append(f"[Sheet {sheet.name}{', hidden' if sheet.hidden else ''}]")
        for line in filter(None, (table_row(map(cell_text, row)) for row in sheet.rows)):
            lines.append(line)
            if (length := length + len(line) + 1) > most_characters:
                return lines
    return lines


def csv_sheet(name: str, text: str, most_cells: int) -> Sheet:
    # The limit is the whole process's, and the file's size is checked already.
    csv.field_size_limit(2**31 - 1)
    if named := _NAMED_SEPARATOR.match(text):
        separator, text = named[1], text[named.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda each: _regularity(text, each))
    if text.count(separator) + text.count("\n") >= most_cells:
        raise Unreadable(Cause.TOO_MANY_CELLS)
    # A quotation mark that is never closed swallows all that follows, this last row included.
    *rows, last = _csv_rows(f"{text}\nend", separator)
    if last != ["end"]:
        raise Unreadable(Cause.OPEN_QUOTE)
    # Excel writes semicolons where the comma is the decimal mark.
    return Sheet(name, rows, decimal_comma=separator == ";")


def _csv_rows(text: str, separator: str) -> Iterator[Any]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _regularity(text: str, separator: str) -> float:
    """The share of rows that have the commonest width. csv.Sniffer is misled by a title above the header."""
    rows = islice(filter(None, _csv_rows(text[:100_000], separator)), _SAMPLE_ROWS)
    widths = Counter(map(len, rows))
    return max((count for width, count in widths.items() if width > 1), default=0) / (widths.total() or 1)


def xlsx_sheets(data: bytes, archive: zipfile.ZipFile, reading: Reading) -> Iterator[Sheet]:
    cells, has_bare_formulas = 0, False
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            content = archive.read(name)
            cells += content.count(b"</c>")
            has_bare_formulas |= bool(_NEVER_CALCULATED.search(content))
    if cells > reading.limits.cells:
        raise Unreadable(Cause.TOO_MANY_CELLS)
    # Number formats matter to the text. A workbook too long for that is read by a much faster library.
    if cells * _SHORTEST_CELL > reading.limits.characters:
        return _unformatted_sheets(data)
    return _formatted_sheets(data, archive, has_bare_formulas)


def _unformatted_sheets(data: bytes) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name)
            rows = [list(map(typed_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
            yield Sheet(
                about.name, rows, sheet.merged_cell_ranges or [], about.visible != SheetVisibleEnum.Visible
            )


def _formatted_sheets(data: bytes, archive: zipfile.ZipFile, has_bare_formulas: bool) -> Iterator[Sheet]:
    import openpyxl
    from openpyxl.worksheet.cell_range import CellRange

    if any(b"<is><r>" in archive.read(name) for name in archive.namelist() if name.endswith(".xml")):
        data = _with_plain_strings(archive)

    def sheets(*, data_only: bool) -> list[Any]:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=data_only, rich_text=True)
        return list(book.worksheets)

    def rows(sheet: Any) -> Any:
        sheet.reset_dimensions()  # Some writers understate the sheet's size.
        return sheet.iter_rows()

    formulas = sheets(data_only=False) if has_bare_formulas else []
    for number, sheet in enumerate(sheets(data_only=True)):
        same_rows = rows(formulas[number]) if formulas else repeat(repeat(None))
        grid = [list(map(_xlsx_cell, row, same)) for row, same in zip(rows(sheet), same_rows, strict=False)]
        ranges = (
            CellRange(each.decode()) for each in _MERGED_RANGE.findall(archive.read(sheet._worksheet_path))
        )
        merged = [((at.min_row - 1, at.min_col - 1), (at.max_row - 1, at.max_col - 1)) for at in ranges]
        yield Sheet(sheet.title, grid, merged, sheet.sheet_state != "visible")


def _with_plain_strings(archive: zipfile.ZipFile) -> bytes:
    """While it streams, openpyxl drops the formatting of text that is stored in its cell, as in 10⁶."""
    from xml.sax.saxutils import escape

    from openpyxl.cell.rich_text import CellRichText
    from openpyxl.xml.functions import fromstring

    def plain(text: re.Match[bytes]) -> bytes:
        runs = CellRichText.from_tree(fromstring(text[0]))  # type: ignore[arg-type]
        return f"<is><t>{escape(joined(map(_rich_text, runs)))}</t></is>".encode()

    with zipfile.ZipFile(output := io.BytesIO(), "w") as target:
        for name in archive.namelist():
            target.writestr(name, re.sub(rb"(?s)<is><r>.*?</is>", plain, archive.read(name)))
    return output.getvalue()


def _xlsx_cell(result: Any, formula: Any) -> Cell:
    if isinstance(result.value, list):
        return joined(map(_rich_text, result.value))
    if result.value is not None:
        return typed_cell(result.value, result.number_format)
    # A workbook that a program wrote has formulas, and no results until Excel has opened it.
    never_calculated = formula and result.data_type == "n" and isinstance(formula.value, str)
    return formula.value if never_calculated else ""


def _rich_text(run: Any) -> str:
    if isinstance(run, str):
        return run
    raised, lowered = (run.font.vertAlign == each for each in ("superscript", "subscript"))
    return styled(run.text, raised=raised, lowered=lowered, struck=bool(run.font.strike))


def xls_sheets(data: bytes) -> Iterator[Sheet]:
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        raise Unreadable(Cause.ENCRYPTED if "encrypted" in str(error) else Cause.DAMAGED) from None

    def value(cell: Any) -> Cell:
        match cell.ctype:
            case xlrd.XL_CELL_DATE:
                moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
                return typed_cell(moment if cell.value >= 1 else moment.time())
            case xlrd.XL_CELL_BOOLEAN:
                return typed_cell(bool(cell.value))
            case xlrd.XL_CELL_ERROR:
                return str(xlrd.error_text_from_code[cell.value])
        number_format = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return typed_cell(cell.value, (number_format and number_format.format_str) or "General")

    def rich_text(text: str, runs: list[tuple[int, int]]) -> str:
        pieces = [text[: runs[0][0]]]
        for (start, number), (end, _) in zip(runs, [*runs[1:], (len(text), 0)], strict=True):
            font = book.font_list[number]
            raised, lowered = font.escapement == 1, font.escapement == 2
            pieces.append(
                styled(text[start:end], raised=raised, lowered=lowered, struck=bool(font.struck_out))
            )
        return joined(pieces)

    for sheet in book.sheets():
        rows = [list(map(value, row)) for row in sheet.get_rows()]
        for (row, column), runs in sheet.rich_text_runlist_map.items():
            rows[row][column] = rich_text(str(rows[row][column]), runs)
        merged = [((top, left), (end - 1, right - 1)) for top, end, left, right in sheet.merged_cells]
        yield Sheet(sheet.name, rows, merged, bool(sheet.visibility))
