"""Finds thousands of known strings in a text at once, in any spelling.

Strings are matched by their skeleton, the folded letters and digits alone. Each hit is then checked for
word edges, and for gaps that make it something else: "not able" is not the project Notable.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from ahocorasick_rs import AhoCorasick, Implementation
from propcache import cached_property

from pipeline.guard.disguises import find_disguises
from pipeline.guard.normalise import Edit, Folded, Span, fold, is_spaced_script
from pipeline.guard.placeholders import BLANK, blank_out

Item = TypeVar("Item", bound=Hashable)

_LETTER = re.compile(rf"[^\W_]|{BLANK}")
_GAP = re.compile(rf"((?:[^\w{BLANK}]|_)+)")
_SHORT = 3
"""A skeleton up to this long turns up by chance, so it must stand alone, with its own symbols."""
_UNMISTAKABLE = 7
"""A sealed value from this long is found however it is broken up, and inside longer strings."""
_RARE_BY_CHANCE = 8
"""A name from this long is found inside a longer word too."""
_LOWER_CASE = re.compile("[a-z]{0,16}")
_WIDEST_GAP = 8
_PROBE = 32
"""Tried before a whole ending is, so that one huge value does not make every ending costly."""


def skeleton(folded: str) -> str:
    letters = folded.replace(" ", "")  # Most names have no other gap.
    return letters if letters.isalnum() else _GAP.sub("", letters)


def _gaps(folded: str) -> dict[int, str]:
    """What stands between the letters, by position in the skeleton."""
    gaps, position = {}, 0
    parts = _GAP.split(folded)
    for letters, gap in zip(parts[::2], parts[1::2], strict=False):
        position += len(letters)
        gaps[position] = gap
    return gaps


class Haystack(Folded):
    """A text made ready for searching. Nothing is found inside its placeholders."""

    def __init__(self, text: str, escapes: Sequence[Edit] = ()) -> None:
        super().__init__(blank_out(text), escapes)

    @property
    def readings(self) -> list["Haystack"]:
        """The text as it is written and, if that differs, as it reads."""
        return [self, *self._decoded]

    @cached_property
    def _decoded(self) -> list["Haystack"]:
        escapes = find_disguises(self.original)
        return [Haystack(self.original, escapes)] if escapes else []

    @cached_property
    def skeleton(self) -> str:
        return skeleton(self.text)

    @cached_property
    def positions(self) -> list[int]:
        """Where each character of the skeleton stands in the folded text."""
        return [match.start() for match in _LETTER.finditer(self.text)]

    def is_edge(self, index: int, *, inside_identifiers: bool) -> bool:
        pair = self.text[max(index - 1, 0) : index + 1]
        if len(pair) < 2 or not all(map(is_spaced_script, pair)):
            return True
        if not inside_identifiers:
            return False
        left, right = self.original_of(index - 1, index), self.original_of(index, index + 1)
        return left.isdigit() != right.isdigit() or (left.islower() and right.isupper())


class Hit(NamedTuple, Generic[Item]):
    start: int
    end: int
    item: Item


class TermIndex(Generic[Item]):
    """Immutable, so threads may share it."""

    def __init__(
        self, terms: Iterable[tuple[str, Item]], is_sealed: Callable[[Item], bool] = lambda _: False
    ) -> None:
        self._is_sealed = is_sealed
        # Side by side in flat lists: a container for each term would double the time to load a glossary.
        self._terms: list[str] = []
        self._items: list[Item] = []
        self._skeletons: list[str] = []
        self._only_symbols: list[tuple[str, Item]] = []
        for term, item in terms:
            if letters := skeleton(folded := fold(term).strip()):
                self._terms.append(folded)
                self._items.append(item)
                self._skeletons.append(letters)
            elif folded:
                self._only_symbols.append((folded, item))
        self._order = sorted(range(len(self._skeletons)), key=self._skeletons.__getitem__)
        self._skeletons = [self._skeletons[place] for place in self._order]
        self._longest = max(map(len, self._skeletons), default=0)
        self._automaton = AhoCorasick(
            self._skeletons, store_patterns=False, implementation=Implementation.ContiguousNFA
        )

    def search(self, haystack: Haystack) -> list[Hit[Item]]:
        """Every occurrence, overlapping ones too, with offsets into the original text."""
        if not self._terms and not self._only_symbols:
            return []
        return list(dict.fromkeys(hit for reading in haystack.readings for hit in self._hits(reading)))

    def unfinished_from(self, haystack: Haystack) -> int:
        """Where an ending begins that more text could turn into a term. Else the text's length."""
        return min(map(self._unfinished_from, haystack.readings))

    def _hits(self, haystack: Haystack) -> Iterator[Hit[Item]]:
        for number, first, last in self._automaton.find_matches_as_indexes(
            haystack.skeleton, overlapping=True
        ):
            letters, place = self._skeletons[number], self._order[number]
            term, item = self._terms[place], self._items[place]
            start, end = haystack.positions[first], haystack.positions[last - 1] + 1
            if span := _confirm(haystack, start, end, term, letters, self._is_sealed(item)):
                yield Hit(*haystack.original_span(*span), item)
        for term, item in self._only_symbols:
            for match in re.finditer(re.escape(term), haystack.text):
                yield Hit(*haystack.original_span(*match.span()), item)

    def _unfinished_from(self, haystack: Haystack) -> int:
        letters = haystack.skeleton
        for first in range(max(len(letters) - self._longest, 0), len(letters)):
            if self._begins_a_term(letters[first : first + _PROBE]) and self._begins_a_term(letters[first:]):
                start = haystack.positions[first]
                if len(letters) - first > _SHORT or haystack.is_edge(start, inside_identifiers=True):
                    return haystack.original_span(start, start + 1)[0]
        return len(haystack.original)

    def _begins_a_term(self, letters: str) -> bool:
        nearest = bisect_left(self._skeletons, letters)
        return nearest < len(self._skeletons) and self._skeletons[nearest].startswith(letters)


def _confirm(haystack: Haystack, start: int, end: int, term: str, letters: str, sealed: bool) -> Span | None:
    """The span of a true occurrence, with the symbols that the term begins or ends with."""
    text = haystack.text
    unmistakable = sealed and len(letters) >= _UNMISTAKABLE
    short = len(letters) <= _SHORT
    stands_alone = all(haystack.is_edge(at, inside_identifiers=not short) for at in (start, end))
    if not (unmistakable or stands_alone or (not short and _lost_its_spaces(haystack, start, end))):
        return None
    if unmistakable:
        if end - start > len(term) + len(letters) * _WIDEST_GAP:
            return None
    elif text[start:end] != term and not _gaps_agree(letters, _gaps(text[start:end]), _gaps(term)):
        return None
    lead, trail = term[: term.index(letters[0])], term[term.rindex(letters[-1]) + 1 :]
    has_lead, has_trail = text.endswith(lead, 0, start), text.startswith(trail, end)
    if short and letters.isascii() and not (has_lead and has_trail):
        return None
    return start - len(lead) * has_lead, end + len(trail) * has_trail


def _lost_its_spaces(haystack: Haystack, start: int, end: int) -> bool:
    """Whether a term stands among words that ran together, as in some PDFs, and is no part of one word.

    The shorter the term, the more letters must surround it: Market is not in "Marketplace".
    """
    term = haystack.text[start:end]
    if not (term[0].isalpha() and term[-1].isalpha()):
        return False
    if len(term) >= _RARE_BY_CHANCE and term.isalpha():
        return True
    start, end = haystack.original_span(start, end)
    sides = haystack.original[max(start - 16, 0) : start][::-1], haystack.original[end : end + 16]
    around = sum(len(_LOWER_CASE.findall(side)[0]) for side in sides)
    return around >= 3 * max(_RARE_BY_CHANCE - len(term), 1) + (
        0 if haystack.original[start].isupper() else 8
    )


def _gaps_agree(letters: str, seen: dict[int, str], own: dict[int, str]) -> bool:
    inner = range(1, len(letters))
    spelled_out = len(letters) > _SHORT and list(seen.values()) == [" "] * len(inner)
    for at in () if spelled_out else seen.keys() | own.keys():
        if at not in inner or seen.get(at) == own.get(at):
            continue
        pair, gap = letters[at - 1 : at + 1], seen.get(at, "")
        if pair.isdigit() or (len(letters) <= _SHORT and letters.isascii()):
            # 10.1.2.3 is neither 10123 nor "10.1 2.3", and A.I. is not Ai.
            agrees = at in seen and at in own and "." not in gap + own[at]
        elif at in own or pair[0].isdigit() or pair[1].isdigit():
            agrees = True
        else:
            # Chinese is typed with spaces for commas, so two characters meet by chance.
            agrees = len(letters) > 2 and not all(map(is_spaced_script, pair)) and not gap.strip(" \n*_·-")
        if not agrees or len(gap) > _WIDEST_GAP:
            return False
    return True
