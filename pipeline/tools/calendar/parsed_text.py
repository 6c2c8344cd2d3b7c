"""A message taken apart into its verbs, times, rooms and people, and the words that remain."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Self

from pipeline.guard.normalise import Folded
from pipeline.tools.calendar import keywords
from pipeline.tools.calendar.event import Person
from pipeline.tools.calendar.people import Directory, Mention
from pipeline.tools.times.patterns import CONSUMED, is_number, whole
from pipeline.tools.times.reading import Reading, normalise, read_folded
from pipeline.tools.times.when import When
from pipeline.tools.words import find, occurrences


@dataclass(frozen=True, repr=False)
class ParsedText:
    typed: str
    """On one line."""
    now: datetime
    directory: Directory
    rooms: Mapping[str, int]
    names: Sequence[str] = ()
    """What the judge or the model took for a person."""

    @cached_property
    def folded(self) -> Folded:
        return Folded(self.typed)

    @property
    def text(self) -> str:
        """Folded. Every offset here is into this."""
        return self.folded.text

    def part(self, start: int, end: int | None = None) -> Self:
        end = len(self.text) if end is None else end
        return replace(self, typed=self.folded.original_of(start, end).strip() if start < end else "")

    @cached_property
    def verbs(self) -> list[keywords.Verb]:
        return keywords.verbs_in(self.text)

    @cached_property
    def _room_spans(self) -> dict[tuple[int, int], str]:
        """Longest name first, for a company with both "Lotus" and "Lotus 2"."""
        names = sorted(self.rooms, key=len, reverse=True)
        return {match.span(): name for name in names for match in occurrences(normalise(name), self.text)}

    @property
    def room(self) -> str | None:
        return next(iter(self._room_spans.values()), None)

    @cached_property
    def _seat_spans(self) -> dict[tuple[int, int], int]:
        counts = ((match.span(), match[match.lastindex or 0]) for match in keywords.SEATS.finditer(self.text))
        return {span: whole(count) for span, count in counts if is_number(count)}

    @property
    def seats(self) -> int:
        return max(self._seat_spans.values(), default=0)

    @cached_property
    def time(self) -> Reading:
        return read_folded(_blanked(self.text, [*self._room_spans, *self._seat_spans]), self.now)

    def wanted_time(self, copied: str = "") -> When:
        """Where the request names several times, the model's copy says which. An impossible one is none."""
        when = self.time.when
        if self.time.several and (phrase := find(copied, self.text)):
            own = self.part(*phrase.span()).time
            if own.when.names_a_time and not own.several:
                return own.when.over(when)
        return replace(when, clock=None, day=None, span=None, period=None) if self.time.impossible else when

    @cached_property
    def mentions(self) -> list[Mention]:
        return self.directory.mentions(self.folded, self.time.rest, self.names)

    @property
    def calendar_owners(self) -> tuple[Person, ...]:
        return self.directory.calendar_owners(self.folded, self.time.rest, self.names)

    @cached_property
    def subject(self) -> str:
        """The text with CONSUMED over its verbs, times and rooms."""
        return _blanked(self.time.rest, ((verb.start, verb.end) for verb in self.verbs))

    @cached_property
    def rest(self) -> str:
        """With CONSUMED over its people too."""
        return _blanked(self.subject, ((mention.start, mention.end) for mention in self.mentions))


def _blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    for start, end in spans:
        text = text[:start] + CONSUMED * (end - start) + text[end:]
    return text
