"""Builds real files to read."""

import io
import struct
import zipfile
from pathlib import Path

import docx
import openpyxl
from pypdf import PdfWriter
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    NameObject,
    RectangleObject,
    TextStringObject,
)

from pipeline.files.formats import lines_of
from pipeline.files.outcome import Limits, Reading

PICTURE = b"BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI"
SAVED = Path(__file__).with_name("saved")
"""Files as Office, LibreOffice and other programs wrote them."""


def new_reading() -> Reading:
    return Reading(Limits(1 << 30, 250_000, 50_000_000, 30, 15, 3_000_000))


def read_here(name: str, data: bytes, reading: Reading | None = None) -> str:
    """In this process, which saves a child's start."""
    return "\n".join(lines_of(name, data, reading or new_reading()))


def with_member(data: bytes, name: str, change) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(output, "w") as target:
        for each in source.namelist():
            target.writestr(each, change(source.read(each)) if each == name else source.read(each))
    return output.getvalue()


def saved(save) -> bytes:
    output = io.BytesIO()
    save(output)
    return output.getvalue()


def _dictionary(**entries) -> DictionaryObject:
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def pdf_writer(*pages: str | bytes) -> PdfWriter:
    """A page is a line of text, or raw drawing commands."""
    writer = PdfWriter()
    font = _dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for each in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        content.set_data(
            each if isinstance(each, bytes) else f"BT /F1 12 Tf 50 700 Td ({each}) Tj ET".encode()
        )
        page.replace_contents(content)
        page[NameObject("/Resources")] = _dictionary(Font=_dictionary(F1=font))
    return writer


def chinese_pdf(*lines: str, encoding: str = "/UniGB-UTF16-H") -> bytes:
    """Its font's codes are Unicode, so it needs no embedded glyphs."""
    shown = " 0 -14 Td ".join(f"<{line.encode('utf-16-be').hex()}> Tj" for line in lines)
    writer = pdf_writer(f"BT /F1 12 Tf 50 700 Td {shown} ET".encode())
    glyphs = ArrayObject([_dictionary(Subtype=NameObject("/CIDFontType0"))])
    font = _dictionary(Subtype=NameObject("/Type0"), Encoding=NameObject(encoding), DescendantFonts=glyphs)
    writer.pages[0]["/Resources"]["/Font"][NameObject("/F1")] = font
    return saved(writer.write)


def pdf(*pages: str | bytes, password: str | None = None) -> bytes:
    writer = pdf_writer(*pages)
    writer.add_metadata({"/Author": "Metadata Author"})
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def form(**fields: str) -> bytes:
    writer = pdf_writer("Order")
    widgets = ArrayObject()
    for name, value in fields.items():
        widget = _dictionary(
            Subtype=NameObject("/Widget"),
            FT=NameObject("/Tx"),
            T=TextStringObject(name),
            V=TextStringObject(value),
            Rect=RectangleObject((0, 0, 90, 20)),
        )
        widgets.append(writer.add_annotation(0, widget).indirect_reference)
    writer.root_object[NameObject("/AcroForm")] = _dictionary(Fields=widgets)
    return saved(writer.write)


def word(*paragraphs: str) -> bytes:
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document.save)


def workbook(**sheets: list[list[object]]) -> bytes:
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def archive(name: str, data: bytes) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr(name, data)
    return output.getvalue()


def compound_file(tree: dict) -> bytes:
    """Office's old container. A value is a stream's bytes, or a folder."""
    end, free, entries, small, small_chain = -2, -1, [], bytearray(), []
    sectors, chain = bytearray(), []

    def stored(data: bytes, target: bytearray, links: list[int], size: int) -> int:
        first, count = len(links), -(-len(data) // size)
        target += data.ljust(count * size, b"\0")
        links += [*range(first + 1, first + count), end][:count]
        return first if count else end

    def add(name: str, value: bytes | dict) -> int:
        entries.append(entry := {"name": name, "kind": 1, "next": free, "child": free, "at": end, "size": 0})
        number = len(entries) - 1
        if isinstance(value, dict):
            for each in sorted(value, key=lambda each: (len(each), each), reverse=True):
                sibling, entry["child"] = entry["child"], add(each, value[each])
                entries[entry["child"]]["next"] = sibling
        else:
            where = (small, small_chain, 64) if len(value) < 4096 else (sectors, chain, 512)
            entry.update(kind=2, at=stored(value, *where), size=len(value))
        return number

    def numbers(values: list[int], count: int) -> bytes:
        return struct.pack(f"<{count}i", *values, *[free] * (count - len(values)))

    add("Root Entry", tree)
    entries[0].update(kind=5, at=stored(small, sectors, chain, 512), size=len(small))
    small_sectors = len(small_chain) // 128 + 1
    small_at = stored(numbers(small_chain, small_sectors * 128), sectors, chain, 512)
    listing = b"".join(
        struct.pack(
            "<64sHBB3i",
            each["name"].encode("utf-16-le"),
            len(each["name"]) * 2 + 2,
            each["kind"],
            1,
            free,
            each["next"],
            each["child"],
        )
        + struct.pack("<36xiQ", each["at"], each["size"])
        for each in entries
    )
    listing_at, count = stored(listing, sectors, chain, 512), len(chain) // 127 + 1
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x8i", 62, 3, 0xFFFE, 9, 6, count, listing_at, 0, 4096, small_at, small_sectors, end, 0
    )
    header += numbers([*range(len(chain), len(chain) + count)], 109)
    return header + sectors + numbers([*chain, *[-3] * count], count * 128)
