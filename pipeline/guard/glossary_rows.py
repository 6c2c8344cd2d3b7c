"""A row of the glossary, and what can be wrong with one."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

from config.texts import Language, say
from pipeline.guard.disguises import Undisguised
from pipeline.guard.normalise import fold
from pipeline.text import HAN

TermKind = Literal["customer", "employee", "project", "allow"]
KINDS: tuple[TermKind, ...] = get_args(TermKind)
MAX_TERM_LENGTH = 200

_KIND_NAMES: dict[str, TermKind] = {
    "customer": "customer", "客户": "customer",
    "employee": "employee", "员工": "employee",
    "project": "project", "专案": "project", "项目": "project",
    "allow": "allow", "允许": "allow",
}  # fmt: skip
_ALIAS_SEPARATOR = re.compile(r"[|｜、，;；\r\n]")
"""Not the plain comma, which stands in names: "Norvane, Ltd"."""
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")
_LETTER = re.compile(r"[^\W_]")
_UNREADABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\ue864\ufffd]|\?.|[^\x00-\x7f]\?")
"""Excel writes a question mark for each character that the chosen encoding lacks."""
_ROWS_NAMED = 200


@dataclass(frozen=True)
class Problem:
    cause: str
    """A table in `config/locales/glossary.toml`."""
    values: Mapping[str, object] = field(default_factory=dict)
    sheet: str = ""
    row: int = 0
    """As a spreadsheet numbers it. 0 when the problem is no single row's."""


def describe(problems: Iterable[Problem], language: Language) -> list[str]:
    """A line for each cause in each sheet, with the rows that have it."""
    rows: dict[tuple[str, str], list[int]] = {}
    for problem in problems:
        cause = say(language, f"glossary.{problem.cause}", **problem.values)
        rows.setdefault((problem.sheet, cause), []).extend(filter(None, [problem.row]))
    lines = []
    for (sheet, line), numbers in rows.items():
        if numbers:
            listed = ", ".join(map(str, numbers[:_ROWS_NAMED]))
            listed += f" … (+{len(numbers) - _ROWS_NAMED:,})" if len(numbers) > _ROWS_NAMED else ""
            line = say(language, "glossary.rows" if numbers[1:] else "glossary.row", rows=listed, cause=line)
        lines.append(say(language, "glossary.sheet", sheet=sheet, cause=line) if sheet else line)
    return lines


class GlossaryError(Exception):
    """Quotes no term and no path, since it may be logged, or shown in a chat or a page."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = problems

    def __str__(self) -> str:
        return self.in_language("en")

    def in_language(self, language: Language) -> str:
        return "; ".join(describe(self.problems, language))

    def at(self, sheet: str, row: int) -> list[Problem]:
        return [replace(problem, sheet=sheet, row=row) for problem in self.problems]


def refusal(cause: str, **values: object) -> GlossaryError:
    return GlossaryError(Problem(cause, values))


class Row(NamedTuple):
    term: str
    kind: TermKind
    aliases: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return (self.term, *self.aliases)

    def cells(self) -> list[str]:
        return [self.term, self.kind, "|".join(self.aliases)]


def name_key(name: str) -> str:
    """The same for every case, width and script of a name."""
    return " ".join(fold(name).split())


def make_row(term: str, kind: str, aliases: str) -> Row:
    known_kind = _KIND_NAMES.get(kind) or _KIND_NAMES.get(fold(kind).strip())
    if not term.strip():
        raise refusal("empty_term")
    if known_kind is None:
        raise refusal("unknown_kind")
    others = filter(str.strip, _ALIAS_SEPARATOR.split(aliases))
    return Row(_checked(term), known_kind, tuple(map(_checked, others)) if aliases else ())


def has_letter(text: str) -> bool:
    return bool(_LETTER.search(text))


def _checked(name: str) -> str:
    name = " ".join(name.split())
    if len(name) > MAX_TERM_LENGTH:
        raise refusal("long_term", limit=MAX_TERM_LENGTH)
    if _is_garbled(name):
        raise refusal("garbled")
    if _ROUNDED_NUMBER.fullmatch(name):
        raise refusal("rounded")
    if not has_letter(name):
        raise refusal("no_letter")
    return name


def _is_garbled(name: str) -> bool:
    """Such a term would protect nothing, since nobody types it that way."""
    if _UNREADABLE.search(name):
        return True
    return not (name.isascii() or HAN.search(name)) and bool(HAN.search(Undisguised(name).text))
