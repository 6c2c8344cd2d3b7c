"""Each format, from a real file to what a model's server receives."""

import struct
from email.message import EmailMessage

import docx
import openpyxl
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from tests.files.samples import SAVED, compound_file, pdf, read_here, saved, with_member, word

REPORT = [
    "Acme Pumps",
    "宏達幫浦，请查收",
    "10⁶ with CO₂",
    "~~30~~45",
    "Term: 24 months",
    "https://example.com/guide",
]
TABLE = "Item | Q1 | Q2 | Q3\nValves | none |  | 1,250"
SLIDES = ["[Slide 1]\nPump review", "10⁶", "[Notes]\nThank Acme Pumps", "[Slide 2]", TABLE]
ORDERS = ["Acme Pumps | 2026-03-01 | 1234.5 | 12.5% | 00042", "Total |  | 1400"]
PAGE = """<!doctype html><meta charset=big5><style>p {color: red}</style><script>track()</script>
<p>Made for Acme&nbsp;Pumps. 敬致 宏達幫浦，&#35831;查收<p>10<sup>6</sup> with CO<sub>2</sub> at <s>30</s>45
<p>Term: 24
months, see <a href="https://example.com/guide">the guide</a><table><tr><th>Item<th>Q1<th>Q2<th>Q3
<tr><td rowspan=2>Valves<td colspan=2>none<td>1,250<tr><td>7</table>"""


def mail(body="Please see the file.", subject="Pumps", **attachments) -> EmailMessage:
    message = EmailMessage()
    message["From"], message["Subject"] = "Office", subject
    message.set_content(body, cte="base64")
    for name, data in attachments.items():
        if isinstance(data, EmailMessage):
            message.add_attachment(data)
        else:
            message.add_attachment(data, "application", "octet-stream", filename=name.replace("_", "."))
    return message


def outlook(subject, body, attachments=(), *, header=32):
    def item(start, texts, **rest):
        table = b"".join(struct.pack("<HHIQ", 0x1F, key, 6, len(text) * 2 + 2) for key, text in texts.items())
        streams = {f"__substg1.0_{key:04X}001F": text.encode("utf-16-le") for key, text in texts.items()}
        return {"__properties_version1.0": start + table, **streams, **rest}

    tree = item(bytes(header), {0x1A: "IPM.Note", 0x37: subject, 0x1000: body})
    for number, (name, content) in enumerate(attachments):
        is_mail = isinstance(content, dict)
        stream = {"__substg1.0_3701000D" if is_mail else "__substg1.0_37010102": content}
        entry = struct.pack("<8xHHIQ", 0x0D if is_mail else 0x102, 0x3701, 6, len(content))
        tree[f"__attach_version1.0_#{number:08X}"] = item(entry, {0x3707: name}, **stream)
    return tree


LETTER = ("a.docx", word("For Acme Pumps"))
FILES = {
    **{f"report.{suffix}": (None, [*REPORT, TABLE]) for suffix in ("docx", "doc", "odt", "rtf")},
    **{f"review.{suffix}": (None, SLIDES) for suffix in ("pptx", "odp")},
    **{f"orders.{suffix}": (None, ORDERS) for suffix in ("xls", "ods")},
    "page.html": (PAGE.encode("big5"), [*REPORT[1:], f"{TABLE}\n | 7"]),
    "a.eml": (
        mail(subject="報價單", a_docx=LETTER[1], b=mail("inner words"), c_bin=bytes(range(256))).as_bytes(),
        [
            "Subject: 報價單",
            "see the file",
            "[Attachment a.docx]\nFor Acme",
            "inner words",
            "c.bin was not read",
        ],
    ),
    "encoded whole.eml": (
        mail(a=mail("For Acme Pumps").as_bytes())
        .as_bytes()
        .replace(b"application/octet-stream", b"message/rfc822"),
        ["[Attached mail]", "For Acme Pumps"],
    ),
    "renamed.txt": (mail("For Acme Pumps").as_bytes(), ["For Acme Pumps"]),
    "a.msg": (
        compound_file(
            outlook(
                "報價單",
                "See the file",
                [LETTER, ("b", outlook("=?GBK?B?u9i4tA==?=", "inner words", header=24))],
            )
        ),
        ["Subject: 報價單", "See the file", "[Attachment a.docx]\nFor Acme Pumps", "回复\n\ninner words"],
    ),
}


@pytest.mark.parametrize("name", FILES)
async def test_a_private_file_reaches_the_local_model_whole_and_no_cloud(chat, local, cloud, name):
    data, expected = FILES[name]
    answer = await chat.send(files={name: data or (SAVED / name).read_bytes()})
    received = local.requests[-1]["messages"][-1]["content"]
    assert [each for each in expected if each not in received] == []
    assert (answer.trace.level, cloud.requests) == ("A", [])
    assert "track()" not in received and "color" not in received


async def test_a_mail_goes_to_the_cloud_decoded_and_masked(chat, cloud):
    await chat.send("summarise", {"a.eml": mail("Dana says to prime the pump").as_bytes()})
    assert "[PERSON_1] says to prime the pump" in cloud.seen
    assert "Dana" not in cloud.seen and "RGFuYS" not in cloud.seen


async def test_mail_nested_past_the_limit_is_refused(chat):
    message = mail("innermost")
    for _ in range(3):
        message = mail(a=message)
    assert "innermost" in read_here("a.eml", message.as_bytes())
    answer = await chat.send(files={"a.eml": mail(a=message).as_bytes()})
    assert answer.refusal == "files.too_deep" and "3 levels" in answer.text


@pytest.mark.parametrize(
    "damage",
    [(b"\n", b" \n"), (b"boundary=", b"lost="), (b"From:", b"Saved mail\n\nFrom:")],
    ids=["trailing spaces", "no boundary", "a line above"],
)
async def test_no_part_of_a_damaged_mail_leaves_encoded(chat, cloud, damage):
    data = mail("For Acme Pumps", a_txt=b"notes").as_bytes().replace(*damage)
    answer = await chat.send("summarise", {"a.eml": data})
    assert (answer.refusal == "files.damaged" or answer.trace.level == "A") and not cloud.requests


def test_a_mail_is_read_in_the_character_set_that_it_means():
    text = "Subject: =?gb2312?b?1uzpRrv5?=\nContent-Type: text/plain; charset=gb2312\n\n朱镕基"
    assert read_here("a.eml", text.encode("gbk")) == "Subject: 朱镕基\n\n朱镕基"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("equation.docx", "The share is (1/2)\nThe side is √(49)"),
        ("checkbox.docx", "encrypted: ☐ Yes ☒ No \nLogs are kept: ☒ Yes ☐ No \nModern box: ☒ Yes"),
        ("merged.docx", "Nuts | not sold |  | 70"),
        ("superscript.docx", "10⁶"),
        ("superscript.docx", "~~30~~45"),
    ],
)
def test_words_markup_keeps_its_meaning(name, expected):
    assert expected in read_here(name, (SAVED / name).read_bytes())


async def test_a_links_address_is_judged(chat, cloud):
    document = docx.Document()
    field = (
        """<w:fldSimple {} w:instr='HYPERLINK "https://example.com/acme-pumps"'><w:r><w:t>here</w:t></w:r>"""
    )
    document.add_paragraph("See ")._p.append(parse_xml(field.format(nsdecls("w")) + "</w:fldSimple>"))
    answer = await chat.send("summarise", {"a.docx": saved(document.save)})
    assert (answer.trace.level, cloud.requests) == ("A", [])


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<html><body><p>Hello</body></html><p>Terms apply", "Hello\nTerms apply"),
        ("<table><tbody><form><tr><td>a<td>b</tr></form><tr><font><td>c</td></font></table>", "a | b\nc"),
    ],
    ids=["after its end", "rows in a form"],
)
def test_a_page_keeps_all_that_a_browser_shows(page, text):
    assert read_here("a.html", page.encode()) == text


def test_a_mail_whose_rich_form_is_empty_keeps_its_plain_one():
    message = mail("the only words")
    message.add_alternative("<html><body></body></html>", "html")
    assert read_here("a.eml", message.as_bytes()).endswith("the only words")


def test_a_date_field_is_text_and_a_comments_date_is_not():
    added = (
        b"<text:p>Due <text:date>1 March</text:date><office:annotation><dc:creator>Ann</dc:creator>"
        b"<dc:date>2020</dc:date><text:p>firm</text:p></office:annotation></text:p></office:text>"
    )
    report = (SAVED / "report.odt").read_bytes()
    data = with_member(report, "content.xml", lambda xml: xml.replace(b"</office:text>", added))
    assert "Due 1 March [Note: firm]" in read_here("a.odt", data)


def test_a_diagrams_words_are_read():
    document = docx.Document()
    xml = f"<data {nsdecls('a')}><t><a:p><a:r><a:t>Head of sales</a:t></a:r></a:p></t></data>"
    part = Part(PackURI("/word/diagrams/data1.xml"), "application/xml", xml.encode())
    document.part.relate_to(part, RELATIONSHIP_TYPE.DIAGRAM_DATA)
    assert read_here("a.docx", saved(document.save)).strip() == "[Diagram]\nHead of sales"


@pytest.mark.parametrize(("number_format", "text"), [('0.0"%"', "12.5"), ("0\\%", "12.5"), ("0%", "1250%")])
def test_a_percent_sign_that_is_a_label_does_not_multiply(number_format, text):
    book = openpyxl.Workbook()
    book.active.cell(1, 1, 12.5).number_format = number_format
    assert read_here("a.xlsx", saved(book.save)).endswith(f"\n{text}")


def test_a_struck_name_stays_in_one_piece():
    document = docx.Document()
    paragraph = document.add_paragraph()
    for piece in ("Blue", "fin"):
        paragraph.add_run(piece).font.strike = True
    assert read_here("a.docx", saved(document.save)) == "~~Bluefin~~"


def test_an_equation_on_a_slide_keeps_its_fraction():
    half = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
    equation = (
        f'<m xmlns="http://schemas.microsoft.com/office/drawing/2010/main"><m:oMath {nsdecls("m")}>{half}'
    )
    slides = with_member(
        (SAVED / "review.pptx").read_bytes(),
        "ppt/slides/slide2.xml",
        lambda xml: xml.replace(
            b"Figures</a:t></a:r>", f"Share </a:t></a:r>{equation}</m:oMath></m>".encode()
        ),
    )
    assert "Share (1/2)" in read_here("a.pptx", slides)


def test_a_power_in_a_cell_stays_one():
    book = openpyxl.Workbook()
    book.active["A1"] = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    assert read_here("a.xlsx", saved(book.save)).endswith("\n10⁶")


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        (b"(0) Tj 10 0 Td (2,248) Tj 33.5 0 Td (1,135) Tj", "0 2,248 1,135"),
        (b"[(0) -250 (2,248) -250 (1,135)] TJ", "0 2,248 1,135"),
        (b"(10) Tj /F1 8 Tf 13.4 4.5 Td (6) Tj", "10⁶"),
        (b"1.5 Tc (1,135.50) Tj", "1,135.50"),
    ],
    ids=["cells", "kerned cells", "power", "letter-spaced"],
)
def test_a_pdf_neither_joins_nor_splits_numbers(drawn, expected):
    assert read_here("a.pdf", pdf(b"BT /F1 12 Tf 50 700 Td " + drawn + b" ET")) == f"[Page 1]\n{expected}"


async def test_a_name_is_found_in_a_pdf_that_lost_its_spaces(open_chat, cloud, tmp_path):
    (tmp_path / "customers.csv").write_text("term,kind\nQuillmere,customer\n")
    chat = await open_chat(glossary="customers.csv")
    answer = await chat.send("summarise", {"a.pdf": (SAVED / "tight.pdf").read_bytes()})
    assert (answer.trace.level, cloud.requests) == ("A", [])
