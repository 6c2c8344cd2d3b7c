"""The vault of one request, built from the values in that request alone."""

import hmac
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Self

from pipeline.guard import placeholders
from pipeline.guard.placeholders import BLANK
from pipeline.guard.spans import apply_edits, merge
from pipeline.guard.term_index import Haystack, Hit, TermIndex
from pipeline.guard.vault import Vault, VaultEntry
from pipeline.guard.verdict import SEALED_KINDS, Finding, Kind, Level
from pipeline.policy.structured_text import Field, Layout

_NUMBERS = range(100_000, 1_000_000)
_VISIBLE_RUN = re.compile(rf"[^\s{BLANK}](?:[^{BLANK}]*[^\s{BLANK}])?")
_IDENTIFIER = re.compile(r"[\w.$#/-]+")


class CallerVault(Vault):
    """Each spelling has a placeholder of its own, since a file that is edited must get its own bytes back.

    With a `secret`, a value's number is a keyed hash of it. It is then the same in every request of that
    caller, wherever the value stands, and says nothing about another caller's. Without, numbers count from 1.
    """

    def __init__(self, secret: bytes | None = None) -> None:
        super().__init__()
        self._secret = secret
        self._indexes: tuple[tuple[int, TermIndex[str]], ...] = ()
        """Each with the number of entries that it and those before it cover."""

    def copy(self) -> Self:
        twin = super().copy()
        twin._secret, twin._indexes = self._secret, self._indexes
        return twin

    def search(self, haystack: Haystack) -> list[Hit[VaultEntry]]:
        hits = (hit for index in self._current_indexes() for hit in index.search(haystack))
        found = (Hit(start, end, self._entries[placeholder]) for start, end, placeholder in hits)
        # In an order of their own, since how the indexes are divided depends on when they were built.
        return sorted(found, key=lambda hit: (hit.start, hit.end, hit.item.placeholder))

    def unfinished_from(self, haystack: Haystack) -> int:
        starts = (index.unfinished_from(haystack) for index in self._current_indexes())
        return min(starts, default=len(haystack.original))

    def counts(self) -> dict[str, int]:
        return dict(Counter(entry.kind.value for entry in self._entries.values()))

    def entry(self, placeholder: re.Match[str]) -> VaultEntry | None:
        return self._entries.get(placeholders.canonical(placeholder))

    def credentials(self) -> list[str]:
        return [entry.value for entry in self._entries.values() if entry.kind is Kind.SECRET]

    def without_typed_placeholders(self, layout: Layout) -> Layout:
        """A caller's own `[HOST_1]` must not be taken for one of ours. No offset changes."""
        return replace(layout, text=placeholders.ANY_STYLE.sub(self._escape_typed_placeholder, layout.text))

    def note(self, readings: Iterable[tuple[Layout, Sequence[Finding], Sequence[Finding]]]) -> None:
        """Records the findings and amounts of many texts at once, so that each is known in all of them."""
        values: list[Finding] = []
        for layout, findings, amounts in readings:
            found = merge(layout.text, findings)
            values += [each for _, each in _in_fields(layout, found, amounts)]
        self._record(values, typed=True)

    def hide(
        self, layout: Layout, findings: Sequence[Finding], amounts: Sequence[Finding], *, sealed_only: bool
    ) -> list[str]:
        """The layout's fields, with placeholders for these values and for all that the vault knows."""
        found = merge(layout.text, [*findings, *self.find(layout.text)])
        if sealed_only:
            found = [each for each in found if each.kind in SEALED_KINDS]
        parts = list(_in_fields(layout, found, amounts))
        placeholder_at = {
            start: text for start, _, text in self._record((each for _, each in parts), typed=True)
        }
        edits: dict[int, list[tuple[int, int, str]]] = {}
        texts = layout.values
        for place, each in parts:
            if placeholder := placeholder_at.get(each.start):
                field = layout.fields[place]
                if field.is_name and _IDENTIFIER.fullmatch(texts[place]):
                    placeholder = placeholder[1:-1]  # Vendors take no bracket in a name.
                edits.setdefault(place, []).append(
                    (each.start - field.start, each.end - field.start, placeholder)
                )
        return [
            apply_edits(text, edits[place]) if place in edits else text for place, text in enumerate(texts)
        ]

    def _current_indexes(self) -> list[TermIndex[str]]:
        """New values get a small index of their own, so that one more name rebuilds no large one."""
        indexes, ends = list(self._indexes), [0, *(end for end, _ in self._indexes)]
        if (total := len(self._entries)) > ends[-1]:
            while indexes and ends[-1] - ends[-2] <= 2 * (total - ends[-1]):
                del indexes[-1], ends[-1]
            entries = list(islice(self._entries.values(), ends[-1], total))
            terms = [(term, entry.placeholder) for entry in entries for term in entry.search_terms()]
            sealed = {entry.placeholder for entry in entries if entry.kind in SEALED_KINDS}
            self._indexes = (*indexes, (total, TermIndex(terms, sealed.__contains__)))
        return [index for _, index in self._indexes]

    def _entry_for(self, value: str, finding: Finding) -> VaultEntry:
        kind = finding.kind
        identity = (kind in SEALED_KINDS, BLANK + value if kind is Kind.AMOUNT else value)
        if identity not in self._placeholder_of:
            self._placeholder_of[identity] = self._keyed(kind, value) or self._issue(kind)
            return VaultEntry(self._placeholder_of[identity], kind, finding.level, spellings=(), typed=False)
        return self._entries[self._placeholder_of[identity]]

    def _keyed(self, kind: Kind, value: str) -> str | None:
        if self._secret is None:
            return None
        digest = int.from_bytes(hmac.digest(self._secret, value.encode(errors="replace"), "sha256"))
        free = (placeholders.numbered(kind, _NUMBERS[number % len(_NUMBERS)]) for number in count(digest))
        return next(each for each in free if each not in self._entries)


def _in_fields(
    layout: Layout, findings: Sequence[Finding], amounts: Sequence[Finding]
) -> Iterator[tuple[int, Finding]]:
    """The parts of each finding that lie in a field and outside a placeholder, with that field's place."""
    if not findings and not amounts:
        return
    fields: list[tuple[Field, int]] = sorted((field, place) for place, field in enumerate(layout.fields))
    starts = [field.start for field, _ in fields]

    def parts(text: str, finding: Finding) -> Iterator[tuple[int, Finding]]:
        for at in range(max(bisect_right(starts, finding.start) - 1, 0), bisect_right(starts, finding.end)):
            field, place = fields[at]
            for run in _VISIBLE_RUN.finditer(
                text, max(finding.start, field.start), min(finding.end, field.end)
            ):
                yield place, replace(finding, start=run.start(), end=run.end(), value=run[0])

    text = placeholders.blank_out(layout.text)
    for finding in findings:
        yield from parts(text, finding)
    if amounts:
        text = apply_edits(
            text, [(each.start, each.end, BLANK * (each.end - each.start)) for each in findings]
        )
        for amount in merge(text, amounts):
            yield from parts(text, replace(amount, kind=Kind.AMOUNT, level=Level.C))
