"""A judge whose opinions a test decides, so that the test is about what happens next."""

import re
from dataclasses import replace

from pipeline.guard.verdict import Finding, Kind, Level, Opinion


class ScriptedJudge:
    """Marks `names` as colleagues. A text that holds a key of `opinions` gets that opinion, or exception."""

    def __init__(self) -> None:
        self.names = ["jonas", "王小明", "陳美玲"]
        self.opinions: dict[str, Opinion | Exception] = {
            "裁員": Opinion(Level.A),
            "layoffs": Opinion(Level.A),
        }

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        opinion = next((each for cue, each in self.opinions.items() if cue in text), Opinion(Level.C))
        if isinstance(opinion, Exception):
            raise opinion
        findings = tuple(
            Finding(*match.span(), match[0], Kind.PERSON, Level.B, "encoder")
            for name in self.names
            for match in re.finditer(re.escape(name), text, re.IGNORECASE)
        )
        return replace(
            opinion,
            findings=opinion.findings + findings,
            level=max(opinion.level, Level.B if findings else Level.C),
        )
