"""The text of a web page as a browser shows it. Nothing that it links to is fetched."""

import re
from typing import Any

import lxml.html

from pipeline.files.cells import Cell, Sheet
from pipeline.files.markup import TICKED, UNTICKED, joined, link, styled, table_row, tidy_lines

_UNSEEN = {"script", "style", "template", "noscript", "rt", "rp", "xml"}
_BLOCK = re.compile(
    "p|div|h[1-6]|[uod]l|d[dt]|title|section|article|header|footer|nav|main|aside|blockquote|address|form"
    "|figure|figcaption|caption|details|summary|center|fieldset|hr|tr|td|th|table"
)
_SPACE = re.compile(r"[ \t\r\n]+")
_END_OF_PAGE = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_WIDEST_SPAN = 256


def parse_html(text: str) -> Any:
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    # The parser drops what follows the end of the page, where mail servers append text. A browser shows it.
    text = _END_OF_PAGE.sub("", text)
    return lxml.html.document_fromstring(b"<html>" + text.encode(errors="replace"), parser)


def html_lines(text: str) -> list[str]:
    return tidy_lines(_text(parse_html(text)))


def table_sheet(table: Any, name: str = "") -> Sheet:
    """Of a table that holds no other. Every place that a merged cell covers has an empty cell."""
    sheet, covered_until = Sheet(name), dict[int, int]()
    for number, row in enumerate(table.iter("tr")):
        cells: list[Cell] = []
        for cell in row.iter("td", "th"):
            while covered_until.get(len(cells), 0) > number:
                cells.append("")
            width, height = (_span(cell.get(side, "")) for side in ("colspan", "rowspan"))
            covered_until |= dict.fromkeys(range(len(cells), len(cells) + width), number + height)
            if height > 1:
                sheet.merged.append(((number, len(cells)), (number + height - 1, len(cells) + width - 1)))
            cells += [_inner(cell).strip(), *[""] * (width - 1)]
        sheet.rows.append(cells)
    return sheet


def _span(value: str) -> int:
    return min(max(int(value), 1), _WIDEST_SPAN) if value.isdecimal() else 1


def _inner(element: Any) -> str:
    pieces = [_SPACE.sub(" ", element.text or "")]
    for each in element:
        pieces += [_text(each), _SPACE.sub(" ", each.tail or "")]
    return joined(pieces)


def _text(element: Any) -> str:
    match tag := element.tag:
        case _ if not isinstance(tag, str) or tag in _UNSEEN:
            return ""
        case "br":
            return "\n"
        case "pre":
            return f"\n{element.text_content()}\n"
        case "input" if element.type in ("checkbox", "radio"):
            return TICKED if element.checked else UNTICKED
        case "input":
            return "" if element.type in ("hidden", "password") else f" {element.get('value', '')} "
        case "select":
            return "".join(
                map(_inner, element.xpath(".//option[@selected]") or element.xpath(".//option")[:1])
            )
        case "img":
            return f" {element.get('alt', '')} "
        # Mail is laid out in tables within tables. Only the innermost hold rows of data.
        case "table" if element.find(".//table") is None and element.find(".//td") is not None:
            rows = (table_row(map(str, row)) for row in table_sheet(element).rows)
            return "\n".join(["", *map(_inner, element.iterchildren("caption")), *rows, ""])
    return _around(element, _inner(element))


def _around(element: Any, inner: str) -> str:
    tag, style = element.tag, element.get("style", "").replace(" ", "").lower()
    if tag == "a":
        return link(inner, element.get("href", ""))
    if tag == "li":
        return f"\n- {inner.strip()}\n"
    if element.get("class") == "speaker-notes":
        return f"\n[Notes]\n{inner}\n"
    inner = styled(
        inner,
        raised=tag == "sup" or "vertical-align:super" in style,
        lowered=tag == "sub" or "vertical-align:sub" in style,
        struck=tag in ("s", "del", "strike") or "line-through" in style,
    )
    return f"\n{inner.strip(' ')}\n" if _BLOCK.fullmatch(tag) else inner
