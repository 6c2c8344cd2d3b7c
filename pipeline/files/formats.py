"""Tells a file's format from its content, and imports only the library that it needs."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import PurePath

from pipeline.files.encoding import decoded, plain_lines
from pipeline.files.outcome import DEEPEST_NESTING, Cause, Reading, Unreadable
from pipeline.files.spreadsheets import csv_sheet, sheet_lines, xls_sheets, xlsx_sheets

_PDF_START = b"%PDF-"
_PDF_PREAMBLE_BYTES = 1024
_ZIP_START = b"PK\x03\x04"
_MANIFEST = "META-INF/manifest.xml"
_XML_GROWTH = 32
"""About what a byte of XML takes in memory once it is parsed. Sheets are streamed, and take less."""
_SHEET_GROWTH = 2
_LONGEST_SPELLING = len("%E5%AE%8F")
"""The most bytes that a text file spends on one character."""
_OLE_START = b"\xd0\xcf\x11\xe0"
_RTF_START = rb"{\rtf"
_PICTURE_START = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0\0|RIFF....WEBP|....ftyp(hei[cx]|mif1|avif)",
    re.DOTALL,
)
_SOUND_START = re.compile(
    rb"OggS\0|ID3[\2-\4]|fLaC|RIFF....WAVE|FORM....AIF|caff\0|#!AMR|\xff[\xe2\xe3\xf1-\xf3\xf9-\xfb]"
    rb"|....ftyp(M4[AB]|mp4|iso|3gp|qt|dash)|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75",
    re.DOTALL,
)
_UTF16_STARTS = (b"\xff\xfe", b"\xfe\xff")
_CONTROL_BYTES = re.compile(rb"\0+|[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_MOST_CONTROL = 0.02
"""A tenth of a binary file is control bytes. A log may have a stray one."""
_BINARY_SUFFIXES = (".pdf", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".png", ".jpg", ".jpeg")
_MAIL_SUFFIXES = (".eml", ".mbox", ".mht", ".mhtml")
_MIME_HEADER = re.compile(
    rb"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?i:MIME-Version|Content-Transfer-Encoding):"
)
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml")
_PAGE_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|table|meta|head)", re.IGNORECASE)
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xls")
_EMBEDDED_PICTURE = re.compile(r"(?:\w+/media|Pictures)/.*\.(?:png|jpe?g|gif|bmp|tiff?)", re.IGNORECASE)
# An attachment with one of these is named in the mail's text. Any other cause refuses the whole mail.
_PASSED_OVER = (
    *(Cause.EMPTY, Cause.ENCRYPTED, Cause.GARBLED, Cause.ENCODING),
    *(Cause.DAMAGED, Cause.OPEN_QUOTE, Cause.NO_TEXT, Cause.UNSUPPORTED),
)


def is_sound(data: bytes) -> bool:
    return bool(_SOUND_START.match(data))


def lines_of(name: str, data: bytes, reading: Reading, depth: int = 0) -> Iterable[str]:
    suffix = PurePath(name).suffix.lower()
    if not data:
        raise Unreadable(Cause.EMPTY)
    if data.startswith(_ZIP_START):
        return _zip_lines(data, reading)
    if data.startswith(_OLE_START):
        return _ole_lines(data, reading, depth)
    if data.startswith(_RTF_START):
        from pipeline.files.rtf import rtf_lines

        return rtf_lines(data)
    if _PICTURE_START.match(data):
        from pipeline.files.pictures import picture_lines

        return picture_lines(data, reading, keep_if_blank=not depth)
    if is_sound(data) and not depth:
        from pipeline.files.speech import speech_lines

        return speech_lines(data, reading)
    if data.startswith(_PDF_START) or (
        suffix in _BINARY_SUFFIXES and _PDF_START in data[:_PDF_PREAMBLE_BYTES]
    ):
        from pipeline.files.pdf import pdf_lines

        return pdf_lines(data, reading)
    if suffix in _BINARY_SUFFIXES:
        raise Unreadable(Cause.DAMAGED)
    if _is_binary(data[:8192]):
        raise Unreadable(Cause.UNSUPPORTED)
    # Under any name: a mail's parts are encoded, which the guard cannot read and a cloud model can.
    unmarked = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if suffix in _MAIL_SUFFIXES or _MIME_HEADER.match(unmarked[:65_536]):
        from pipeline.files.mail import eml_lines

        mail = data.decode("utf-16").encode() if data.startswith(_UTF16_STARTS) else unmarked
        return eml_lines(mail, depth, partial(_attachment_lines, reading))
    return _text_lines(PurePath(name), data, reading)


def _is_binary(start: bytes) -> bool:
    controls = len(_CONTROL_BYTES.findall(start))
    return not start.startswith(_UTF16_STARTS) and controls > 1 + len(start) * _MOST_CONTROL


def _attachment_lines(reading: Reading, name: str, data: bytes, depth: int) -> list[str]:
    if depth > DEEPEST_NESTING:
        raise Unreadable(Cause.TOO_DEEP)
    try:
        return [f"[Attachment {name}]", *lines_of(name, data, reading, depth)]
    except Unreadable as unreadable:
        if unreadable.cause not in _PASSED_OVER:
            raise
        cause = unreadable.cause
    except (MemoryError, ImportError):
        raise
    except Exception:  # The parsers let through the errors of zip, zlib, XML and their own code.
        cause = Cause.DAMAGED
    return [f"[Attachment {name} was not read: {cause.replace('_', ' ')}]"]


def _text_lines(name: PurePath, data: bytes, reading: Reading) -> Iterable[str]:
    suffix = name.suffix.lower()
    # Business systems export a web page or a CSV file under the name of an Office file.
    if suffix in _PAGE_SUFFIXES or (suffix in (".doc", ".xls", "") and _PAGE_START.match(decoded(data))):
        return _page_lines(name, decoded(data), reading) or plain_lines(data)
    is_tabbed = suffix == ".txt" and all(
        b"\t" in line.strip() for line in data[:4096].split(b"\n")[-5:-1] or [b""]
    )
    # A log may have tabs too, and quotation marks that no table would.
    if suffix in _TABLE_SUFFIXES or (is_tabbed and data.count(b'"') % 2 == 0):
        text = "\n".join(plain_lines(data))
        return sheet_lines([csv_sheet(name.stem, text, reading.limits.cells)], reading, text)
    if len(data) > reading.limits.characters * _LONGEST_SPELLING:
        raise Unreadable(Cause.TOO_LONG)
    return plain_lines(data)


def _page_lines(name: PurePath, text: str, reading: Reading) -> list[str]:
    from pipeline.files.html import html_lines, parse_html, table_sheet

    if name.suffix.lower() != ".xls":
        return html_lines(text)
    sheets = [table_sheet(table, name.stem) for table in parse_html(text).xpath("//table[not(.//table)]")]
    return sheet_lines(sheets, reading, "\n".join(html_lines(text)))


def _ole_lines(data: bytes, reading: Reading, depth: int) -> Iterable[str]:
    import olefile

    with olefile.OleFileIO(io.BytesIO(data)) as container:
        streams = {path[0] for path in container.listdir()}
    # Office wraps a password-protected docx or xlsx in its old container.
    if "EncryptedPackage" in streams:
        raise Unreadable(Cause.ENCRYPTED)
    if "__properties_version1.0" in streams:
        from pipeline.files.mail import msg_lines

        return msg_lines(data, depth, partial(_attachment_lines, reading))
    if streams & {"Workbook", "Book"}:
        return sheet_lines(xls_sheets(data), reading)
    if streams & {"WordDocument", "PowerPoint Document"}:
        from pipeline.files.office import office_lines

        return office_lines(data, "doc" if "WordDocument" in streams else "ppt")
    raise Unreadable(Cause.UNSUPPORTED)


def _zip_lines(data: bytes, reading: Reading) -> Iterator[str]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        kind = archive.open("mimetype").read(100) if "mimetype" in names else b""
        is_workbook = "xl/workbook.xml" in names or b"opendocument.spreadsheet" in kind
        growth = _SHEET_GROWTH if is_workbook else _XML_GROWTH
        # zipfile never unpacks more than a member declares.
        sizes = (
            each.file_size * (growth if each.filename.endswith(".xml") else 1) for each in archive.infolist()
        )
        if sum(sizes) > reading.limits.memory_bytes:
            raise Unreadable(Cause.TOO_MUCH_MEMORY)
        if kind and _MANIFEST in names and b"encryption-data" in archive.read(_MANIFEST):
            raise Unreadable(Cause.ENCRYPTED)
        has_text = False
        for line in _package_lines(data, archive, kind, reading):
            has_text = has_text or bool(line.strip())
            yield line
        if not has_text:
            yield from _embedded_picture_lines(archive, reading)


def _package_lines(data: bytes, archive: zipfile.ZipFile, kind: bytes, reading: Reading) -> Iterable[str]:
    names = archive.namelist()
    if any(name.startswith("word/") for name in names):
        from pipeline.files.word import word_lines

        return word_lines(data)
    if "ppt/presentation.xml" in names:
        from pipeline.files.office import office_lines

        return office_lines(data, "pptx")
    if "xl/workbook.xml" in names:
        return sheet_lines(xlsx_sheets(data, archive, reading), reading)
    if b"opendocument" not in kind:
        raise Unreadable(Cause.UNSUPPORTED)
    from pipeline.files.opendocument import opendocument_lines, opendocument_sheets

    if b"spreadsheet" in kind:
        return sheet_lines(opendocument_sheets(archive, reading.limits.cells), reading)
    return opendocument_lines(archive)


def _embedded_picture_lines(archive: zipfile.ZipFile, reading: Reading) -> Iterator[str]:
    """For a document that is only pasted screenshots or scans."""
    names = sorted(
        filter(_EMBEDDED_PICTURE.fullmatch, archive.namelist()), key=lambda name: (len(name), name)
    )
    if len(names) > reading.limits.pages:
        raise Unreadable(Cause.TOO_MANY_PAGES)
    for name in names:
        from pipeline.files.pictures import picture_lines

        try:
            yield from picture_lines(archive.read(name), reading, keep_if_blank=False)
        except Unreadable as unreadable:
            if unreadable.cause != Cause.NO_TEXT:
                raise
