"""Runs the rules over the seam between two messages, where a label and its value, or one value, can part."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from pipeline.guard.scanner import Scanner
from pipeline.guard.verdict import Finding

_NEAR = 200
"""How far from the seam a value that goes on in the same line is sought."""
_FAR = 4_096
"""The same for lines that go on: rows under column titles, or a key block."""
_LONG_FRAGMENT = 8
_ANNOUNCES_A_VALUE = re.compile(
    r"(?:[:：=是為为\"'「-]|如下|\b(?:is|are|was|to|at|on)|\b\w+:? ?#)\s*\Z", re.I
)
_ORDINARY_WORD = re.compile(r"(?:[A-Z]?[a-z']+|[A-Z]{1,5}|\d{1,2})?[.,:!?]*")
_FIRST_LINE = re.compile(r"\s*(.*)")


def continued_findings(scanner: Scanner, previous: str, text: str) -> list[Finding]:
    """What is private in `text` because of what came before it. Offsets are into `text`."""
    if not previous.strip():
        return []
    tail = previous[-_NEAR:]
    ends_in_a_value = cache(lambda: any(each.end >= len(tail.rstrip()) for each in scanner.scan(tail)))
    announced = bool(_ANNOUNCES_A_VALUE.search(tail))
    first_line = _FIRST_LINE.findall(text[:_FAR])[0]
    kept = []
    # A chat drops the space or line break at a message's end, so each is tried.
    for before, reach in ((previous, _NEAR), (previous + " ", _NEAR), (previous + "\n", _FAR)):
        for finding, length in _across(scanner, before[-reach:], text, reach):
            stands_out = 2 * len(finding.value) >= len(first_line)
            if length == len(finding.value):
                # "Reset my password" does not make a secret of the next question's first word.
                wanted = (
                    announced
                    or stands_out
                    or not first_line.startswith(finding.value)
                    or "_column" in finding.source
                )
            elif ends_in_a_value():
                # "…is Tiger#2291" and "thanks" make no longer password.
                is_rest = stands_out or len(finding.value) >= _LONG_FRAGMENT or len(previous) > _FAR // 2
                wanted = is_rest and not _ORDINARY_WORD.fullmatch(finding.value)
            else:
                # Two characters meet by chance: 很小 and 明天 do not name 小明.
                wanted = length > 2 or stands_out
            if wanted:
                kept.append(finding)
    return kept


def _across(scanner: Scanner, before: str, text: str, reach: int) -> Iterator[tuple[Finding, int]]:
    """Each finding's part in `text`, with the length of the whole."""
    for finding in scanner.scan(before + text[: 2 * reach]):
        start, end = max(finding.start - len(before), 0), finding.end - len(before)
        if start < min(end, reach):
            yield replace(finding, start=start, end=end, value=text[start:end]), len(finding.value)
