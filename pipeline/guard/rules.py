"""Rules, and their search through a text in linear time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import re2

from pipeline.guard.checks import Check
from pipeline.guard.columns import cells_under
from pipeline.guard.normalise import Folded, Span, fold
from pipeline.guard.samples import is_sample
from pipeline.guard.verdict import Finding, Kind, Level

_CONTEXT = 48
_LONGEST_OVERLAP = 64


def compile_pattern(pattern: str) -> Any:
    """For folded text, in UTF-8. Patterns may be written in any case, width or Chinese script."""
    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    folded = "".join(
        character if character.isascii() else re.escape(fold(character)) for character in pattern
    )
    return re2.compile(folded.encode(), options)


@dataclass(frozen=True)
class Rule:
    """docs/guard.md explains each field."""

    name: str
    kind: Kind
    level: Level
    pattern: Any
    column: Any = None
    check: Check | None = None
    cased_check: Check | None = None
    unless_after: Any = None
    unless_before: Any = None
    overlapping: bool = False
    capitalised: bool = False
    confidence: float = 1.0
    keeps_samples: bool = False
    finds: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()

    def search(self, folded: Folded) -> Iterator[Finding]:
        for span in self._cells(folded) if self.column else self._matches(folded):
            if not self._is_excused(folded.text, *span):
                start, end = folded.original_span(*span)
                value = folded.original[start:end]
                if not (self.capitalised and any(word[0].islower() for word in value.split())):
                    yield Finding(start, end, value, self.kind, self.level, self.name, self.confidence)

    def _matches(self, folded: Folded) -> Iterator[Span]:
        position = 0
        while position < len(folded.utf8) and (match := self.pattern.search(folded.utf8, position)):
            position = max(match.end(), match.start() + 1)
            start, end = map(folded.index_of_byte, max(map(match.span, self._value_groups)))
            if (
                start < end
                and self._passes_check(folded.text[start:end])
                and self._passes_cased(folded, match)
            ):
                yield start, end
            elif self.overlapping:
                position = max(match.start() + 1, match.end() - _LONGEST_OVERLAP)

    def _cells(self, folded: Folded) -> Iterator[Span]:
        if "\n" not in folded.text or not (title := self.column.search(folded.utf8)):
            return
        first_line = folded.text.rfind("\n", 0, folded.index_of_byte(title.start())) + 1
        for start, end in cells_under(
            folded.text, lambda cell: self.column.fullmatch(cell.encode()), first_line
        ):
            cell = folded.text[start:end]
            if self.pattern.fullmatch(cell.encode()) and self._passes_check(cell):
                yield start, end

    def _passes_check(self, value: str) -> bool:
        return self.check is None or self.check(value)

    def _passes_cased(self, folded: Folded, match: Any) -> bool:
        return self.cased_check is None or self.cased_check(
            folded.cased(*map(folded.index_of_byte, match.span()))
        )

    @cached_property
    def _value_groups(self) -> list[int]:
        groups = self.pattern.groupindex.items()
        return [number for name, number in groups if name.startswith(b"value")] or [0]

    def _is_excused(self, text: str, start: int, end: int) -> bool:
        before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
        return bool(
            (not self.keeps_samples and is_sample(self.kind, text[start:end]))
            or (self.unless_after and self.unless_after.search(before.encode()))
            or (self.unless_before and self.unless_before.match(after.encode()))
        )


class Shortlist:
    """Names in one call the rules whose pattern occurs in a text. Trying each costs five times as much.

    Not an `re2.Set`: on unseen text, its one huge automaton is slower than no shortlist at all.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._filter = re2.Filter()
        for rule in rules:
            pattern = rule.column or rule.pattern
            self._filter.Add(pattern.pattern, pattern.options)
        self._filter.Compile()

    def of(self, folded: Folded) -> list[Rule]:
        return [self._rules[index] for index in sorted(self._filter.Match(folded.utf8) or ())]
