"""Reads names from chosen columns of any table, such as a CRM's export."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median_low

from pipeline.guard.glossary_rows import (
    GlossaryError,
    Problem,
    Row,
    TermKind,
    has_letter,
    make_row,
    name_key,
    refusal,
)
from pipeline.guard.ordinary_words import chinese_words, is_ordinary
from pipeline.guard.tables import Table

_BETWEEN_NAMES = re.compile("[|｜、;；]")
_WORD = re.compile(r"[^\W_]+")
_ENTITY = re.compile(r"&#?\w+;|&nbsp")
_TAG = re.compile(r"</?[a-z]+(?: [^<>]*)?/?>", re.IGNORECASE)
_NO_VALUE = frozenset({"n/a", "#n/a", "na", "nan", "null", "none", "(none)", "(blank)", "(no value)", "无"})
"""What exports and spreadsheets write in a cell that has no value."""


@dataclass(frozen=True, repr=False)
class Selection:
    table: Table
    header: int | None
    """The index of the line of titles. None if the names begin in the first line."""
    columns: Sequence[int] = ()

    @property
    def titles(self) -> list[str]:
        """One for each column, and empty where it has none."""
        titles = [] if self.header is None else [title.strip() for title in self.table.line(self.header)]
        return titles + [""] * (max(map(len, self.table.top()), default=0) - len(titles))

    @property
    def first_line(self) -> int:
        return 0 if self.header is None else self.header + 1


@dataclass(repr=False)
class Names:
    rows: list[Row] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """The cells that were left out, and why."""
    unread_titles: list[str] = field(default_factory=list)


def likely_header(table: Table) -> int | None:
    """The first line that is nearly as full as any. A title or a date above the table has fewer cells."""
    filled = [sum(bool(cell.strip()) for cell in line) for line in table.top()]
    most = max(filled, default=0)
    if (header := next((at for at, count in enumerate(filled) if count > most * 0.7), None)) is None:
        return None
    # A remark beside one row makes it the fullest, though the rows above it are as full as usual.
    usual = median_low([count for count in filled[header + 1 :] if count] or [most - 1 or 1])
    while header and filled[header - 1] >= usual:
        header -= 1
    return header


def has_a_word_for_a_title(line: list[str]) -> bool:
    """If not, the line is more likely the first of a bare list of names."""
    cells = (_WORD.findall(name_key(cell)) for cell in line)
    return any(
        words and all(is_ordinary(part) for word in words for part in chinese_words(word)) for words in cells
    )


def has_a_title(line: list[str], titles: Iterable[str]) -> bool:
    return not set(map(name_key, line)).isdisjoint(map(name_key, titles))


def select_by_titles(tables: Iterable[Table], titles: Sequence[str]) -> list[Selection]:
    """Every sheet with any of these columns. Raises GlossaryError for a title that no sheet has."""
    wanted, seen, selections = set(map(name_key, titles)), list[str](), []
    for table in tables:
        top = [list(map(name_key, line)) for line in table.top()]
        # A report's title may be a column's too, so the fullest of the best lines is taken.
        ranks = [(len(wanted.intersection(line)), sum(map(bool, line)), -at) for at, line in enumerate(top)]
        matches, _, place = max(ranks, default=(0, 0, 0))
        header = -place if matches else likely_header(table)
        if header is not None:
            seen += filter(None, Selection(table, header).titles)
            if columns := [at for at, title in enumerate(top[header]) if title in wanted]:
                selections.append(Selection(table, header, columns))
    if missing := [title for title in titles if not has_a_title(seen, [title])]:
        raise refusal("no_such_column", missing=", ".join(missing), titles=", ".join(dict.fromkeys(seen)))
    return selections


def read_names(selections: Iterable[Selection], kind: TermKind) -> Names:
    names, seen = Names(), set[str]()
    for selection in selections:
        table, header, first = selection.table, selection.header, selection.first_line
        # Cells have slipped sideways in these lines, so any column may hold another's value.
        overflowing = set() if header is None else {at for at in table.overflowing(header) if at > header}
        names.problems += [Problem("unquoted_cell", {}, table.name, at + 1) for at in sorted(overflowing)]
        for column in selection.columns:
            cells = table.column(column)
            title = None if header is None else cells[header]
            for at, cell in enumerate(cells[first:], first):
                if cell in seen or cell == title or at in overflowing:
                    continue
                try:
                    names.rows += _rows_in(cell, kind)
                    seen.add(cell)
                except GlossaryError as error:
                    names.problems += error.at(table.name, at + 1)
    return names


def everyday_words(rows: Iterable[Row]) -> list[str]:
    """Terms that would make every message with that word private."""
    single = (row.term for row in rows if len(row.term) <= (12 if row.term.isascii() else 2))
    return [term for term in single if " " not in term and is_ordinary(name_key(term))]


def _rows_in(cell: str, kind: TermKind) -> Iterator[Row]:
    # A web CRM may export a name as its page holds it: Fenwright &amp; Sons.
    plain = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub(" ", cell))
    for name in _BETWEEN_NAMES.split(plain):
        if name.strip().lower().replace("無", "无") in _NO_VALUE or not (has_letter(name) or "??" in name):
            continue
        # A line break may wrap one name or part two, so both readings are protected.
        lines = [line for line in name.splitlines() if has_letter(line)] if not name.isprintable() else []
        aliases = [line for line in lines if lines[1:] and not all(map(is_ordinary, name_key(line).split()))]
        yield make_row(name, kind, "|".join(aliases))
