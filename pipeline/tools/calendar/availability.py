"""Which rooms and which times are free."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from pipeline.tools.calendar.event import Event
from pipeline.tools.times.when import HOUR, When

Stretch = tuple[datetime, datetime]
_WORKING_HOURS = (9 * HOUR, 18 * HOUR)
_STEP = timedelta(minutes=30)
_SATURDAY = 5


def seating(rooms: Mapping[str, int], people: int) -> list[str]:
    """The rooms that are large enough, smallest first."""
    return sorted((name for name, seats in rooms.items() if seats >= people), key=rooms.__getitem__)


def is_free(room: str, stretch: Stretch, events: Sequence[Event]) -> bool:
    return not any(event.is_in(room) and event.overlaps(*stretch) for event in events)


def free_stretches(room: str, window: Stretch, events: Sequence[Event]) -> list[Stretch]:
    """`events` is earliest first."""
    start, end = window
    stretches = []
    for event in events:
        if event.is_in(room) and event.overlaps(start, end):
            stretches.append((start, event.start))
            start = event.end
    return [(first, last) for first, last in (*stretches, (start, end)) if first < last]


def working_windows(when: When, now: datetime) -> list[Stretch]:
    """The parts of the named days, within working hours unless the asker named others."""
    first, last = when.period or _WORKING_HOURS
    within = (max(first, _WORKING_HOURS[0]), min(last, _WORKING_HOURS[1]))
    period = within if first < within[1] - HOUR and within[0] < within[1] else (first, last)
    windows = replace(when, period=period).windows(now, 1)
    weekdays = [each for each in windows if each[0].astimezone(now.tzinfo).weekday() < _SATURDAY]
    return [each for each in weekdays or windows if each[1] > now]


def slots(windows: Sequence[Stretch], minutes: int, now: datetime) -> Iterator[Stretch]:
    length = timedelta(minutes=minutes)
    for start, end in windows:
        while start + length <= end:
            if start >= now:
                yield start, start + length
            start += _STEP
