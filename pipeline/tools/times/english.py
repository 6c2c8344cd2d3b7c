"""Times as people type them in English. Within a list, the longer form comes first."""

from dataclasses import replace
from datetime import datetime, timedelta

from pipeline.tools.times import when
from pipeline.tools.times.patterns import CONSUMED, ENGLISH, ENGLISH_HOUR, Match, Rule, number, rule, whole
from pipeline.tools.times.when import AFTERNOON, DAY, EVENING, HOUR, MORNING, Clock, When

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_WEEKDAY = r"((?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)s?\b"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?![:.]\d| ?[ap]m\b)"
_YEAR = r"(?:,? (?P<year>(?:19|20)\d\d)\b)?"
_COUNT = rf"(\d{{1,3}}(?:\.\d+)?|(?:{ENGLISH}|an?)\b)"
_HOURS, _MINUTES = r"(?:hours?|hrs?|h)", r"(?:minutes?|mins?|m)"
_MERIDIEM = r" ?([ap])(?:\.m\.?|m\b)"
_HOUR = rf"(\d\d?|{ENGLISH_HOUR})"
_CLOCK = rf"{_HOUR}(?:[:.](\d\d)| (fifteen|thirty|forty[ -]five))?(?:{_MERIDIEM}|\b)"
_MARKED = r"(?=\w+(?::\d\d\b|(?:[:.]\d\d| fifteen| thirty| forty.five)? ?(?:[ap]\.m|[ap]m\b|o'?clock)))"
_UNTIL = " ?(?:-|~|to|'?till?|until|through) ?"
_NOON = r"(?:12 )?(?:noon|midday)\b"
_GREETED = "(?:morning|afternoon|evening)"
_TWELVE = Clock.of(12, certain=True)
_WEEKS = {"this": 0, "the": 0, "my": 0, "next": 1, "last": -1}
_ZONES = {
    "utc|gmt": "UTC",
    "e[sd]?t|eastern": "America/New_York",
    "p[sd]?t|pacific": "America/Los_Angeles",
    "ces?t": "Europe/Berlin",
    "bst": "Europe/London",
    "jst": "Asia/Tokyo",
    "sgt": "Asia/Singapore",
}


def _count(text: str) -> float:
    return 1 if text in ("a", "an") else number(text)


def _days(match: Match) -> int:
    return int(_count(match[1])) * (7 if match[2] == "week" else 1)


def _date(match: Match, now: datetime) -> When:
    month = _MONTHS.index(match["month"][:3]) + 1
    return when.day_of_year(now, whole(match["year"]), month, int(match["day"]))


def _slashed_date(match: Match, now: datetime) -> When:
    """Month first, unless that cannot be."""
    first, second = int(match[1]), int(match[2])
    month, day = (first, second) if first <= 12 else (second, first)
    return when.day_of_year(now, whole(match[3]), month, day)


def _weekday(match: Match, now: datetime) -> When:
    weekday = _WEEKDAYS.index(match[2][:3])
    if match[1] == "last":
        return when.in_days(now, -((now.weekday() - weekday) % 7 or 7))
    return when.on(when.in_week(now, 1, weekday)) if match[1] == "next" else When(weekday=weekday)


def _weeks_after_weekday(match: Match, now: datetime) -> When:
    return when.in_days(now, _days(match) + (_WEEKDAYS.index(match[3][:3]) - now.weekday()) % 7)


def _clock(hour: str, digits: str | None, words: str | None, meridiem: str | None) -> Clock:
    hours, minutes = whole(hour), whole(digits or words)
    if meridiem and hours <= 12:
        return Clock.of(hours % 12 + (12 if meridiem == "p" else 0), minutes, certain=True)
    return Clock.of(hours, minutes, certain=hour.startswith("0"))


def _at(match: Match, _: datetime) -> When:
    return When(clock=_clock(*match.groups()))


def _range(match: Match, _: datetime) -> When:
    return When(clock=_clock(*match.groups()[:4]), until=_clock(*match.groups()[4:]))


def _near_the_hour(match: Match, _: datetime) -> When:
    hour = _clock(match[2], None, None, match[3])
    offset = {"half past": 30, "quarter past": 15, "quarter to": -15}[match[1]]
    return When(clock=replace(hour, minutes=hour.minutes + offset))


def _open_ended(match: Match, _: datetime) -> When:
    edge = _clock(*match.groups()[1:]).readings()[0]
    return When(period=(edge, DAY) if match[1] == "after" else (0, edge))


def _zone_rule(names: str, zone: str) -> Rule:
    return rule(rf"(?<={CONSUMED}) ?(?:{names})\b", lambda *_: When(zone=zone))


LENGTHS = [
    rule(rf"\b{_COUNT} (week)s? (?:on|from) {_WEEKDAY}", _weeks_after_weekday),
    rule(
        rf"\b{_COUNT} (day|week)s? from (today|now|tomorrow)\b",
        lambda m, now: when.in_days(now, _days(m) + (m[3] == "tomorrow")),
    ),
    rule(r"\b(?:1|one)[ -]?(?:on|to|-|:)[ -]?(?:1|one)\b(?!:)", lambda *_: When()),
    rule(rf"\b(?:{_COUNT} ?(?:people|persons|ppl|pax|seats|of us))\b", lambda *_: When()),
    rule(r"\bin half an hour\b", lambda _, now: when.in_minutes(now, 30)),
    rule(rf"\bin {_COUNT} ?{_HOURS}\b", lambda m, now: when.in_minutes(now, int(_count(m[1]) * HOUR))),
    rule(rf"\bin {_COUNT} ?{_MINUTES}\b", lambda m, now: when.in_minutes(now, int(_count(m[1])))),
    rule(rf"\bin {_COUNT} (day|week)s?\b", lambda m, now: when.in_days(now, _days(m))),
    rule(
        rf"\bnext {_COUNT} (day|week)s\b",
        lambda m, now: When(span=(now.date(), now.date() + timedelta(days=_days(m)))),
    ),
    rule(r"\bhalf[ -](?:an[ -])?(?:hour|hr)\b", lambda *_: When(minutes=30)),
    rule(
        rf"\b{_COUNT} (?:{_HOURS} and a half|and a half {_HOURS})\b",
        lambda m, _: When(minutes=int(_count(m[1]) * HOUR) + 30),
    ),
    rule(
        rf"\b{_COUNT}[ -]?{_HOURS}(?:(\d\d)m?| (?:and )?(\d\d?) ?{_MINUTES})?\b",
        lambda m, _: When(minutes=int(_count(m[1]) * HOUR) + whole(m[2] or m[3])),
    ),
    rule(rf"\b(\d{{1,3}}|{ENGLISH})[ -]?{_MINUTES}\b", lambda m, _: When(minutes=whole(m[1]))),
    rule(rf"\b{_COUNT} (day|week)s?\b", lambda m, _: When(days=_days(m))),
]

DAYS = [
    rule(
        r"\b(\d{4})[-/](\d\d?)[-/](\d\d?)(?:t(?=\d)|\b)",
        lambda m, now: when.day_of_year(now, int(m[1]), int(m[2]), int(m[3])),
    ),
    rule(rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}", _date),
    rule(rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}", _date),
    rule(r"\b(\d\d?)/(\d\d?)(?:/(\d{4}))?\b", _slashed_date),
    rule(
        r"\b(?:the|day) (\d\d?)(?:st|nd|rd|th)\b(?! floor)",
        lambda m, now: when.day_of_month(now, int(m[1])),
    ),
    rule(r"\bday after (?:tomorrow|tmrw?)\b", lambda _, now: when.in_days(now, 2)),
    rule(r"\b(?:tomm?orr?ow|tmrw?|tmw|tomoz)s?\b", lambda _, now: when.in_days(now, 1)),
    rule(r"\byesterday\b", lambda _, now: when.in_days(now, -1)),
    rule(r"\btonight\b", lambda _, now: replace(when.in_days(now, 0), period=EVENING)),
    rule(r"\btodays?\b|\bthis(?= (?:morning|afternoon|evening))", lambda _, now: when.in_days(now, 0)),
    rule(r"\b(?:right )?now\b(?![ ,]+\w)", lambda _, now: when.in_minutes(now, 1)),
    rule(rf"\b(?:(next|last|this) )?(?:coming )?{_WEEKDAY}", _weekday),
    rule(r"\bweek after next\b", lambda _, now: when.week(now, 2)),
    rule(r"\b(this|the|next|last) weekend\b", lambda m, now: when.week(now, _WEEKS[m[1]], 5)),
    rule(r"\b(this|the|my|next|last) (?:week|wk)\b", lambda m, now: when.week(now, _WEEKS[m[1]])),
    rule(r"\b(this|next|last) month\b", lambda m, now: when.month(now, _WEEKS[m[1]])),
]

CLOCKS = [
    rule(rf"\b(half past|quarter past|quarter to) {_HOUR}(?:{_MERIDIEM}|\b)", _near_the_hour),
    rule(rf"\b{_CLOCK}{_UNTIL}{_CLOCK}", _range),
    rule(rf"\b{_CLOCK}{_UNTIL}{_NOON}", lambda m, _: When(clock=_clock(*m.groups()), until=_TWELVE)),
    rule(rf"\b{_NOON}{_UNTIL}{_CLOCK}", lambda m, _: When(clock=_TWELVE, until=_clock(*m.groups()))),
    rule(rf"\bbetween {_CLOCK} and {_CLOCK}", _range),
    rule(rf"\b(after|before) {_NOON}", lambda m, _: When(period=AFTERNOON if m[1] == "after" else MORNING)),
    rule(rf"\b(after|before) {_CLOCK}", _open_ended),
    rule(rf"\b(\d\d?)(\d\d)(){_MERIDIEM}", _at),
    rule(rf"\b{_MARKED}{_CLOCK}(?: ?o'?clock)?", _at),
    rule(rf"\b{_NOON}", lambda *_: When(clock=_TWELVE)),
    rule(r"\bmidnight\b", lambda *_: When(clock=Clock.of(24))),
    rule(rf"(?:\b(?:at|around|from|starting) |@ ?){_CLOCK}", _at),
    rule(rf"\bfor {_CLOCK}(?= (?:on |in the )?(?:{CONSUMED}|morning|afternoon|evening))", _at),
    rule(rf"(?:\bat |(?<={CONSUMED}) )([012]?\d)([0-5][05])\b()()", _at),
    rule(rf"(?:(?<={CONSUMED})(?:'s|,)? |\bmy )(?=\d){_CLOCK}", _at),
    *(_zone_rule(names, zone) for names, zone in _ZONES.items()),
]

PERIODS = [
    rule(rf"\bgood {_GREETED}\b|^{_GREETED}(?= ?[!,.]| all\b| team\b)", lambda *_: When()),
    rule(r"\ball[ -]day\b", lambda *_: When(period=(0, DAY))),
    rule(r"\b(?:morning|before lunch)\b|(?=\bbreakfast\b)", lambda *_: When(period=MORNING)),
    rule(r"\b(?:afternoon|after lunch)\b", lambda *_: When(period=AFTERNOON)),
    rule(r"\b(?:evening|night|after work)\b|(?=\bdinner\b)", lambda *_: When(period=EVENING)),
]
