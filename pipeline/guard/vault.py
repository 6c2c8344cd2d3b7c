"""One conversation's private values, and the placeholders that stand for them."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, field, replace
from functools import cache
from typing import Self

from pipeline.guard import placeholders
from pipeline.guard.disguises import Undisguised
from pipeline.guard.normalise import Edit, fold
from pipeline.guard.placeholders import BLANK
from pipeline.guard.samples import is_textbook
from pipeline.guard.spans import SpanSet, apply_edits, merge, widen_to_words
from pipeline.guard.term_index import Haystack, Hit, TermIndex, skeleton
from pipeline.guard.verdict import SEALED_KINDS, Finding, Kind, Level

Identity = tuple[bool, str]

_SUBSCRIBER_DIGITS = 9
"""The end of a phone number, which is the same after a country code or a trunk prefix."""
_EXTENSION = re.compile(r"(?<=\d) ?,? ?(?:[a-z#]|转|分机).*")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)\W+(?=\d)")
_BETWEEN_BLANKS = re.compile(rf"[^\s{BLANK}](?:[^{BLANK}]*[^\s{BLANK}])?")


@dataclass(frozen=True, slots=True)
class VaultEntry:
    placeholder: str
    kind: Kind
    level: Level
    spellings: tuple[str, ...] = field(repr=False)
    """The first is the one that is restored."""
    typed: bool
    """Whether a user wrote it, not only a model or a tool."""

    @property
    def value(self) -> str:
        return self.spellings[0]

    @property
    def sealed(self) -> bool:
        return self.kind in SEALED_KINDS and not self.public

    @property
    def public(self) -> bool:
        """A phone number that only a cloud wrote. Once a user types it, it is level A, and sealed."""
        return self.kind is Kind.PHONE and self.level < Level.A

    def search_terms(self) -> set[str]:
        """A phone number is also sought without its extension and its prefixes.

        An amount is never sought: the same figure in another sentence is another fact.
        """
        if self.kind is Kind.AMOUNT:
            return set()
        terms = {*self.spellings, *(Undisguised(spelling).text for spelling in self.spellings)}
        if self.kind is Kind.PHONE:
            for spelling in self.spellings:
                number = skeleton(_EXTENSION.sub("", fold(spelling)))
                terms |= {number[-digits:] for digits in range(_SUBSCRIBER_DIGITS, _SUBSCRIBER_DIGITS + 3)}
                terms |= {number, "0" + number[-_SUBSCRIBER_DIGITS:]}
        return terms


def _folded(value: str) -> str:
    return fold(value).strip() or fold(Undisguised(value).text).strip()


def identity_of(value: str, kind: Kind) -> Identity:
    """Equal for two spellings of one value. A sealed value never shares a placeholder with an open one."""
    if kind is Kind.AMOUNT:
        return False, BLANK + value
    folded, sealed = _folded(value), kind in SEALED_KINDS
    if kind in (Kind.SECRET, Kind.EMAIL):
        return sealed, folded
    letters = skeleton(folded if sealed else _BETWEEN_DIGITS.sub(BLANK, folded))
    if kind is Kind.PHONE and letters.isdigit():
        return sealed, letters[-_SUBSCRIBER_DIGITS:]
    # C++ and C# differ by their symbols alone.
    return sealed, folded if len(letters) <= 3 and letters.isascii() else letters


class Vault:
    def __init__(self) -> None:
        self._entries: dict[str, VaultEntry] = {}
        self._placeholder_of: dict[Identity, str] = {}
        self._last_number: defaultdict[Kind, int] = defaultdict(int)
        self._typed_placeholders: set[str] = set()
        """Never issued, so that code such as `a[ID_1]` can stay as it is."""
        self._index = _EMPTY_INDEX

    def dumps(self) -> str:
        entries = [astuple(entry) for entry in self._entries.values()]
        return json.dumps({"entries": entries, "typed_placeholders": sorted(self._typed_placeholders)})

    @classmethod
    def loads(cls, dumped: str) -> Self:
        vault, saved = cls(), json.loads(dumped)
        vault._typed_placeholders = set(saved["typed_placeholders"])
        for placeholder, kind, level, spellings, typed in saved["entries"]:
            entry = VaultEntry(placeholder, Kind(kind), Level(level), tuple(spellings), typed)
            vault._entries[placeholder] = entry
            vault._placeholder_of[identity_of(entry.value, entry.kind)] = placeholder
        vault._index = _lazy_index(list(vault._entries.values()))
        return vault

    def copy(self) -> Self:
        twin = type(self)()
        twin._entries = self._entries.copy()
        twin._placeholder_of = self._placeholder_of.copy()
        twin._last_number = self._last_number.copy()
        twin._typed_placeholders = self._typed_placeholders.copy()
        twin._index = self._index
        return twin

    @property
    def level(self) -> Level:
        """The level of the most private value held. Amounts do not count."""
        levels = (entry.level for entry in self._entries.values() if entry.kind is not Kind.AMOUNT)
        return max(levels, default=Level.C)

    def amounts(self) -> dict[str, str]:
        """Each amount that was ever hidden, by its placeholder."""
        return {key: entry.value for key, entry in self._entries.items() if entry.kind is Kind.AMOUNT}

    def admit(self, text: str, findings: Iterable[Finding], amounts: Iterable[Finding] = ()) -> str:
        """Records a user's findings. Returns the text with placeholders for sealed values and `amounts`."""
        text = placeholders.ANY_STYLE.sub(self._escape_typed_placeholder, text)
        findings = merge(text, findings)
        self._record([finding for finding in findings if finding.kind in SEALED_KINDS], typed=True)
        repeats = [_finding(text, hit) for hit in self._occurrences(text) if hit.item.sealed]
        findings = merge(text, [*findings, *repeats])
        sealed = [finding for finding in findings if finding.kind in SEALED_KINDS]
        names = [finding for finding in findings if finding.kind not in SEALED_KINDS]
        self._record_names(_blanked(text, sealed), names)
        return apply_edits(text, [*self._record(sealed, typed=True), *self._record_amounts(text, amounts)])

    def learn(self, findings: Iterable[Finding]) -> None:
        """Records values that no user typed. A textbook's password is not sealed, so that it comes back."""
        self._record((replace(f, kind=Kind.TERM) if is_textbook(f) else f for f in findings), typed=False)

    def mask(self, text: str, up_to: Level = Level.B) -> str:
        """Replaces every value of that level or below. The others are left for the egress gate to refuse."""
        # A new placeholder gives its neighbour a word edge, which may uncover another value.
        while edits := [
            (start, end, entry.placeholder)
            for start, end, entry in self._occurrences(text)
            if entry.level <= up_to
        ]:
            text = apply_edits(text, edits)
        return text

    def find(self, text: str) -> list[Finding]:
        return merge(text, (_finding(text, hit) for hit in self._occurrences(text)))

    def restore(self, text: str, *, sealed: bool = True, names: bool = True) -> str:
        """Puts values back, however their placeholders were restyled. Amounts always come back."""

        def value(match: re.Match[str]) -> str:
            entry = self._entries.get(placeholders.canonical(match))
            if entry is None:
                return match[0]
            wanted = sealed if entry.sealed else names or entry.public or entry.kind is Kind.AMOUNT
            return entry.value if wanted else entry.placeholder

        return placeholders.ANY_STYLE.sub(value, text)

    def typed_values(self) -> list[str]:
        return [
            entry.value for entry in self._entries.values() if entry.typed and entry.kind is not Kind.AMOUNT
        ]

    def typed_identifiers(self) -> dict[str, str]:
        """The phones and the ID and account numbers that a user typed, by their placeholders."""
        secrets = [skeleton(fold(each.value)) for each in self._entries.values() if each.kind is Kind.SECRET]
        return {
            placeholder: entry.value
            for placeholder, entry in self._entries.items()
            if entry.typed and entry.kind in (Kind.PHONE, Kind.ID, Kind.ACCOUNT)
            # The same digits may have been given as a password too.
            if skeleton(fold(entry.value)) not in secrets
        }

    def search(self, haystack: Haystack) -> list[Hit[VaultEntry]]:
        """Every occurrence of every value, overlapping ones too."""
        hits = self._index().search(haystack)
        return [Hit(start, end, self._entries[placeholder]) for start, end, placeholder in hits]

    def unfinished_from(self, haystack: Haystack) -> int:
        return self._index().unfinished_from(haystack)

    def _occurrences(self, text: str) -> list[Hit[VaultEntry]]:
        return self.search(Haystack(text)) if self._entries else []

    def _escape_typed_placeholder(self, match: re.Match[str]) -> str:
        placeholder = placeholders.canonical(match)
        if placeholder in self._entries:
            return match[0].lower()  # As long as before and still an identifier, but no placeholder.
        self._typed_placeholders.add(placeholder)
        return match[0]

    def _record_names(self, blanked: str, findings: list[Finding]) -> None:
        """A finding that cuts through a word would not be found again, so its whole word is recorded too."""
        parts = [part for finding in findings for part in _without_blanks(blanked, finding)]
        if not self._record(parts, typed=True):
            return
        found = SpanSet((start, end) for start, end, _ in self.search(Haystack(blanked)))
        cut = [part for part in parts if not found.contains(part.start, part.end)]
        self._record(widen_to_words(blanked, cut), typed=True)

    def _record_amounts(self, text: str, amounts: Iterable[Finding]) -> list[Edit]:
        """Where an amount overlaps a known value, that part is left whole for `mask` to find."""
        if not (amounts := merge(text, amounts)):
            return []
        blanked = _blanked(text, self.find(text))
        parts = (part for amount in amounts for part in _without_blanks(blanked, amount))
        return self._record((replace(part, kind=Kind.AMOUNT, level=Level.C) for part in parts), typed=True)

    def _record(self, findings: Iterable[Finding], *, typed: bool) -> list[Edit]:
        """Returns each finding's span with its placeholder."""
        edits: list[Edit] = []
        seen: set[str] = set()
        grown = False
        for finding in findings:
            if not _folded(finding.value):
                continue
            value = finding.value.strip()
            entry = self._entry_for(value, finding)
            if value not in entry.spellings:
                entry, grown = replace(entry, spellings=(*entry.spellings, value)), True
            if typed and not entry.sealed and entry.placeholder not in seen:
                # A reply is spelled as its question was: "maple" syrup, though Maple is a project.
                entry = replace(entry, spellings=tuple(dict.fromkeys((value, *entry.spellings))))
            level = max(entry.level, finding.level)
            self._entries[entry.placeholder] = replace(entry, level=level, typed=entry.typed or typed)
            seen.add(entry.placeholder)
            edits.append((finding.start, finding.end, entry.placeholder))
        if grown:
            self._index = _lazy_index(list(self._entries.values()))
        return edits

    def _entry_for(self, value: str, finding: Finding) -> VaultEntry:
        identity = identity_of(value, finding.kind)
        if identity in self._placeholder_of:
            return self._entries[self._placeholder_of[identity]]
        placeholder = self._placeholder_of[identity] = self._issue(finding.kind)
        return VaultEntry(placeholder, finding.kind, finding.level, spellings=(), typed=False)

    def _issue(self, kind: Kind) -> str:
        while True:
            self._last_number[kind] += 1
            placeholder = placeholders.numbered(kind, self._last_number[kind])
            if placeholder not in self._entries and placeholder not in self._typed_placeholders:
                return placeholder


def _lazy_index(entries: list[VaultEntry]) -> Callable[[], TermIndex[str]]:
    """Built at the first search, and shared with every copy of the vault until one of them grows."""

    @cache
    def index() -> TermIndex[str]:
        terms = [(term, entry.placeholder) for entry in entries for term in entry.search_terms()]
        sealed = {entry.placeholder for entry in entries if entry.kind in SEALED_KINDS}
        return TermIndex(terms, sealed.__contains__)

    return index


_EMPTY_INDEX = _lazy_index([])


def _finding(text: str, hit: Hit[VaultEntry]) -> Finding:
    return Finding(hit.start, hit.end, text[hit.start : hit.end], hit.item.kind, hit.item.level, "vault")


def _blanked(text: str, findings: list[Finding]) -> str:
    """The same length, with nothing left to find in the findings or in a placeholder."""
    blanks = [(each.start, each.end, BLANK * (each.end - each.start)) for each in findings]
    return placeholders.blank_out(apply_edits(text, blanks))


def _without_blanks(blanked: str, finding: Finding) -> list[Finding]:
    """The parts of a finding that lie between placeholders, trimmed."""
    parts = _BETWEEN_BLANKS.finditer(blanked, finding.start, finding.end)
    return [replace(finding, start=part.start(), end=part.end(), value=part[0]) for part in parts]
