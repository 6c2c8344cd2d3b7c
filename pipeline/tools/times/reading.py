"""Finds every mention of time in a text, and settles what they mean together."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import reduce

from pipeline.guard.normalise import fold
from pipeline.tools.times import chinese, english
from pipeline.tools.times.patterns import CONSUMED
from pipeline.tools.times.when import HOUR, When

# Days go first: 週五十點 is ten on Friday, not fifty o'clock.
_RULES = (
    *(*chinese.DAYS, *chinese.CLOCKS, *chinese.LENGTHS),
    *(*english.LENGTHS, *english.DAYS, *english.CLOCKS),
    *(*chinese.PERIODS, *english.PERIODS),
)
_LONGEST_SPAN = timedelta(days=366)


@dataclass(frozen=True)
class Reading:
    when: When
    rest: str
    """The folded text, as long as before, with CONSUMED over the mentions."""
    several: bool
    """More than one day or hour was named, so `when` is a guess among them."""
    impossible: bool
    """It named something like 30 February or 25:00."""


def normalise(text: str) -> str:
    """Folded and on one line: the form that all time and calendar patterns are matched against."""
    return " ".join(fold(text).split())


def read_time(text: str, now: datetime) -> Reading:
    """`now` is in the zone of whoever wrote the text."""
    return read_folded(normalise(text), now)


def read_folded(text: str, now: datetime) -> Reading:
    rest, impossible = text, False
    found: list[tuple[int, When]] = []
    for rule in _RULES:
        for match in rule.pattern.finditer(rest):
            try:
                found.append((match.start(), rule.meaning(match, now)))
            except ValueError:
                impossible = True
            rest = rest[: match.start()] + CONSUMED * len(match[0]) + rest[match.end() :]
    found.sort(key=lambda mention: mention[0])
    clocks = [at for at, mention in found if mention.clock]
    # The day that goes with an hour stands next to it.
    mentions = [mention for _, mention in sorted(found, key=lambda each: abs(each[0] - (clocks or [0])[0]))]
    when = _time_of_day(mentions)
    days = _days(mentions, when, now)
    if days:
        when = replace(when, day=days[0], span=(min(days), min(max(days), min(days) + _LONGEST_SPAN)))
    return Reading(when, rest, len(set(days)) > 1 or len(clocks) > 1, impossible)


def _time_of_day(mentions: list[When]) -> When:
    """The first mention of each thing wins."""

    def fill(first: When, later: When) -> When:
        gaps = {name: value for name, value in vars(later).items() if getattr(first, name) is None}
        return replace(first, **(gaps | {"until": first.until} if first.clock else gaps))

    return replace(reduce(fill, mentions, When()), weekday=None)


def _days(mentions: list[When], when: When, now: datetime) -> list[date]:
    dated = [mention.day for mention in mentions if mention.day]
    week = next((mention.span for mention in mentions if mention.span and not mention.day), None)
    days = []
    for mention in mentions:
        if mention.weekday is not None:
            # "Monday the 19th" is one day.
            same = next((day for day in dated if day.weekday() == mention.weekday), None)
            days.append(same or _coming(mention.weekday, week[0] if week else _first_day_left(when, now)))
        elif mention.day:
            days.append(mention.day)
    return days


def _first_day_left(when: When, now: datetime) -> date:
    has_passed = when.time_of_day is not None and when.time_of_day < now.hour * HOUR + now.minute
    return now.date() + timedelta(days=has_passed)


def _coming(weekday: int, first: date) -> date:
    return first + timedelta(days=(weekday - first.weekday()) % 7)
