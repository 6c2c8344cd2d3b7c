"""Gives a text its level: the rules first, then a judge who can only raise it."""

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pipeline.guard.amounts import find_amounts
from pipeline.guard.continuation import continued_findings
from pipeline.guard.disguises import Undisguised
from pipeline.guard.normalise import fold
from pipeline.guard.rule_packs import expand
from pipeline.guard.rules import compile_pattern
from pipeline.guard.scanner import Scanner, neutralise
from pipeline.guard.spans import SpanSet, merge, widen_to_words
from pipeline.guard.verdict import SEALED_KINDS, Doubt, Finding, Judge, Kind, Level, Opinion, Reason, Verdict

log = logging.getLogger(__name__)

_SHORT_TEXT = 2_000
"""Up to this length, merging findings takes less time than a hop to a thread."""
_LABEL_REACH = 32
_ORDER_LABEL = compile_pattern(expand("<<other_number>>(?:[a-z]{1,4}-)?$"))
_FIGURES_OR_ORDER = compile_pattern(expand(r"<<other_number>>\d.*|[\d ,.]*\b\d{1,3},\d{3}\b[\d ,.]*"))
_REASON_OF = {Kind.SECRET: Reason.CREDENTIAL, Kind.ORG: Reason.PARTY, Kind.PERSON: Reason.PARTY}


@dataclass(frozen=True, repr=False)
class _Scan:
    """What is known before the judge reads."""

    findings: list[Finding]
    amounts: list[Finding]
    """Like a judge's findings, these have their offsets into `for_judge`."""
    allowed: SpanSet
    for_judge: Undisguised
    previous: str


class Guard:
    def __init__(self, scanner: Scanner, judge: Judge) -> None:
        self.scanner = scanner
        self._judge = judge

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Verdict:
        """Judges `text` as the continuation of `previous`, the asker's last message as it was typed.

        With `sensitive`, as for a hand-over, the judge reports every doubtful string.
        """
        scan = await asyncio.to_thread(self._scan, text, previous)
        try:
            opinion = await self._judge.judge(scan.for_judge.text, scan.previous, sensitive=sensitive)
        except Exception as error:
            log.warning("The judge failed, so the text stays local", extra={"error": type(error).__name__})
            return replace(_verdict(text, scan, Opinion(Level.C)), doubt="judge_failed")
        if len(text) <= _SHORT_TEXT:
            return _verdict(text, scan, opinion)
        return await asyncio.to_thread(_verdict, text, scan, opinion)

    def _scan(self, text: str, previous: str) -> _Scan:
        self.scanner.glossary.refresh()
        findings, allowed = self.scanner.scan_with_allowed(text)
        findings += continued_findings(self.scanner, previous, text)
        for_judge = Undisguised(neutralise(text, allowed))
        return _Scan(findings, find_amounts(for_judge.text), allowed, for_judge, Undisguised(previous).text)


def _verdict(text: str, scan: _Scan, opinion: Opinion) -> Verdict:
    judged = _in_original(scan, widen_to_words(scan.for_judge.text, _clipped(scan, opinion.findings)))
    # Whatever a judge marks is worth masking, so no finding is below B.
    judged = [
        _unsealed_if_no_identifier(text, replace(each, level=max(each.level, Level.B))) for each in judged
    ]
    findings = merge(text, [*scan.findings, *judged])
    level = max(opinion.level, _highest(findings))
    doubt: Doubt | None = None
    if opinion.unsure:
        doubt = "unsure"
    elif level is Level.B and not findings:
        doubt = "nothing_to_mask"
    reasons = {
        _REASON_OF.get(each.kind, Reason.IDENTIFIER) for each in scan.findings if each.level is Level.A
    }
    if reasons and opinion.level is Level.A and not opinion.reasons:
        reasons.add(Reason.PERSONAL)  # Masking may not remove what the judge saw and could not name.
    amounts = merge(text, _in_original(scan, [*scan.amounts, *_clipped(scan, opinion.amounts)]))
    private = SpanSet((each.start, each.end) for each in findings)
    return Verdict(
        level,
        tuple(findings),
        doubt,
        opinion.intent or "query",
        opinion.need_team,
        opinion.cross_tool,
        reasons=opinion.reasons | reasons,
        amounts=tuple(each for each in amounts if not private.overlaps(each.start, each.end)),
        leans=opinion.leans,
    )


def _clipped(scan: _Scan, findings: Iterable[Finding]) -> list[Finding]:
    """A judge's findings, less those that are only punctuation or an allowed term."""
    text, kept = scan.for_judge.text, []
    for finding in findings:
        start, end = max(finding.start, 0), min(finding.end, len(text))
        letters = (index for index in range(start, end) if text[index].isalnum())
        if not all(scan.allowed.contains(*scan.for_judge.original_span(at, at + 1)) for at in letters):
            kept.append(replace(finding, start=start, end=end))
    return kept


def _in_original(scan: _Scan, findings: list[Finding]) -> list[Finding]:
    spans = (scan.for_judge.original_span(each.start, each.end) for each in findings)
    return [replace(each, start=start, end=end) for each, (start, end) in zip(findings, spans, strict=True)]


def _unsealed_if_no_identifier(text: str, finding: Finding) -> Finding:
    """A figure or an order's number stays readable for the local model, whatever a judge took it for."""
    if finding.kind in SEALED_KINDS and finding.kind is not Kind.SECRET:
        before = fold(text[max(finding.start - _LABEL_REACH, 0) : finding.start])
        value = fold(text[finding.start : finding.end])
        if _ORDER_LABEL.search(before.encode()) or _FIGURES_OR_ORDER.fullmatch(value.encode()):
            return replace(finding, kind=Kind.TERM, level=Level.B)
    return finding


def _highest(findings: list[Finding]) -> Level:
    return max((finding.level for finding in findings), default=Level.C)
