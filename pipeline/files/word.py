"""A Word document's text, with tracked changes accepted.

It walks the XML, since the libraries leave out insertions and text boxes, or read ½ as 12.
"""

import io
import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.package import Package

from pipeline.files.equations import attribute, child, equation_text, local_name
from pipeline.files.markup import TICKED, UNTICKED, joined, link, styled, table_row

_SIDE_PARTS = {
    RELATIONSHIP_TYPE.HEADER: "Header",
    RELATIONSHIP_TYPE.FOOTER: "Footer",
    RELATIONSHIP_TYPE.FOOTNOTES: "Footnotes",
    RELATIONSHIP_TYPE.ENDNOTES: "Endnotes",
    RELATIONSHIP_TYPE.COMMENTS: "Comments",
    RELATIONSHIP_TYPE.DIAGRAM_DATA: "Diagram",
}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "numPr": "- "}
# Deleted text, a text box's second copy for old readers, tab stops, and the phonetic guide over a word.
_UNSEEN = {"del", "moveFrom", "pPrChange", "Fallback", "tabs", "rt"}
_SYMBOLS = {
    "Wingdings": dict(zip(b"\xfe\xfd\x78\xa8\x6f\x70\x71\x72\xfc\xfb", "☒☒☒☐☐☐☐☐✓✗", strict=True)),
    "Wingdings 2": dict(zip(b"\x52\x53\x54\x51\xa3\x2a\x50\x4f", "☒☒☒☒☐☐✓✗", strict=True)),
    "Symbol": dict(
        zip(b"\x2d\xb1\xb4\xb8\xa3\xb3\xb9\xbb\xb0\x6d\x57\x44\x70", "−±×÷≤≥≠≈°μΩΔπ", strict=True)
    ),
}
_SYMBOL_AREA = 0xF000
_LINK_FIELD = re.compile(r'HYPERLINK\s+"([^"]+)"')
_OFF = ("0", "false", "off")
_WIDEST_TABLE = 64


def word_lines(data: bytes) -> Iterator[str]:
    document = Package.open(io.BytesIO(data)).main_document_part
    styles = [
        style
        for part in _linked(document, RELATIONSHIP_TYPE.STYLES)
        for style in parse_xml(part.blob)
        if local_name(style) == "style"
    ]
    yield _PartReader(document, styles).read()
    for kind, title in _SIDE_PARTS.items():
        texts = (_PartReader(part, styles).read() for part in _linked(document, kind))
        yield from (f"[{title}]\n{text}" for text in dict.fromkeys(texts) if text)


def _linked(part: Any, kind: str) -> list[Any]:
    return [each.target_part for each in part.rels.values() if each.reltype == kind]


class _PartReader:
    def __init__(self, part: Any, styles: list[Element]) -> None:
        self._part = part
        self._styles = {attribute(style, "styleId"): child(style, "rPr") for style in styles}
        self._field_codes: list[str] = []
        """Of the fields that are open. A field runs over several runs."""

    def read(self) -> str:
        return self._text(parse_xml(self._part.blob)).strip()

    def _text(self, element: Element) -> str:
        match name := local_name(element):
            case _ if name in _UNSEEN:
                return ""
            case _ if name in _CHARACTERS:
                return _CHARACTERS[name]
            case "t" if not len(element):  # In a diagram, an element of this name holds paragraphs.
                return element.text or ""
            case "oMath":
                return equation_text(element)
            case "sym":
                code = int(attribute(element, "char") or "0", 16)
                return _SYMBOLS.get(attribute(element, "font"), {}).get(code & 0xFF, "\ufffd")
            case "instrText" if self._field_codes:
                self._field_codes[-1] += element.text or ""
                return ""
            case "fldChar":
                return self._field(element)
            case "footnoteReference" | "endnoteReference":
                return f"[^{attribute(element, 'id')}]"
            case "tr":
                return self._row(element)
        return self._around(element, joined(map(self._text, element)))

    def _around(self, element: Element, inner: str) -> str:
        match local_name(element):
            case "r":
                return self._formatted(inner, child(element, "rPr"))
            case "p":
                return inner + "\n"
            case "txbxContent":
                return "\n" + inner
            case "tc":
                span = attribute(child(child(element, "tcPr"), "gridSpan"), "val")
                return " ".join(inner.split()) + "\t" * min(int(span or 1), _WIDEST_TABLE)
            case "hyperlink" if target := self._part.rels.get(attribute(element, "id")):
                return link(inner, target.target_ref)
            case "fldSimple" if address := _LINK_FIELD.search(attribute(element, "instr")):
                return link(inner, address[1])
            case "footnote" | "endnote" if inner.strip():
                return f"[^{attribute(element, 'id')}] {inner.lstrip()}"
        return inner

    def _row(self, row: Element) -> str:
        properties = child(row, "trPr")
        if child(properties, "del") is not None:
            return ""
        skipped = min(int(attribute(child(properties, "gridBefore"), "val") or 0), _WIDEST_TABLE)
        return table_row([""] * skipped + "".join(map(self._text, row)).split("\t")) + "\n"

    def _formatted(self, text: str, properties: Element | None) -> str:
        if properties is None or text.startswith("[^"):
            return text
        inherited = self._styles.get(attribute(child(properties, "rStyle"), "val"))
        sources = [properties] if inherited is None else [inherited, properties]
        values = {local_name(each): attribute(each, "val") for source in sources for each in source}
        if symbols := _SYMBOLS.get(attribute(child(properties, "rFonts"), "ascii")):
            text = text.translate(symbols | {_SYMBOL_AREA + code: sign for code, sign in symbols.items()})
        return styled(
            text,
            raised=values.get("vertAlign") == "superscript",
            lowered=values.get("vertAlign") == "subscript",
            struck=any(values.get(each, "off") not in _OFF for each in ("strike", "dstrike")),
        )

    def _field(self, mark: Element) -> str:
        kind = attribute(mark, "fldCharType")
        if kind == "end" and self._field_codes:
            address = _LINK_FIELD.search(self._field_codes.pop())
            return link("", address[1]) if address else ""
        if kind != "begin":
            return ""
        self._field_codes.append("")
        form = child(mark, "ffData")
        if (box := child(form, "checkBox")) is not None:
            states = [each for name in ("checked", "default") if (each := child(box, name)) is not None]
            return TICKED if states and attribute(states[0], "val") not in _OFF else UNTICKED
        if (choice := child(form, "ddList")) is not None:
            entries = [attribute(each, "val") for each in choice if local_name(each) == "listEntry"]
            return "".join(entries[int(attribute(child(choice, "result"), "val") or 0) :][:1])
        return ""
