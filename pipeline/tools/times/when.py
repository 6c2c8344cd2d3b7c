"""What a text says about time, and how that turns into a start and an end."""

from dataclasses import dataclass, fields, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Self
from zoneinfo import ZoneInfo

HOUR = 60
DAY = 24 * HOUR
_HALF_DAY = 12 * HOUR
_EARLIEST_BARE_MORNING = 8 * HOUR

Period = tuple[int, int]
"""From and to, in minutes since midnight."""
MORNING: Period = (0, 12 * HOUR)
MIDDAY: Period = (11 * HOUR, 14 * HOUR)
AFTERNOON: Period = (12 * HOUR, 18 * HOUR)
EVENING: Period = (17 * HOUR, DAY)


class NoSuchTime(ValueError):
    """The clocks skip it when daylight saving begins."""


@dataclass(frozen=True)
class Clock:
    minutes: int
    certain: bool
    """False for a "3" that may be morning or afternoon."""

    @classmethod
    def of(cls, hour: int, minute: int = 0, *, certain: bool = False) -> Self:
        if hour > 24 or minute > 59:
            raise ValueError("not a time of day")
        return cls(hour * HOUR + minute, certain or not 1 <= hour <= 12)

    def readings(self) -> list[int]:
        """The likeliest in an office comes first."""
        if self.certain:
            return [self.minutes]
        early = self.minutes % _HALF_DAY
        both = [early, early + _HALF_DAY]
        return [*(both if early >= _EARLIEST_BARE_MORNING else both[::-1]), early + DAY]


@dataclass(frozen=True)
class When:
    day: date | None = None
    span: tuple[date, date] | None = None
    """The first and last of all the days that were named."""
    weekday: int | None = None
    """Named without its week."""
    clock: Clock | None = None
    until: Clock | None = None
    period: Period | None = None
    minutes: int | None = None
    days: int | None = None
    """A length, as in "a week later"."""
    zone: str | None = None

    @property
    def names_a_time(self) -> bool:
        return bool(self.span or self.clock or self.period)

    def over(self, earlier: Self) -> Self:
        """A copy whose unset fields are filled from `earlier`."""
        if self.clock or self.minutes:
            earlier = replace(earlier, until=None, minutes=earlier.length)
        if self.period and not self.clock and earlier.clock and earlier.clock.certain:
            earlier = replace(earlier, clock=None, until=None)
        if self.span:
            earlier = replace(earlier, day=None)
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        return replace(earlier, **{name: value for name, value in given.items() if value is not None})

    @property
    def time_of_day(self) -> int | None:
        if self.clock is None:
            return 12 * HOUR if self.period == MIDDAY else None
        readings = self.clock.readings()
        if self.period:
            readings = [each for each in readings if self.period[0] <= each <= self.period[1]] or readings
        if self.until and self.until.certain:
            before = [each for each in readings if each < self.until.minutes]
            readings = [max(before)] if before else readings
        return readings[0]

    @property
    def length(self) -> int | None:
        """In minutes on the wall clock."""
        if self.until is None or (start := self.time_of_day) is None:
            return self.minutes
        return min((end - start) % DAY or DAY for end in self.until.readings())

    def slot(self, now: datetime, default_minutes: int) -> tuple[datetime, datetime] | None:
        """Start and end in UTC, or None if the text leaves the start open. Raises NoSuchTime."""
        if (minutes := self.time_of_day) is None or (self.span and not self.day):
            return None
        zone = ZoneInfo(self.zone) if self.zone else now.tzinfo
        day = self.day or now.astimezone(zone).date()
        if self.day is None and instant(day, minutes, zone) < now:
            day += timedelta(days=1)
        start = instant(day, minutes, zone)
        if start.astimezone(zone).replace(tzinfo=None) != _on_the_wall(day, minutes):
            raise NoSuchTime
        if self.until:
            return start, instant(day, minutes + (self.length or 0), zone)
        return start, start + timedelta(minutes=self.minutes or default_minutes)

    def windows(self, now: datetime, default_days: int) -> list[tuple[datetime, datetime]]:
        """For each day that is meant, the part of it that is meant."""
        today = now.date()
        first, last = self.span or (today, today + timedelta(days=default_days - 1))
        start, end = self.period or (0, DAY)
        if self.clock and (minutes := self.time_of_day) is not None:
            start, end = minutes, minutes + (self.length or HOUR)
        zone = ZoneInfo(self.zone) if self.zone else now.tzinfo
        days = (first + timedelta(days=offset) for offset in range((last - first).days + 1))
        return [(instant(day, start, zone), instant(day, end, zone)) for day in days]


def on(day: date) -> When:
    return When(day=day, span=(day, day))


def in_days(now: datetime, days: int) -> When:
    return on(now.date() + timedelta(days=days))


def in_minutes(now: datetime, minutes: int) -> When:
    then = (now.astimezone(UTC) + timedelta(minutes=minutes)).astimezone(now.tzinfo)
    return replace(on(then.date()), clock=Clock.of(then.hour, then.minute, certain=True))


def in_week(now: datetime, weeks: int, weekday: int) -> date:
    """Weeks begin on Monday."""
    return now.date() + timedelta(days=7 * weeks + weekday - now.weekday())


def week(now: datetime, weeks: int, first_weekday: int = 0) -> When:
    """Of this week, only what is left."""
    first = max(first_weekday, now.weekday()) if weeks == 0 else first_weekday
    return When(span=(in_week(now, weeks, first), in_week(now, weeks, 6)))


def month(now: datetime, months: int) -> When:
    first = _first_of_month(now, months) if months else now.date()
    return When(span=(first, _first_of_month(now, months + 1) - timedelta(days=1)))


def day_of_month(now: datetime, day: int, months: int | None = None) -> When:
    months = int(day < now.day) if months is None else months
    return on(_first_of_month(now, months).replace(day=day))


def day_of_year(now: datetime, year: int | None, month: int, day: int) -> When:
    """Without a year, a date that passed lately is taken as past, and one long past as next year's."""
    long_past = now.month - month > 3
    return on(date(year or now.year + long_past, month, day))


def instant(day: date, minutes: int, zone: tzinfo | None) -> datetime:
    """An hour that the clocks repeat is taken the first time round."""
    return _on_the_wall(day, minutes).replace(tzinfo=zone).astimezone(UTC)


def _on_the_wall(day: date, minutes: int) -> datetime:
    return datetime.combine(day, time()) + timedelta(minutes=minutes)


def _first_of_month(now: datetime, months: int) -> date:
    years, index = divmod(now.month - 1 + months, 12)
    return date(now.year + years, index + 1, 1)
