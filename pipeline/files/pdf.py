"""A PDF's text layer, filled-in form fields and notes."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

from pypdfium2 import PdfDocument, PdfiumError, PdfPage
from pypdfium2 import raw as pdfium

from pipeline.files.outcome import Cause, Unreadable
from pipeline.files.typesetting import as_typed

_STAMP_CHARACTERS = 30
"""Scanners add a line of their own to each picture."""
_UNKNOWN = "\ufffd"
_MOST_UNKNOWN = 0.2
_LINE_END_HYPHEN = "\x02"
_LOCKED = (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)


def pdf_lines(data: bytes) -> Iterator[str]:
    try:
        # A file that only restricts printing or copying opens without a password.
        document = PdfDocument(data)
    except PdfiumError as error:
        raise Unreadable(Cause.ENCRYPTED if error.err_code in _LOCKED else Cause.DAMAGED) from None
    document.init_forms()
    texts, pictures = [], 0
    for number, page in enumerate(document, 1):
        text = as_typed(_text(page))
        if len(text) <= _STAMP_CHARACTERS and any(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE])):
            pictures += 1
            yield f"[Page {number} has a picture, which was not read]\n{text}".strip()
        elif text:
            texts.append(text)
            yield f"[Page {number}]\n{text}"
        # Each radio button of a group reports the group's value.
        yield from dict.fromkeys(_annotations(document, page))
        page.close()
    if pictures > len(texts):
        raise Unreadable(Cause.SCANNED)
    visible = "".join("".join(texts).split())
    if visible.count(_UNKNOWN) > len(visible) * _MOST_UNKNOWN:
        raise Unreadable(Cause.GARBLED)


def _text(page: PdfPage) -> str:
    """A font with no map to Unicode gives its glyphs' numbers, which are left out.

    They form a simple cipher, which would hide a name from the guard but not from a model.
    """
    layer = page.get_textpage()
    handle = layer.raw
    text = "".join(
        _UNKNOWN
        if pdfium.FPDFText_HasUnicodeMapError(handle, index)
        else chr(pdfium.FPDFText_GetUnicode(handle, index))
        for index in range(layer.count_chars())
    )
    # PDFium gives a rare Chinese character as the two halves of a surrogate pair.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace(_LINE_END_HYPHEN, "-")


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
