"""Rich Text. striprtf reads the words. What it would lose, such as 10⁶ or a deletion, is marked first."""

import re
from collections.abc import Iterator
from enum import IntFlag, auto

from striprtf.striprtf import rtf_to_text

from pipeline.files.markup import joined, link, styled, table_row, tidy_lines


class _Style(IntFlag):
    RAISED = auto()
    LOWERED = auto()
    STRUCK = auto()
    DELETED = auto()


_STYLE_WORDS = {
    "super": _Style.RAISED,
    "up": _Style.RAISED,
    "sub": _Style.LOWERED,
    "dn": _Style.LOWERED,
    "strike": _Style.STRUCK,
    "striked": _Style.STRUCK,
    "deleted": _Style.DELETED,
}
_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d+)? ?|\\.|[{}]", re.DOTALL)
_LINK = re.compile(r'HYPERLINK\s+"([^"]+)"')
# Unicode keeps these code points for a program's own use, so no document holds them.
_FIRST_STYLE_MARK, _CELL_END = 0xFDD0, "\ufde0"
_STYLE_MARK = re.compile("([\ufdd0-\ufddf])")
_SAME_EDGE_TWIPS = 30


def rtf_lines(data: bytes) -> list[str]:
    source = data.decode("latin-1")
    addresses = _LINK.findall(source)
    # Left in, the library rewrites links by a pattern that can swallow the text around them.
    text = rtf_to_text("".join(_marked(source.replace("HYPERLINK", "LINK"))), errors="replace")  # type: ignore[no-untyped-call]
    # A rare character comes as the two halves of a surrogate pair.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    first, *rest = _STYLE_MARK.split(text)
    text = joined([first, *map(_run, rest[::2], rest[1::2])])
    lines = [table_row(line.split(_CELL_END)) if _CELL_END in line else line for line in tidy_lines(text)]
    return [*lines, *dict.fromkeys(link("[Link]", each) for each in addresses if each not in text)]


def _run(mark: str, text: str) -> str:
    style = _Style(ord(mark) - _FIRST_STYLE_MARK)
    if _Style.DELETED in style:
        return _CELL_END * text.count(_CELL_END)
    raised, lowered = _Style.RAISED in style, _Style.LOWERED in style
    return styled(text, raised=raised, lowered=lowered, struck=_Style.STRUCK in style)


def _marked(source: str) -> Iterator[str]:
    """The source, with a mark wherever the style changes and for each column that a cell covers."""
    styles, spans, done = [_Style(0)], iter(_cell_spans(source)), 0
    in_table = False
    for token in _TOKEN.finditer(source):
        word, before = token[1], styles[-1]
        yield source[done : token.start()]
        done = token.end()
        if token[0] == "{":
            styles.append(before)
        elif token[0] == "}" and len(styles) > 1:
            styles.pop()
        elif flag := _STYLE_WORDS.get(word):
            styles[-1] = before & ~flag if token[2] == "0" else before | flag
        elif word == "nosupersub":
            styles[-1] &= ~(_Style.RAISED | _Style.LOWERED)
        elif word == "plain":
            styles[-1] = _Style(0)
        elif word in ("intbl", "pard"):
            in_table = word == "intbl"
        if word == "cell":
            yield _CELL_END * next(spans, 1)
        elif word == "nestcell" or (in_table and word in ("par", "line")):
            yield r"\tab "
        else:
            yield token[0]
        if styles[-1] != before:
            yield chr(_FIRST_STYLE_MARK + styles[-1])
    yield source[done:]


def _cell_spans(source: str) -> Iterator[int]:
    """A merged cell is only a wide one: it covers the columns whose edges other rows of its table have."""
    tables: list[list[tuple[list[int], int]]] = [[]]
    edges, cells, in_table = list[int](), 0, False
    for word, number in _TOKEN.findall(source):
        if word == "trowd":
            edges = []
        elif word == "cellx":
            edges.append(int(number or 0))
        elif word == "cell":
            cells += 1
        elif word == "row":
            tables[-1].append((edges, cells))
            cells = 0
        elif word in ("intbl", "pard"):
            in_table = word == "intbl"
        elif word == "par" and not in_table and tables[-1]:
            tables.append([])
    for rows in tables:
        column_of, column, last = {}, 0, None
        for edge in sorted({edge for edges, _ in rows for edge in edges}):
            column += last is None or edge - last > _SAME_EDGE_TWIPS
            column_of[edge], last = column, edge
        for edges, cells in rows:
            ends = [0, *(column_of[edge] for edge in edges)]
            yield from (max(ends[at + 1] - ends[at], 1) if at < len(edges) else 1 for at in range(cells))
