import asyncio
import os
import subprocess
import sys
from contextlib import aclosing
from datetime import date, datetime, time, timedelta
from pathlib import Path

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf.annotations import Text

from config.settings import Settings
from config.texts import LANGUAGES, say
from pipeline.files.cells import as_shown
from pipeline.files.outcome import Cause
from pipeline.files.processes import AT_ONCE
from pipeline.files.reader import FileReader
from pipeline.files.typesetting import as_typed
from pipeline.request import Attachment, Refusal
from tests.files.samples import (
    PICTURE,
    archive,
    chinese_pdf,
    compound_file,
    form,
    pdf,
    pdf_writer,
    saved,
    word,
    workbook,
)

SLOW_PDF = pdf(*[b"BT /F1 9 Tf " + b"(a) Tj " * 200_000 + b"ET"] * 10)


async def read(name, data, **limits):
    async with aclosing(FileReader(Settings(limits=limits))) as reader:
        return (await reader.read(Attachment(name, data))).text


async def cause(name, data, **limits):
    with pytest.raises(Refusal) as refusal:
        await read(name, data, **limits)
    return refusal.value.reason.removeprefix("files.")


async def test_a_pdf_gives_pages_and_notes_and_marks_a_picture():
    writer = pdf_writer("first", PICTURE, "last")
    writer.add_annotation(2, Text(rect=(0, 0, 9, 9), text="請確認"))
    assert await read("no-suffix", saved(writer.write)) == (
        "[Page 1]\nfirst\n[Page 2 has a picture with no text]\n[Page 3]\nlast\n[Note] 請確認"
    )


@pytest.mark.parametrize(
    ("typeset", "typed"),
    [
        ("\u2ee9\u2fa6\u2f2f程 o\ufb03ce \uf9f4", "黄金工程 office \u6797"),
        ("宏 達 幫 浦\n姓名 王\u3000明", "宏達幫浦\n姓名 王明"),
        ("這份報價的聯絡人是王小\n明 先 生 。\n謝謝", "這份報價的聯絡人是王小明先生。\n謝謝"),
        ("直\n書\n王\n小\n明", "直書王小明"),
        ("call 0912-\n345-678", "call 0912-345-678"),
        ("陳美玲\n林大方", "陳美玲\n林大方"),
        ("姓名 部門 職稱 地點\n陳美玲 業務 經理 台北", "姓名 部門 職稱 地點\n陳美玲 業務 經理 台北"),
    ],
    ids=["glyphs", "letter-spaced", "wrapped", "vertical", "hyphen", "list", "table"],
)
def test_a_pdfs_layout_does_not_split_names(typeset, typed):
    assert as_typed(typeset) == typed


async def test_a_pdf_gives_the_fields_that_are_filled_in():
    assert await read("a.pdf", form(customer="宏達幫浦", fax="")) == "[Page 1]\nOrder\ncustomer: 宏達幫浦"


async def test_a_pdf_keeps_line_end_hyphens():
    wrapped = pdf(b"BT /F1 12 Tf 50 700 Td (a well-) Tj 0 -14 Td (known pump) Tj ET")
    assert await read("a.pdf", wrapped) == "[Page 1]\na well-known pump"


async def test_a_pdf_that_opens_without_a_password_is_read():
    assert "restricted" in await read("a.pdf", pdf("restricted", password=""))


async def test_a_word_document_gives_all_that_its_reader_sees():
    document = docx.Document()
    paragraph = document.add_paragraph("Dear ")
    document.add_comment(paragraph.add_run("Ac"), "check this", author="Comment Author")
    for change in (
        "<w:del {}><w:r><w:delText>old</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>me</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(parse_xml(change.format(nsdecls("w"))))
    left, right = document.add_table(1, 2).rows[0].cells
    left.text, right.add_table(1, 1).cell(0, 0).text = "品名", "nested"
    document.add_paragraph("after")
    document.sections[0].header.paragraphs[0].text = "top"
    document.sections[0].footer.paragraphs[0].text = "bottom"
    assert await read("letter.docx", saved(document.save)) == (
        "Dear Acme\n品名 | nested\nafter\n[Header]\ntop\n[Footer]\nbottom\n[Comments]\ncheck this"
    )


async def test_a_workbook_gives_every_sheet():
    book = openpyxl.Workbook()
    book.active.append(["due", None, date(2026, 3, 1), 4111111111111111, "=D1*2"])
    book.active.cell(4, 1, 912345678).number_format = "0000-000-000"
    book.create_sheet("blank")
    hidden = book.create_sheet("成本")
    hidden.sheet_state, hidden["A1"] = "hidden", "two\nlines"
    assert await read("book.xlsx", saved(book.save)) == (
        "[Sheet Sheet]\ndue |  | 2026-03-01 | 4111111111111111 | =D1*2\n0912-345-678\n"
        "[Sheet 成本, hidden]\ntwo lines"
    )


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (4.11111111111111e15, "0.00E+00", "4111111111111110"),
        (4111111111111111.0, "General", "4111111111111111"),
        (1200.0, "0_ ", "1200"),
        (0, "#", "0"),
        (-5, "0000", "-5"),
        (42, "00000", "00042"),
        (0.125, "0.0%", "12.5%"),
        (1, "0%", "100%"),
        (1234.5, '"NT$"#,##0.00', "NT$1,234.5"),
        (9, "[$€-2] 0", "€9"),
        (9, "[$-404]General", "9"),
        (4156279381, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(415) 627-9381"),
        (6279381, r"[<=9999999]###\-####;\(###\)\ ###\-####", "627-9381"),
        (True, "General", "TRUE"),
        (datetime.fromisoformat("2026-03-01 09:30"), "m/d/yy h:mm", "2026-03-01 09:30:00"),
        (time(9, 30), "h:mm", "09:30:00"),
        (timedelta(hours=26, minutes=5), "[h]:mm", "26:05:00"),
    ],
)
def test_cells_read_as_shown(value, number_format, shown):
    assert as_shown(value, number_format) == shown


REFUSED = [
    ("empty", "a.pdf", b""),
    ("empty", "a.txt", b" \r\n"),
    ("empty", "a.docx", word()),
    ("empty", "a.xlsx", workbook()),
    ("encrypted", "a.pdf", pdf("text", password="open sesame")),
    ("encrypted", "a.xlsx", compound_file({"EncryptedPackage": b"x"})),
    ("garbled", "a.pdf", chinese_pdf("'DQD:KLWORFN", encoding="/Identity-H")),
    ("open_quote", "a.csv", b'Item,Count\n"pipe,1\nhose,2'),
    ("too_many_pages", "a.pdf", pdf(*[PICTURE] * 31)),
    ("encoding", "a.csv", "\ufeffname\n王小明".encode()[:-1]),
    ("damaged", "a.pdf", pdf("text")[:300]),
    ("damaged", "a.docx", word("text")[:3000]),
    ("damaged", "a.docx", b"<html>Please sign in</html>"),
    ("damaged", "a.doc", compound_file({"WordDocument": b"x"})),
    ("damaged", "a.txt", b"\x89PNG\r\n\x1a\n"),
    ("damaged", "a.pptx", archive("ppt/presentation.xml", b"<p/>")),
    ("unsupported", "a.zip", archive("notes.txt", b"text")),
    ("unsupported", "a.csv", "name,quantity\n王小明,3".encode("utf-16-le")),
    ("unsupported", "a.bin", bytes(range(256)) * 4),
]


@pytest.mark.parametrize(("expected", "name", "data"), REFUSED, ids=[f"{a}-{b}" for a, b, _ in REFUSED])
async def test_an_unreadable_file_is_refused_with_its_cause(expected, name, data):
    assert await cause(name, data) == expected


async def test_the_limits_hold():
    assert await cause("a.txt", b"x" * 2000, file_megabytes=0.001) == "too_large"
    assert await read("a.txt", b"1234\n56789", message_characters=10) == "1234\n56789"
    assert await cause("a.txt", b"1234\n567890", message_characters=10) == "too_long"
    assert await cause("a.xlsx", workbook(a=[[1] * 50]), table_cells=49) == "too_many_cells"
    assert await cause("a.csv", b"a,b\n" * 25, table_cells=49) == "too_many_cells"
    assert await cause("a.pdf", SLOW_PDF, file_seconds=0.05) == "too_slow"
    bomb = archive("word/document.xml", bytes(33 << 20))
    assert await cause("a.docx", bomb, file_memory_megabytes=1024) == "too_much_memory"
    roomy = {"message_characters": 20_000_000}
    assert await cause("a.txt", b"ab\n" * 6_000_000, file_memory_megabytes=64, **roomy) == "too_much_memory"
    assert await cause("a.txt", b"ab\n" * 6_000_000, file_memory_megabytes=64) == "too_long"


def test_the_bot_itself_loads_no_parser_and_no_model_of_pictures_or_speech():
    listing = "import sys, pipeline.sluice; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    heavy = {
        "rapidocr",
        "onnxruntime",
        "cv2",
        "PIL",
        "av",
        "pypinyin",
        "rapidfuzz",
        "pypdfium2",
        "docx",
        "xlrd",
        "sqlglot",
    }
    assert "pipeline.files.reader" in loaded and heavy.isdisjoint(loaded)


def readers():
    """The /proc folders of this process's reading children."""
    listed = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    folders = [Path("/proc", pid) for pid in listed]
    return [folder for folder in folders if b"files.child" in (folder / "cmdline").read_bytes()]


@pytest.mark.skipif(
    not Path(f"/proc/self/task/{os.getpid()}/children").exists(), reason="needs Linux's /proc"
)
async def test_children_are_few_get_no_secrets_and_die_on_cancel(monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "bot-token")
    reader = FileReader(Settings())
    tasks = [asyncio.create_task(reader.read(Attachment("a.pdf", SLOW_PDF))) for _ in range(AT_ONCE + 2)]
    while len(readers()) < AT_ONCE:
        await asyncio.sleep(0.01)
    children = readers()
    assert len(children) == AT_ONCE
    assert all(b"bot-token" not in (child / "environ").read_bytes() for child in children)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert not any(child.exists() for child in children)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_cause_has_a_text_that_names_the_file(language):
    limits = dict.fromkeys(
        ("megabytes", "characters", "seconds", "megapixels", "pages", "minutes", "cells", "levels")
    )
    for each in Cause:
        assert "`a.pdf`" in say(language, f"files.{each}", name="a.pdf", **limits)
