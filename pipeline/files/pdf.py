"""A PDF's text layer, scanned pages, filled-in form fields and notes."""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from pypdfium2 import PdfDocument, PdfiumError, PdfPage, PdfTextPage
from pypdfium2 import raw as pdfium

from pipeline.files.markup import styled
from pipeline.files.outcome import Cause, Reading, Unreadable
from pipeline.files.typesetting import as_typed

_STAMP_CHARACTERS = 30
"""Scanners add a line of their own to each picture."""
_CAPTION_CHARACTERS = 200
_SCAN_PIXELS = 2000
_FIGURES = re.compile(r"\d(?:[-−,.]?\d)+")
_CELL_GAP = 0.15
"""In line heights. A space is about 0.25."""
_UNKNOWN = "\ufffd"
_MOST_UNKNOWN = 0.2
_LINE_END_HYPHEN = "\x02"
_LOCKED = (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)


def pdf_lines(data: bytes, reading: Reading) -> Iterator[str]:
    try:
        # A file that only restricts printing or copying opens without a password.
        document = PdfDocument(data)
    except PdfiumError as error:
        raise Unreadable(Cause.ENCRYPTED if error.err_code in _LOCKED else Cause.DAMAGED) from None
    with document:
        document.init_forms()
        pages = _text_layers(document, reading)
        for number, (text, is_picture, notes) in enumerate(pages, 1):
            if is_picture:
                text = _recognised(document[number - 1], text, reading)
            if text:
                yield f"[Page {number}]\n{text}"
            elif is_picture and len(pages) > 1:
                yield f"[Page {number} has a picture with no text]"
            yield from notes


def _text_layers(document: PdfDocument, reading: Reading) -> list[tuple[str, bool, list[str]]]:
    """All pages are looked at before any is recognised, so that a file past a limit is refused at once."""
    pages, length = [], 0
    for page in document:
        text = as_typed(_text(page))
        if is_scanned := _is_scanned(page, text):
            # A scan's own text layer is the scanner's OCR, so a near miss of a name counts in it too.
            reading.recognised_from = "picture"
        if is_picture := _is_garbled(text) or (is_scanned and len(text) <= _CAPTION_CHARACTERS):
            reading.count_pages(1)
        if (length := length + len(text)) > reading.limits.characters:
            raise Unreadable(Cause.TOO_LONG)
        # Each radio button of a group reports the group's value.
        pages.append((text, is_picture, list(dict.fromkeys(_annotations(document, page)))))
        page.close()
    return pages


def _is_garbled(text: str) -> bool:
    return text.count(_UNKNOWN) > len("".join(text.split())) * _MOST_UNKNOWN


def _is_scanned(page: PdfPage, text: str) -> bool:
    """Mostly a picture, or with its letters drawn as outlines."""
    bounds = [each.get_bounds() for each in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE])]
    if len(text) <= _STAMP_CHARACTERS:
        return bool(bounds) or (not text and any(page.get_objects([pdfium.FPDF_PAGEOBJ_PATH])))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _recognised(page: PdfPage, layer: str, reading: Reading) -> str:
    from pipeline.files.pictures import recognise

    lines = recognise(page.render(scale=_SCAN_PIXELS / max(page.get_size())).to_pil().convert("RGB"), reading)
    page.close()
    if not lines and _is_garbled(layer):
        raise Unreadable(Cause.GARBLED)
    return "\n".join(lines) or layer


def _text(page: PdfPage) -> str:
    """A font with no map to Unicode gives its glyphs' numbers, which are left out.

    They form a simple cipher, which would hide a name from the guard but not from a model.
    """
    layer = page.get_textpage()
    handle = layer.raw
    characters = [
        _UNKNOWN
        if pdfium.FPDFText_HasUnicodeMapError(handle, index)
        else chr(pdfium.FPDFText_GetUnicode(handle, index))
        for index in range(layer.count_chars())
    ]
    for figures in _FIGURES.finditer("".join(characters)):
        _part_figures(layer, characters, *figures.span())
    # PDFium gives a rare Chinese character as the two halves of a surrogate pair.
    text = "".join(characters).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace(_LINE_END_HYPHEN, "-")


def _part_figures(layer: PdfTextPage, characters: list[str], start: int, end: int) -> None:
    """Digits that are raised, or that stand in the next cell, are no part of the number before them."""
    if abs(math.sin(pdfium.FPDFText_GetCharAngle(layer.raw, start))) > 0.01:
        return
    _, base, last_right, top = layer.get_charbox(start, loose=True)
    height = top - base
    for index in range(start + 1, end):
        left, bottom, right, top = layer.get_charbox(index, loose=True)
        if top - bottom < height * 0.9 and height * 0.2 < bottom - base < height:
            characters[index] = styled(characters[index], raised=True)
        elif left - last_right > height * _CELL_GAP and characters[index].isdigit():
            characters[index] = f" {characters[index]}"
        last_right = right


def _annotations(document: PdfDocument, page: PdfPage) -> Iterator[str]:
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        if kind == pdfium.FPDF_ANNOT_WIDGET:
            name = _string(pdfium.FPDFAnnot_GetFormFieldName, document.formenv, annotation)
            value = _string(pdfium.FPDFAnnot_GetFormFieldValue, document.formenv, annotation)
            if value not in ("", "Off"):
                yield f"{name}: {value}"
        elif kind != pdfium.FPDF_ANNOT_LINK and (
            note := _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
        ):
            yield f"[Note] {note}"
        pdfium.FPDFPage_CloseAnnot(annotation)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    """PDFium's getters are called twice: for the size, and then to fill a buffer with UTF-16."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
