"""Times, events and changes in the reader's language and time zone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from config.texts import Language, say
from pipeline.tools.calendar.event import Event, Person
from pipeline.tools.calendar.request import Change
from pipeline.tools.output import literal

_LONGEST_LIST = 20


@dataclass(frozen=True)
class Wording:
    language: Language
    zone: tzinfo | None
    this_year: int

    def say(self, name: str, /, **values: object) -> str:
        return say(self.language, f"calendar.{name}", **values)

    def day(self, day: date) -> str:
        weekday = self.say("weekdays").split()[day.weekday()]
        month = self.say("months").split()[day.month - 1]
        text = self.say("day", weekday=weekday, month=month, day=day.day)
        return text if day.year == self.this_year else self.say("day_in_year", day=text, year=day.year)

    def days(self, first: date, last: date) -> str:
        return self.day(first) if first == last else f"{self.day(first)} – {self.day(last)}"

    def hours(self, start: datetime, end: datetime) -> str:
        start, end = start.astimezone(self.zone), end.astimezone(self.zone)
        last_day = "" if start.date() == end.date() else f"{self.day(end.date())} "
        return f"{start:%H:%M}–{last_day}{end:%H:%M}"

    def time(self, start: datetime, end: datetime) -> str:
        return f"{self.day(start.astimezone(self.zone).date())} {self.hours(start, end)}"

    def joined(self, texts: Iterable[str]) -> str:
        return self.say("comma").join(texts)

    def names(self, people: Iterable[Person]) -> str:
        return self.joined(literal(each.name) for each in people)

    def event(self, event: Event) -> str:
        parts = [self.say("title", title=literal(event.title)), self.time(event.start, event.end)]
        if event.room:
            parts.append(self.say("in_room", room=literal(event.room)))
        if event.guests:
            parts.append(self.say("with_guests", guests=self.names(event.guests)))
        return self.say("pause").join(parts)

    def numbered(self, events: Sequence[Event]) -> str:
        lines = [f"{number}. {self.event(event)}" for number, event in enumerate(events[:_LONGEST_LIST], 1)]
        if len(events) > _LONGEST_LIST:
            lines += ["", self.say("more", total=len(events))]
        return "\n".join(lines)

    def change(self, change: Change, tense: str) -> str:
        """`tense` is `ask` or `did`."""
        tool, old, new = change.request.tool, change.old, change.new
        if tool == "cancel_event" and len(old) > 1:
            return self.say(
                f"{tense}_cancel_events", events="\n".join(f"- {self.event(each)}" for each in old)
            )
        if tool == "move_event" and new:
            room = self.say("pause") + self.say("in_room", room=literal(new.room)) if new.room else ""
            return self.say(
                f"{tense}_move_event", event=self.event(old[0]), to=self.time(new.start, new.end) + room
            )
        return self.say(f"{tense}_{tool}", event=self.event(new or old[0]))
