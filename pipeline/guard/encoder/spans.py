"""From each token's probabilities to whole names."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pipeline.guard.encoder.adapter import TAGGED_KINDS, Floats
from pipeline.guard.encoder.reading import Reading
from pipeline.guard.encoder.tokens import Tokens
from pipeline.guard.placeholders import ANY_STYLE
from pipeline.guard.verdict import Kind
from pipeline.text import HAN_RANGE

# A token beside a private one needs less evidence: half a masked name is a leaked name.
_NEIGHBOUR_THRESHOLD = 0.08
_BEGINS_THRESHOLD = 0.7
_OVERHANG_THRESHOLD = 0.7
_FAINT, _SURE = 0.3, 0.7
_LINK = re.compile(" [a-z]{2,4} [A-Z]")
_HAN_PAIR = re.compile(f"[{HAN_RANGE}]{{2}}")
# Only an address or a secret goes on past the end of a clause or of a table's cell.
_CLAUSE = re.compile(r"[^\n\t|，。、；：！？]+")
# Punctuation that holds a value together, where a letter or digit follows it.
_NAME_JOINERS = "-_"
_VALUE_JOINERS = "-_.:/@+="
_AMOUNT_JOINERS = "."
_VALUE_KINDS = frozenset({Kind.HOST, Kind.EMAIL, Kind.PHONE, Kind.ID, Kind.SECRET})
_WORD_BEFORE = {
    Kind.PROJECT: re.compile(r"\bproject $", re.IGNORECASE),
    Kind.PERSON: re.compile(
        r"\b(?:(?:mrs?|ms|dr|prof)\.?|(?-i:Miss|Director|Manager|Professor|Chairman)) $", re.IGNORECASE
    ),
}
_LONGEST_WORD_BEFORE = len("Professor ")
_PROJECT_AFTER = re.compile("專案|项目|項目|計畫|計劃|计划")


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    kind: Kind
    confidence: float


def find_spans(text: str, tokens: Tokens, reading: Reading, threshold: float) -> list[Span]:
    """In order, and not overlapping."""
    private = reading.kinds.sum(axis=1)
    private[_linking_words(text, tokens, reading.kinds)] = 0
    placeholders = _placeholders(text)
    spans: list[Span] = []
    for run in _runs(private, reading.begins, min(threshold, _NEIGHBOUR_THRESHOLD)):
        confidence = min(float(private[run].max()), 1.0)
        if confidence < threshold:
            continue
        run = _without_faint_edges(run, private)
        kind = TAGGED_KINDS[reading.kinds[run].sum(axis=0).argmax()]
        whole = Span(*_edges(text, tokens, reading, run), kind, confidence)
        for part in _parts(text, whole, placeholders):
            span = _trimmed(text, part)
            if span.start < span.end and not (spans and span.end <= spans[-1].end):
                _add(spans, _grown(text, span))
    return spans


def find_amounts(text: str, tokens: Tokens, reading: Reading, threshold: float) -> list[Span]:
    """In order, and not overlapping."""
    placeholders = _placeholders(text)
    amounts: list[Span] = []
    for run in _runs(reading.amounts, np.zeros_like(reading.amounts), threshold):
        start, end = tokens.offsets[run.start][0], tokens.offsets[run.stop - 1][1]
        whole = Span(start, end, Kind.AMOUNT, float(reading.amounts[run].max()))
        for part in _parts(text, whole, placeholders):
            span = _trimmed(text, part)
            if any(map(str.isalnum, text[span.start : span.end])):
                _add(amounts, _grown(text, span))
    return amounts


def joined(spans: list[Span]) -> list[Span]:
    """In order, and not overlapping."""
    apart: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        _add(apart, span)
    return apart


def _linking_words(text: str, tokens: Tokens, kinds: Floats) -> list[int]:
    """A faint lower-case word between sure names of two kinds, as in "Ana at Norvane", is part of neither."""
    private, kind = kinds.sum(axis=1), kinds.argmax(axis=1)
    sure = private > _SURE
    between = sure[:-2] & (private[1:-1] < _FAINT) & sure[2:] & (kind[:-2] != kind[2:])
    return [at for at in (np.flatnonzero(between) + 1).tolist() if _LINK.match(text, tokens.offsets[at][0])]


def _runs(likelihoods: Floats, begins: Floats, floor: float) -> Iterator[slice]:
    """Stretches of likely tokens, split where one name ends and the next begins."""
    start = stop = 0
    for index in np.flatnonzero(likelihoods >= floor).tolist():
        if index > stop or begins[index] > _BEGINS_THRESHOLD:
            if stop > start:
                yield slice(start, stop)
            start = index
        stop = index + 1
    if stop > start:
        yield slice(start, stop)


def _without_faint_edges(run: slice, private: Floats) -> slice:
    """Words beside a sure name always look a little private, so there the least evidence is too little."""
    kept = np.flatnonzero(private[run] >= _NEIGHBOUR_THRESHOLD * private[run].max())
    return slice(run.start + int(kept[0]), run.start + int(kept[-1]) + 1)


def _edges(text: str, tokens: Tokens, reading: Reading, run: slice) -> tuple[int, int]:
    """A Chinese token can hold part of a name and part of the next word: 小明明天 is read as 小, 明明, 天."""
    first, last = tokens.offsets[run.start], tokens.offsets[run.stop - 1]
    start, end = first[0], last[1]
    if reading.overhangs[run.start, 0] > _OVERHANG_THRESHOLD and (pair := _HAN_PAIR.search(text, *first)):
        start = pair.start() + 1
    if reading.overhangs[run.stop - 1, 1] > _OVERHANG_THRESHOLD and _HAN_PAIR.match(
        text, max(end - 2, last[0]), end
    ):
        end -= 1
    return (start, end) if start < end else (first[0], last[1])


def _parts(text: str, span: Span, placeholders: list[tuple[int, int]]) -> Iterator[Span]:
    for part in _outside(placeholders, span):
        if span.kind in (Kind.ADDRESS, Kind.SECRET):
            yield part
        else:
            clauses = _CLAUSE.finditer(text, part.start, part.end)
            yield from (replace(part, start=clause.start(), end=clause.end()) for clause in clauses)


def _placeholders(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in ANY_STYLE.finditer(text)]


def _outside(placeholders: list[tuple[int, int]], span: Span) -> Iterator[Span]:
    start = span.start
    for left, right in placeholders[bisect_right(placeholders, start, key=lambda each: each[1]) :]:
        if left >= span.end:
            break
        if left > start:
            yield replace(span, start=start, end=left)
        start = right
    if start < span.end:
        yield replace(span, start=start)


def _trimmed(text: str, span: Span) -> Span:
    def belongs(character: str) -> bool:
        if span.kind is Kind.SECRET:
            return not character.isspace()  # A password may start or end with any symbol.
        is_unit = span.kind is Kind.AMOUNT and (character in "%％" or unicodedata.category(character) == "Sc")
        return is_unit or _is_letter_or_digit(character)

    start, end = span.start, span.end
    while start < end and not belongs(text[start]):
        start += 1
    while start < end and not belongs(text[end - 1]):
        end -= 1
    if span.kind is Kind.PERSON and text[start:end].endswith(("'s", "’s")):
        end -= 2
    return replace(span, start=start, end=end)


def _grown(text: str, span: Span) -> Span:
    joiners = _VALUE_JOINERS if span.kind in _VALUE_KINDS else _NAME_JOINERS
    if span.kind is Kind.AMOUNT:
        joiners = _AMOUNT_JOINERS
    start = _word_edge(text, span.start, -1, joiners)
    end = _word_edge(text, span.end - 1, +1, joiners) + 1
    pattern = _WORD_BEFORE.get(span.kind)
    if pattern and (before := pattern.search(text, max(start - _LONGEST_WORD_BEFORE, 0), start)):
        start = before.start()
    if span.kind is Kind.PROJECT and (after := _PROJECT_AFTER.match(text, end)):
        end = after.end()
    return replace(span, start=start, end=end)


def _word_edge(text: str, at: int, step: int, joiners: str) -> int:
    """The last character, going from `at` in the direction of `step`, of the word that `at` is in."""

    def spells(index: int) -> bool:
        return 0 <= index < len(text) and _is_letter_or_digit(text[index]) and not _is_ideograph(text[index])

    while spells(at):
        if spells(at + step):
            at += step
        elif spells(at + 2 * step) and text[at + step] in joiners:
            at += 2 * step
        else:
            break
    return at


def _is_letter_or_digit(character: str) -> bool:
    return unicodedata.category(character)[0] in "LNM"


def _is_ideograph(character: str) -> bool:
    """Such scripts put no spaces between words, so only the model knows where a name ends."""
    return unicodedata.east_asian_width(character) == "W"


def _add(spans: list[Span], span: Span) -> None:
    while spans and span.start <= spans[-1].end:
        previous = spans.pop()
        surer = max(previous, span, key=lambda candidate: candidate.confidence)
        span = replace(surer, start=min(previous.start, span.start), end=max(previous.end, span.end))
    spans.append(span)
