"""OpenDocument text, slides and spreadsheets, as LibreOffice and Google Docs save them."""

import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree

from pipeline.files.cells import Cell, Sheet, number_cell
from pipeline.files.equations import attribute, child, local_name
from pipeline.files.markup import TICKED, UNTICKED, joined, link, styled, table_row, tidy_lines
from pipeline.files.outcome import Cause, Unreadable

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_CHARACTERS = {"tab": "\t", "line-break": "\n"}
# Deleted text, the phonetic guide over a word, and embedded bytes.
_UNSEEN = {"tracked-changes", "creator-initials", "ruby-text", "binary-data", "page-number"}
_METADATA = "{http://purl.org/dc/elements/1.1/}"
"""Who wrote a comment and when. A date in the text has the same name, in another namespace."""
_WIDEST_TABLE = 256
_PARSER = etree.XMLParser(resolve_entities=False)


def opendocument_lines(archive: zipfile.ZipFile) -> list[str]:
    names = ("content.xml", "styles.xml")
    parts = [etree.fromstring(archive.read(name), _PARSER) for name in names if name in archive.namelist()]
    reader = _Reader(archive, parts)
    lines = tidy_lines(reader.text(parts[0].find(f"{_OFFICE}body")))
    if parts[0].find(f"{_OFFICE}body/{_OFFICE}text") is not None:
        for name in ("header", "footer"):
            texts = (
                reader.text(each).strip() for each in parts[-1].iterfind(f".//{{*}}master-page/{{*}}{name}")
            )
            lines += [f"[{name.title()}]\n{text}" for text in dict.fromkeys(texts) if text]
    return lines


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, parts: list[Any]) -> None:
        self._archive = archive
        self._styles = {
            attribute(style, "name"): child(style, "text-properties")
            for part in reversed(parts)
            for style in part.iter("{*}style")
        }
        self._ticked = {
            attribute(box, "id"): attribute(box, "current-state") == "checked"
            for part in parts
            for box in part.iter("{*}checkbox")
        }
        self._slides = 0

    def text(self, element: Any) -> str:
        match name := local_name(element):
            case _ if (
                name in _UNSEEN or not isinstance(element.tag, str) or element.tag.startswith(_METADATA)
            ):
                return ""
            case _ if name in _CHARACTERS:
                return _CHARACTERS[name]
            case "s":
                return " " * _count(element, "c")
            case "control" if (ticked := self._ticked.get(attribute(element, "control"))) is not None:
                return TICKED if ticked else UNTICKED
            case "object":
                return self._formula(attribute(element, "href"))
            case "table-row":
                cells = (
                    self.text(cell)
                    for cell in element
                    for _ in range(_count(cell, "number-columns-repeated"))
                )
                return table_row(cells) + "\n"
        pieces = [element.text or ""]
        for each in element:
            pieces += [self.text(each), each.tail or ""]
        return self._around(element, joined(pieces))

    def _around(self, element: Any, inner: str) -> str:
        match local_name(element):
            case "span":
                return self._formatted(element, inner)
            case "p" | "h":
                return self._formatted(element, inner) + "\n"
            case "a":
                return link(inner, attribute(element, "href"))
            case "list-item" if inner.strip():
                return f"- {inner}"
            case "note-citation":
                return ""
            case "note" | "annotation":
                return f" [Note: {' '.join(inner.split())}]"
            case "notes" if inner.strip():
                return f"[Notes]\n{inner}"
            case "page":
                self._slides += 1
                return f"[Slide {self._slides}]\n{inner}" if inner.strip() else ""
        return inner

    def _formatted(self, element: Any, text: str) -> str:
        if (properties := self._styles.get(attribute(element, "style-name"))) is None:
            return text
        position = attribute(properties, "text-position", "0%").split()[0]
        lowered = position.startswith(("sub", "-"))
        struck = attribute(properties, "text-line-through-style", "none") != "none"
        return styled(text, raised=not lowered and position != "0%", lowered=lowered, struck=struck)

    def _formula(self, folder: str) -> str:
        """An equation is a document of its own, which keeps the line that was typed for it."""
        if (name := f"{folder.removeprefix('./')}/content.xml") not in self._archive.namelist():
            return ""
        typed = etree.fromstring(self._archive.read(name), _PARSER).findtext("{*}semantics/{*}annotation")
        return f"({typed})" if typed else ""


def _count(element: Any, name: str) -> int:
    return min(int(attribute(element, name) or 1), _WIDEST_TABLE)


def opendocument_sheets(archive: zipfile.ZipFile, most_cells: int) -> Iterator[Sheet]:
    """Streams the rows, since the whole tree of a long sheet would not fit in memory."""
    reader, sheet, cells = _Reader(archive, []), Sheet(""), 0
    tags = (f"{_OFFICE}automatic-styles", f"{_TABLE}table-row", f"{_TABLE}table")
    for _, element in etree.iterparse(archive.open("content.xml"), tag=tags, resolve_entities=False):
        if element.tag == tags[0]:
            reader = _Reader(archive, [element])
        elif element.tag == tags[1]:
            row = _row(reader, element, sheet)
            times = int(element.get(f"{_TABLE}number-rows-repeated", 1)) if row else 1
            if (cells := cells + len(row) * times) > most_cells:
                raise Unreadable(Cause.TOO_MANY_CELLS)
            sheet.rows += [list(row) for _ in range(times)]
            element.clear()
        else:
            sheet.name = element.get(f"{_TABLE}name", "")
            yield sheet
            sheet = Sheet("")


def _row(reader: _Reader, element: Any, sheet: Sheet) -> list[Cell]:
    row: list[Cell] = []
    column = 0
    for cell in element:
        times = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        if (value := _cell(reader, cell)) != "":
            if width := cell.get(f"{_TABLE}number-columns-spanned"):
                top, height = len(sheet.rows), int(cell.get(f"{_TABLE}number-rows-spanned", 1))
                sheet.merged.append(((top, column), (top + height - 1, column + int(width) - 1)))
            row += [*[""] * (column - len(row)), *[value] * times]
        column += times
    return row


def _cell(reader: _Reader, cell: Any) -> Cell:
    kind = cell.get(f"{_OFFICE}value-type")
    if kind == "date":
        return str(cell.get(f"{_OFFICE}date-value")).replace("T", " ").removesuffix(" 00:00:00")
    shown = " ".join(
        reader.text(line).strip() if len(line) else line.text or ""
        for line in cell
        if line.tag.endswith("}p")
    )
    if kind not in ("float", "currency", "percentage"):
        return shown
    value = float(cell.get(f"{_OFFICE}value"))
    if kind != "float":
        return number_cell(value, "0%" if kind == "percentage" else cell.get(f"{_OFFICE}currency", ""))
    # A format may round the number. One that pads it or breaks it up makes it a code or a phone.
    is_code = shown[:1] in ("0", "(", "+") or "-" in shown[1:]
    digits = "".join(filter(str.isdecimal, shown))
    if is_code and value >= 1 and digits.lstrip("0") == f"{value:.0f}" and not set(shown) & set(".,"):
        return shown
    return number_cell(value, "General")
