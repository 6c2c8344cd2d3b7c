"""Gives a text its level: the rules first, then a judge who can only raise it."""

import asyncio
import logging
from dataclasses import replace

from pipeline.guard.scanner import Scanner, neutralise
from pipeline.guard.spans import Cover, merge, widen_to_words
from pipeline.guard.verdict import Doubt, Finding, Judge, Level, Opinion, Verdict

log = logging.getLogger(__name__)

_SHORT_TEXT = 2_000
"""Up to this length, merging findings takes less time than a hop to a thread."""


class Guard:
    def __init__(self, scanner: Scanner, judge: Judge) -> None:
        self.scanner = scanner
        self._judge = judge

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Verdict:
        by_rules, allowed, neutral = await asyncio.to_thread(self._apply_rules, text)
        try:
            opinion = await self._judge.judge(neutral, previous, sensitive=sensitive)
        except Exception as error:
            log.warning("The judge failed, so the text stays local", extra={"error": type(error).__name__})
            return Verdict(_highest(by_rules), tuple(by_rules), doubt="judge_failed")
        if len(text) <= _SHORT_TEXT:
            return self._verdict(text, by_rules, allowed, opinion)
        return await asyncio.to_thread(self._verdict, text, by_rules, allowed, opinion)

    def _apply_rules(self, text: str) -> tuple[list[Finding], Cover, str]:
        self.scanner.glossary.refresh()
        findings, allowed = self.scanner.survey(text)
        return findings, allowed, neutralise(text, allowed)

    def _verdict(self, text: str, by_rules: list[Finding], allowed: Cover, opinion: Opinion) -> Verdict:
        findings = merge(text, [*by_rules, *_usable(text, opinion.findings, allowed)])
        level = max(opinion.level, _highest(findings))
        doubt: Doubt | None = None
        if opinion.unsure:
            doubt = "unsure"
        elif level is Level.B and not findings:
            doubt = "nothing_to_mask"
        return Verdict(
            level, tuple(findings), doubt, opinion.intent or "query", opinion.need_team, opinion.cross_tool
        )


def _usable(text: str, findings: tuple[Finding, ...], allowed: Cover) -> list[Finding]:
    """A judge's findings as whole words, less the allowed terms and stray punctuation."""
    kept = []
    for finding in findings:
        start, end = max(finding.start, 0), min(finding.end, len(text))
        letters = [index for index in range(start, end) if text[index].isalnum()]
        if not all(allowed.contains(index, index + 1) for index in letters):
            # Whatever a judge marks is worth masking, so no finding is below B.
            kept.append(replace(finding, start=start, end=end, level=max(finding.level, Level.B)))
    return widen_to_words(text, kept)


def _highest(findings: list[Finding]) -> Level:
    return max((finding.level for finding in findings), default=Level.C)
