"""What a text would have held, had it been recognised rightly from a picture or from speech.

OCR drops spaces and takes one letter for another. A transcript spells a name as it sounds.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from ahocorasick_rs import AhoCorasick

from pipeline.guard.glossary import Terms
from pipeline.guard.glossary_rows import Row
from pipeline.guard.normalise import fold
from pipeline.guard.scanner import MEANING, Scanner
from pipeline.guard.short_forms import short_forms
from pipeline.guard.spans import SpanSet, merge
from pipeline.guard.term_index import Haystack, skeleton
from pipeline.guard.verdict import Finding
from pipeline.text import HAN

_LOOK_ALIKE = str.maketrans("01l582", "oiisbz")
_SOUND_ALIKE = str.maketrans("cqzye", "kksii")
_SAME_SOUND = re.compile(r"(?<=[zcs])h|(?<=n)g")
_DIGIT_LOOK_ALIKE = str.maketrans("OoIlSB", "001158")
_MOSTLY_DIGITS = re.compile(r"(?:(?<![A-Za-z])|(?=\d))[\dOoIlSB][\dOoIlSB-]{2,40}(?![a-z])")
_FALSE_BREAK = re.compile(r"(?<=[!-~])\n(?=[!-~])|(?<=[@_]) | (?=[@_])|(?<=\w\.) (?=(?:com|net|org|tw|cn)\b)")
_SPOKEN_PAUSE = re.compile(r"(?<=\d)[,.，、]? ?(?=\d)")
_SHORTEST = 4
_MISREAD_FROM = (6, 11)
_MISHEARD_FROM = (6, 9, 13)
"""The lengths from which a name may have one more mistake."""
_INSIDE_WORDS_FROM = 8
"""A shorter name must begin and end with a word, or `Bluefin` would be found in "blue lines"."""


def near_misses(scanner: Scanner, text: str, *, spoken: bool) -> list[Finding]:
    """Blocks. The findings are in order, and may repeat those of an exact scan."""
    haystack = Haystack(text)
    _, allowed = scanner.glossary.terms.search(haystack)
    findings = [*_index(scanner.glossary.terms, spoken).search(haystack)]
    mended = _MOSTLY_DIGITS.sub(_as_digits, text)
    findings += scanner.scan(mended) if mended != text else ()
    findings += _without(scanner, mended, _SPOKEN_PAUSE if spoken else _FALSE_BREAK)
    kept = (each for each in findings if not allowed.contains(each.start, each.end))
    return merge(text, [replace(each, value=text[each.start : each.end]) for each in kept])


def _as_digits(run: re.Match[str]) -> str:
    is_number = sum(map(str.isdigit, run[0])) > 2 * sum(map(str.isalpha, run[0]))
    return run[0].translate(_DIGIT_LOOK_ALIKE) if is_number else run[0]


def _without(scanner: Scanner, text: str, gaps: re.Pattern[str]) -> Iterator[Finding]:
    """The values that the rules find across those gaps: a number or an address can wrap anywhere."""
    dropped = {at for gap in gaps.finditer(text) for at in range(*gap.span())}
    places = [at for at in range(len(text)) if at not in dropped]
    whole = SpanSet((each.start, each.end) for each in (scanner.scan(text) if dropped else ()))
    for each in scanner.scan("".join(text[at] for at in places)) if dropped else ():
        start, end = places[each.start], places[each.end - 1] + 1
        if not whole.overlaps(start, end):
            yield replace(each, start=start, end=end)


def _as_seen(letters: str) -> str:
    return letters.translate(_LOOK_ALIKE)


def _as_heard(letters: str) -> str:
    return "".join(map(_sound, letters))


@lru_cache(maxsize=8192)
def _sound(letter: str) -> str:
    """One character for each syllable of Chinese, whatever its tone, so that offsets stay the same."""
    if not HAN.match(letter):
        return letter.translate(_SOUND_ALIKE)
    from pypinyin import lazy_pinyin

    syllable = _SAME_SOUND.sub("", lazy_pinyin(letter)[0])
    return chr(0x20000 + _SYLLABLES.setdefault(syllable, len(_SYLLABLES)))


_SYLLABLES: dict[str, int] = {}


def _mistakes_allowed(letters: str, spoken: bool) -> int:
    if letters.isascii():
        return sum(len(letters) >= length for length in (_MISHEARD_FROM if spoken else _MISREAD_FROM))
    return int(len(letters) >= _SHORTEST)


class _Index:
    """A name with n mistakes still has one of its n + 1 pieces whole. Only around those is it compared."""

    def __init__(self, terms: Terms, spoken: bool) -> None:
        self._spoken = spoken
        self._simplified = _as_heard if spoken else _as_seen
        self._pieces: list[tuple[str, int, Row]] = []
        patterns = []
        for row in terms.rows:
            names = row.names if row.kind != "allow" else ()
            names = (*names, *(form for each in names for form in short_forms(each)))
            # These two pairs look alike too, but differ in length.
            swapped = (each.replace(*pair) for each in names for pair in (("m", "rn"), ("rn", "m")))
            for name in dict.fromkeys((*names, *(() if spoken else swapped))):
                letters = self._simplified(skeleton(fold(name)))
                if len(letters) < (_SHORTEST if letters.isascii() else 3) or skeleton(name).isdigit():
                    continue
                count = _mistakes_allowed(letters, spoken) + 1
                for number in range(count):
                    start, end = len(letters) * number // count, len(letters) * (number + 1) // count
                    patterns.append(letters[start:end])
                    self._pieces.append((letters, start, row))
        self._automaton = AhoCorasick(patterns, store_patterns=False)

    def search(self, haystack: Haystack) -> Iterator[Finding]:
        seen = self._simplified(haystack.skeleton)
        for number, first, _ in self._automaton.find_matches_as_indexes(seen, overlapping=True):
            letters, offset, row = self._pieces[number]
            if span := _closest(
                haystack, seen, letters, first - offset, _mistakes_allowed(letters, self._spoken)
            ):
                yield Finding(*span, "", *MEANING[row.kind], "glossary")


def _closest(haystack: Haystack, seen: str, letters: str, around: int, most: int) -> tuple[int, int] | None:
    from rapidfuzz.distance import Levenshtein

    matches = []
    # OCR seldom adds or drops a Chinese character, and three of four would be another word.
    slack = most if letters.isascii() else 0
    for first in range(max(around - slack, 0), around + slack + 1):
        for last in range(first + len(letters) - slack, min(first + len(letters) + slack, len(seen)) + 1):
            if (mistakes := Levenshtein.distance(letters, seen[first:last], score_cutoff=most)) > most:
                continue
            start, end = haystack.positions[first], haystack.positions[last - 1] + 1
            inner_edges = sum(not haystack.is_edge(at, inside_identifiers=True) for at in (start, end))
            if not inner_edges or len(letters) >= (_INSIDE_WORDS_FROM if mistakes else _MISREAD_FROM[0]):
                matches.append((inner_edges, mistakes, haystack.original_span(start, end)))
    return min(matches)[2] if matches else None


@lru_cache(maxsize=2)
def _index(terms: Terms, spoken: bool) -> _Index:
    return _Index(terms, spoken)
