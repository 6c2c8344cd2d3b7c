"""Arithmetic on findings and their spans."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate

from pipeline.guard.normalise import Edit, Span, fold, is_spaced_script
from pipeline.guard.verdict import SEALED_KINDS, Finding, Kind, Level


def merge(text: str, findings: Iterable[Finding]) -> list[Finding]:
    """In order and apart. Overlapping findings become one that covers them all, with the strictest level."""
    groups: list[list[Finding]] = []
    reach = 0
    for finding in sorted(findings, key=lambda finding: finding.start):
        if not groups or finding.start >= reach:
            groups.append([])
        groups[-1].append(finding)
        reach = max(reach, finding.end)
    return [_unite(text, group) for group in groups]


def _unite(text: str, group: list[Finding]) -> Finding:
    # A password that looks like a phone number is a password: only the latter may ever be shown again.
    credentials = [each for each in group if each.kind is Kind.SECRET and each.source != "encoder"]
    lead = max(
        credentials or group, key=lambda f: (f.kind in SEALED_KINDS, f.level, f.end - f.start, f.confidence)
    )
    start, end = group[0].start, max(finding.end for finding in group)
    level = Level.A if lead.kind in SEALED_KINDS else lead.level
    return replace(lead, start=start, end=end, value=text[start:end], level=level)


def widen_to_words(text: str, findings: Iterable[Finding]) -> list[Finding]:
    """Stretches each finding that ends inside a word, so that its value can be found again by word edges."""

    def inside_word(index: int) -> bool:
        return all(map(is_spaced_script, fold(text[index - 1])[-1:] + fold(text[index])[:1]))

    widened = []
    floor = 0
    for finding in merge(text, findings):
        start, end = max(finding.start, floor), finding.end
        if start >= end:
            widened.append(finding)  # The word before swallowed it; the merge keeps its level.
            continue
        while start > floor and inside_word(start):
            start -= 1
        while end < len(text) and inside_word(end):
            end += 1
        widened.append(replace(finding, start=min(start, finding.start), end=end))
        floor = end
    return merge(text, widened)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Replaces spans. One inside another is dropped; two unlike ones that overlap are both written."""
    pieces: list[str] = []
    done = 0
    for start, end, replacement in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if end > done and (start >= done or replacement != pieces[-1]):
            pieces += text[done:start], replacement
        done = max(done, end)
    return "".join(pieces) + text[done:]


class SpanSet:
    """A set of spans that can say whether one of them contains or overlaps another span."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = sorted(spans)
        self._reach = list(accumulate((end for _, end in self.spans), max))

    def contains(self, start: int, end: int) -> bool:
        before = bisect_right(self.spans, start, key=lambda span: span[0])
        return before > 0 and self._reach[before - 1] >= end

    def overlaps(self, start: int, end: int) -> bool:
        before = bisect_left(self.spans, end, key=lambda span: span[0])
        return before > 0 and self._reach[before - 1] > start
