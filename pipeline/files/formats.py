"""Tells a file's format from its content, and imports only the parser that it needs."""

import io
import re
import zipfile
from collections.abc import Iterable

from pipeline.files.outcome import Cause, Unreadable

_PDF_START = b"%PDF-"
_PDF_PREAMBLE_BYTES = 1024
_ZIP_START = b"PK\x03\x04"
_XML_GROWTH = 32
"""About what a byte of XML takes in memory once it is parsed."""
_LONGEST_SPELLING = len("%E5%AE%8F")
"""The most bytes that a text file spends on one character."""
_OLE_START = b"\xd0\xcf\x11\xe0"
_RTF_START = rb"{\rtf"
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_IMAGE_START = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0\0|RIFF....WEBP|....ftyp(hei[cx]|mif1|avif)",
    re.DOTALL,
)
_UTF16_STARTS = (b"\xff\xfe", b"\xfe\xff")
_CONTROL_BYTES = re.compile(rb"\0+|[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_MOST_CONTROL = 0.02
"""A tenth of a binary file is control bytes. A log may have a stray one."""


def lines_of(data: bytes, claims_document: bool, memory_bytes: int, characters: int) -> Iterable[str]:
    """`claims_document` says that the name ends as a PDF's or an Office file's does."""
    if not data:
        raise Unreadable(Cause.EMPTY)
    if data.startswith(_ZIP_START):
        return _office_lines(data, memory_bytes, characters)
    if data.startswith(_OLE_START):
        # Office wraps a password-protected docx or xlsx in its old container.
        raise Unreadable(Cause.ENCRYPTED if _ENCRYPTED_STREAM in data else Cause.OLD_OFFICE)
    if data.startswith(_RTF_START):
        raise Unreadable(Cause.OLD_OFFICE)
    if _IMAGE_START.match(data):
        raise Unreadable(Cause.IMAGE)
    if data.startswith(_PDF_START) or (claims_document and _PDF_START in data[:_PDF_PREAMBLE_BYTES]):
        from pipeline.files.pdf import pdf_lines

        return pdf_lines(data)
    if claims_document:
        raise Unreadable(Cause.DAMAGED)
    if _is_binary(data[:8192]):
        raise Unreadable(Cause.UNSUPPORTED)
    if len(data) > characters * _LONGEST_SPELLING:
        raise Unreadable(Cause.TOO_LONG)
    from pipeline.files.plain import plain_lines

    return plain_lines(data)


def _is_binary(start: bytes) -> bool:
    controls = len(_CONTROL_BYTES.findall(start))
    return not start.startswith(_UTF16_STARTS) and controls > 1 + len(start) * _MOST_CONTROL


def _office_lines(data: bytes, memory_bytes: int, characters: int) -> Iterable[str]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    # zipfile never unpacks more than a member declares.
    sizes = (each.file_size * (_XML_GROWTH if each.filename.endswith(".xml") else 1) for each in members)
    if sum(sizes) > memory_bytes:
        raise Unreadable(Cause.TOO_MUCH_MEMORY)
    names = {member.filename for member in members}
    if any(name.startswith("word/") for name in names):
        from pipeline.files.word import word_lines

        return word_lines(data)
    if "xl/workbook.xml" in names:
        from pipeline.files.workbook import workbook_lines

        return workbook_lines(data, characters)
    raise Unreadable(Cause.UNSUPPORTED)
