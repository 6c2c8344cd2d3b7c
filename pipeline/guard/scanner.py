"""The rules and the glossary, run over a text."""

import re
from dataclasses import replace
from hashlib import blake2b

from config.guard import GuardSettings
from pipeline.guard.glossary import Glossary
from pipeline.guard.glossary_rows import TermKind
from pipeline.guard.line_numbers import without_line_numbers
from pipeline.guard.rule_packs import company_rules, shipped_shortlist
from pipeline.guard.spans import SpanSet, apply_edits, merge
from pipeline.guard.term_index import Haystack
from pipeline.guard.verdict import Finding, Kind, Level

MEANING: dict[TermKind, tuple[Kind, Level]] = {
    "customer": (Kind.ORG, Level.A),
    "employee": (Kind.PERSON, Level.B),
    "project": (Kind.PROJECT, Level.B),
}
_SOURCE_FILE = re.compile(
    r"[\w./-]{1,200}\."
    r"(?:py|[cm]?[jt]sx?|[ch](?:pp|c)?|cs|java|kt|go|rs|rb|php|p[lm]|sh|ps1|swift|lua|cmake)\n"
)
"""A file reaches the guard with its name on the first line."""
_MOST_REMEMBERED = 100_000


class Scanner:
    def __init__(self, settings: GuardSettings, glossary: Glossary) -> None:
        self.glossary = glossary
        self._shortlist = shipped_shortlist()
        self._company_rules = company_rules(settings)
        self._clean_under = (glossary.terms, set[bytes]())

    def scan(self, text: str) -> list[Finding]:
        """In order and not overlapping. Linear in the text's length, and safe in any thread."""
        return self.scan_with_allowed(text)[0]

    def rescan(self, text: str) -> list[Finding]:
        """Like `scan`, but skips a text that was already found clean under this glossary."""
        terms, clean = self._clean_under
        if terms is not self.glossary.terms or len(clean) >= _MOST_REMEMBERED:
            terms, clean = self._clean_under = (self.glossary.terms, set())
        if (digest := blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()) in clean:
            return []
        if not (findings := self.scan(text)):
            clean.add(digest)
        return findings

    def scan_with_allowed(self, text: str) -> tuple[list[Finding], SpanSet]:
        """What `scan` finds, and where the glossary's allowed terms stand."""
        haystack = Haystack(text)
        terms, allowed = self.glossary.terms.search(haystack)
        findings = [
            finding
            for reading in haystack.readings
            for rule in (*self._shortlist.of(reading), *self._company_rules)
            for finding in rule.search(reading)
            if not allowed.contains(finding.start, finding.end)
        ]
        # A rule that knows an address to be a colleague's or an author's overrules the one for any address.
        at_work = SpanSet(
            (each.start, each.end) for each in findings if (each.kind, each.level) == (Kind.EMAIL, Level.B)
        )
        findings = [
            each for each in findings if each.source != "email" or not at_work.contains(each.start, each.end)
        ]
        if _SOURCE_FILE.match(text):
            # An address in a program is a maintainer's or a sample. Masked, it need not hold the file back.
            findings = [replace(each, level=Level.B) if each.source == "email" else each for each in findings]
        findings += [
            Finding(start, end, text[start:end], *MEANING[row.kind], "glossary") for start, end, row in terms
        ]
        return without_line_numbers(text, merge(text, findings)), allowed


def neutralise(text: str, allowed: SpanSet) -> str:
    """The same length, with each allowed term turned into a word that a judge will not mind."""
    edits, done = [], 0
    for start, end in sorted(allowed.spans, key=lambda span: (span[0], -span[1])):
        if end > done:
            start = max(start, done)
            edits.append((start, end, _neutral_word(text[start:end])))
            done = end
    return apply_edits(text, edits)


def _neutral_word(term: str) -> str:
    words = (
        ("something", "thing", "that", "it", "x") if term.isascii() else ("這個東西", "這東西", "這個", "這")
    )
    return next(word for word in words if len(word) <= len(term)).ljust(len(term))
