"""A judge whose opinions a test decides, so that the test is about what happens next."""

import re
from dataclasses import replace

from pipeline.guard.verdict import Finding, Kind, Level, Opinion, Reason


class ScriptedJudge:
    """Marks `names` as colleagues. A text that holds a key of `opinions` gets that opinion, or exception."""

    def __init__(self) -> None:
        self.names = ["jonas", "王小明", "陳美玲"]
        self.faint_names = ["Marlowe"]
        """Found only by the sensitive reading of a hand-over."""
        self.leaning = ["shorter", "more", "this", "that", "make it", "再", "改"]
        """A text with one of these leans on the previous message."""
        self.opinions: dict[str, Opinion | Exception] = {
            "裁員": Opinion(Level.A, reasons=frozenset({Reason.BUSINESS})),
            "layoffs": Opinion(Level.A, reasons=frozenset({Reason.BUSINESS})),
            "diabetes": Opinion(Level.A, reasons=frozenset({Reason.PERSONAL})),
        }

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        opinion = next((each for cue, each in self.opinions.items() if cue in text), Opinion(Level.C))
        if isinstance(opinion, Exception):
            raise opinion
        findings = tuple(
            Finding(*match.span(), match[0], Kind.PERSON, Level.B, "encoder")
            for name in (*self.names, *(self.faint_names if sensitive else ()))
            for match in re.finditer(re.escape(name), text, re.IGNORECASE)
        )
        return replace(
            opinion,
            findings=opinion.findings + findings,
            level=max(opinion.level, Level.B if findings else Level.C),
            leans=bool(previous) and any(cue in text for cue in self.leaning),
        )
