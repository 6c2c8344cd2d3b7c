"""What spelling says about names in Latin script."""

import re
from dataclasses import replace

from pipeline.guard.encoder.spans import Span, joined
from pipeline.guard.verdict import Kind

_WORD = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏ]{3,}")
# A surname or the next name of a list, with any initial before it.
_NEXT = re.compile(rf"(?P<link>,? and | & |, | )(?P<initial>[A-Za-z]\.? )?(?P<word>{_WORD.pattern})")
# Inside a sentence, where a capital means something.
_PREVIOUS = re.compile(rf"[a-z] (?P<word>{_WORD.pattern}) $")
_LONGEST_WORD = 24
_NOT_NAMES = frozenset(
    ["and", "the", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
)


def with_whole_names(text: str, spans: list[Span]) -> list[Span]:
    """Adds the rest of each name, the names listed after it, and every part of one that recurs alone."""
    people: list[Span] = []
    spans = joined(spans)
    for span in spans:
        if span.kind is Kind.PERSON and not (people and span.end <= people[-1].end):
            people += _following(text, _with_given_name(text, span))
    if not people:
        return spans
    parts = {word: span for span in people for word in _WORD.findall(text, span.start, span.end)}
    repeats = [
        replace(parts[word[0]], start=word.start(), end=word.end())
        for word in _WORD.finditer(text)
        if word[0] in parts and word[0] not in _NOT_NAMES
    ]
    return joined([*spans, *people, *repeats])


def _with_given_name(text: str, span: Span) -> Span:
    given = _PREVIOUS.search(text, max(span.start - _LONGEST_WORD, 0), span.start)
    is_name = given and given["word"].istitle() and given["word"] not in _NOT_NAMES
    return replace(span, start=given.start("word")) if given and is_name else span


def _following(text: str, span: Span) -> list[Span]:
    found = [span]
    while match := _NEXT.match(text, found[-1].end):
        is_surname = match["link"] == " "
        if match["word"] in _NOT_NAMES or match["initial"] in ("I ", "a "):
            break
        if not (match["word"].istitle() or (is_surname and "." in (match["initial"] or ""))):
            break
        found.append(
            replace(span, start=found[-1].start if is_surname else match.end("link"), end=match.end())
        )
    return found
