"""What the cells of a glossary mean."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pipeline.guard.disguises import Undisguised
from pipeline.guard.normalise import fold
from pipeline.text import HAN

TermKind = Literal["customer", "employee", "project", "allow"]

MAX_TERM_LENGTH = 200

COLUMNS = ("term", "kind", "aliases")
_COLUMN_NAMES = {
    **dict.fromkeys(("term", "terms", "名称", "词汇"), "term"),
    **dict.fromkeys(("kind", "类别", "类型"), "kind"),
    **dict.fromkeys(("aliases", "alias", "别名"), "aliases"),
}
_KIND_NAMES: dict[str, TermKind] = {
    "customer": "customer", "客户": "customer",
    "employee": "employee", "员工": "employee",
    "project": "project", "专案": "project", "项目": "project",
    "allow": "allow", "允许": "allow",
}  # fmt: skip
ROWS_ABOVE_HEADER = 20
_ALIAS_SEPARATOR = re.compile(r"[|｜、，;；\r\n]")
"""Not the plain comma, which stands in names: "Norvane, Ltd"."""
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")
_UNREADABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\ue864\ufffd]|\?.|[^\x00-\x7f]\?")
"""Excel writes a question mark for each character that the chosen encoding lacks."""


class GlossaryError(Exception):
    """The message says what is wrong and where. It quotes no term, since it may be logged."""


class Row(NamedTuple):
    term: str
    kind: TermKind
    aliases: tuple[str, ...]

    def cells(self) -> list[str]:
        return [self.term, self.kind, "|".join(self.aliases)]


def make_row(term: str, kind: str, aliases: str) -> Row:
    known_kind = _KIND_NAMES.get(kind) or _KIND_NAMES.get(fold(kind).strip())
    names = [term.strip(), *filter(None, map(str.strip, _ALIAS_SEPARATOR.split(aliases)))]
    if not names[0]:
        raise GlossaryError("the term is empty")
    if known_kind is None:
        raise GlossaryError("the kind must be customer, employee, project or allow")
    for name in names:
        if len(name) > MAX_TERM_LENGTH:
            raise GlossaryError(f"a term or alias is longer than {MAX_TERM_LENGTH} characters")
        if _is_garbled(name):
            raise GlossaryError("characters are garbled or lost; check them, and save as CSV UTF-8 or xlsx")
        if _ROUNDED_NUMBER.fullmatch(name):
            raise GlossaryError(
                "the spreadsheet has rounded a long number; format the cell as text and retype it"
            )
        if not any(map(str.isalnum, name)):
            raise GlossaryError("a term or alias has no letter or digit")
    return Row(names[0], known_kind, tuple(names[1:]))


def _is_garbled(name: str) -> bool:
    """Such a term would protect nothing, since nobody types it that way."""
    if _UNREADABLE.search(name):
        return True
    return not (name.isascii() or HAN.search(name)) and bool(HAN.search(Undisguised(name).text))


@dataclass
class Sheet:
    name: str
    cells: list[list[str]]
    header: int
    columns: dict[str, int]

    @classmethod
    def with_header(cls, name: str, cells: list[list[str]]) -> "Sheet | None":
        for number, line in enumerate(cells[:ROWS_ABOVE_HEADER]):
            titles = [_COLUMN_NAMES.get(fold(cell).strip()) for cell in line]
            if "term" in titles and "kind" in titles:
                return cls(name, cells, number, {title: titles.index(title) for title in titles if title})
        return None

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each term, with the index of its line."""
        titles = self.cells[self.header]
        places = [self.columns.get(column, sys.maxsize) for column in COLUMNS]
        for number, line in enumerate(self.cells[self.header + 1 :], self.header + 1):
            term, kind, aliases = (line[place] if place < len(line) else "" for place in places)
            if not (term + kind + aliases).strip() or line == titles:
                continue
            try:
                if len(line) > len(titles) and "".join(line[len(titles) :]).strip():
                    raise GlossaryError("there are more cells than column titles; separate aliases with |")
                yield number, make_row(term, kind, aliases)
            except GlossaryError as error:
                sheet = f"sheet {self.name}, " if self.name else ""
                raise GlossaryError(f"{sheet}row {number + 1}: {error}") from None

    def line_for(self, row: Row) -> list[str]:
        if row.aliases and "aliases" not in self.columns:
            raise GlossaryError("the file has no aliases column; add one first")
        line = [""] * len(self.cells[self.header])
        for column, cell in zip(COLUMNS, row.cells(), strict=True):
            if column in self.columns:
                line[self.columns[column]] = cell
        return line
