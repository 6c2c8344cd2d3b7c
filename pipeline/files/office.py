"""Slides, and Word's old format. office-oxide turns them into HTML, which keeps 10⁶ apart from 106."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any, Literal

import office_oxide
from lxml import etree

from pipeline.files.equations import equation_text
from pipeline.files.html import html_lines
from pipeline.files.outcome import Cause, Unreadable

_BETWEEN_SLIDES = "<hr />"
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_EQUATION = "{http://schemas.microsoft.com/office/drawing/2010/main}m"


def office_lines(data: bytes, kind: Literal["doc", "ppt", "pptx"]) -> Iterator[str]:
    try:
        page = office_oxide.Document.from_bytes(_without_equations(data) if kind == "pptx" else data, kind)
    except office_oxide.OfficeOxideError as error:
        raise Unreadable(Cause.ENCRYPTED if "encrypt" in str(error).lower() else Cause.DAMAGED) from None
    if kind == "doc":
        yield from html_lines(page.to_html())
        return
    for number, slide in enumerate(page.to_html().split(_BETWEEN_SLIDES), 1):
        if lines := html_lines(slide):
            yield "\n".join([f"[Slide {number}]", *lines])


def _without_equations(data: bytes) -> bytes:
    """The same slides with each equation as text, since the library would read ½ as 12."""
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(output, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name.endswith(".xml") and b"oMath" in content:
                slide: Any = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
                for equation in list(slide.iter(_EQUATION)):
                    run = etree.Element(f"{_DRAWING}r")
                    etree.SubElement(run, f"{_DRAWING}t").text = "".join(map(equation_text, equation))
                    equation.getparent().replace(equation, run)
                content = etree.tostring(slide)
            target.writestr(name, content)
    return output.getvalue()
