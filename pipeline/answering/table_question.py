"""The words, numbers and dates that a question about a table says, however it spells them."""

import math
import re
from calendar import monthrange
from collections.abc import Collection, Iterator
from datetime import date, timedelta

from pipeline.files.values import MINGUO_EPOCH, MONTHS, read_number
from pipeline.guard.normalise import fold
from pipeline.text import HAN, HAN_RANGE
from pipeline.tools.times.patterns import ENGLISH, number

_WORD = re.compile(rf"[{HAN_RANGE}]+|\d+|[^\W\d_{HAN_RANGE}]+")
_NEGATION = re.compile(r"^(?:un|non)(?=.{3})")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_SCALES = {"十": 10, "dozen": 12, "百": 100, "hundred": 100, "千": 1e3, "k": 1e3, "thousand": 1e3}
_SCALES |= {"万": 1e4, "w": 1e4, "m": 1e6, "million": 1e6, "亿": 1e8, "b": 1e9, "bn": 1e9, "billion": 1e9}
_NUMERAL = re.compile(
    rf"\d+(?:[.,]\d+| \d{{3}}\b)*|\b(?:{ENGLISH})\b|[零一二两三四五六七八九十百千万亿]"
    rf"|(?<![a-z])(?:{'|'.join(filter(str.isascii, _SCALES))})\b",
    re.ASCII,
)
_NUMERALS = re.compile(rf"(?:(?:{_NUMERAL.pattern})(?: and | ?))+", re.ASCII)
_DATE_IN_FIGURES = re.compile(r"\d+(?:[-/]\d+)+|\d+\.\d+\.\d+|\d{4}\.\d\d?\b")
_SHORT_YEAR = re.compile(r"(?<!\d)(\d{2,3})(?= ?年|/\d)|(?:fy ?|'|\d[/.]|[a-z]-)(\d\d)(?!\d)")
_YEARS_FROM_NOW = {
    -2: "前年",
    -1: r"(?:last|previous|prior|past) year|year (?:before|o(?:n|ver) year)|yoy|去年|[上前]一?年|同比",
    0: r"(?:this|current) year|year.to.date|ytd|[今本]年",
    1: "next year|明年",
}
_PARTS_OF_A_YEAR = {
    range(1, 7): r"(?<![a-z])h1|(?:first|1st) half|上半年",
    range(7, 13): r"(?<![a-z])h2|(?:second|2nd|last) half|下半年",
    **{
        range(3 * n - 2, 3 * n + 1): rf"q ?{n}(?!\d)|{n}q|(?:{word}|{n}..) quarter|quarter {n}|[{n}{han}]季"
        for n, word, han in zip((1, 2, 3, 4), _ORDINALS, "一二三四", strict=False)
    },
}
_FROM_TODAY = re.compile(
    r"\b(?:last|this|next|past|previous|current|coming|recent|within|older|ago|overdue|to.date|[mqy]td"
    r"|today|yesterday|tomorrow)\b|[上下本这前近今昨明过内]",
    re.ASCII,
)
_DAYS_IN = {
    1: "day|tomorrow|[天日]",
    7: "week|周|星期|礼拜",
    31: "month|mtd|月",
    92: "quarter|qtd|季",
    366: r"years|(?<![\d上下])(?:\d\d?|[半两二三四五十])年",
}
_NEAR_YEARS = 15
"""A number this close to the present year is taken for a year."""


class Question:
    def __init__(self, text: str, today: date, years_in_table: Collection[int]) -> None:
        # The article would be taken for a grade or a team called A.
        self.text = fold(re.sub(r"\ba\b", " ", text))
        self._today = today
        self._numbers = set(_numbers(self.text))
        self._months = self._named_months()
        self._years = self._named_years(years_in_table)
        self._years_meant = self._years or {today.year, *years_in_table}
        self.counts_from_today = bool(_FROM_TODAY.search(self.text))
        self._reach = timedelta(self._days_from_today() if self.counts_from_today else 0)

    def says_number(self, value: float, *, is_bound: bool) -> bool:
        """As a bound it may be off by one: "more than 3" is `>= 4`."""
        said = {*self._numbers, *(each / 100 for each in self._numbers), *self._months}
        said |= self._years_meant if self._months else self._years
        if self._reach:
            said |= {*range(1, 13), self._today.year - 1, self._today.year}
        steps = (-1, 0, 1) if is_bound else (0,)
        return any(math.isclose(abs(value) + step, each) for each in said for step in steps)

    def says_date(self, year: int, month: int, day: int | None, *, is_bound: bool) -> bool:
        """A bound may be the first or last day of what is named, or the day beside it."""
        length = monthrange(year, month)[1]
        first, last = (date(year, month, min(each, length)) for each in (day or 1, day or length))
        # Today is a bound of "overdue" and "so far", which name no time.
        if (self._reach or (is_bound and day)) and first - self._reach <= self._today <= last + self._reach:
            return True
        if not is_bound:
            return self._says_month(first) and (day is None or day in self._numbers)
        return any(map(self._is_an_edge, (first - timedelta(1), first, last, last + timedelta(1))))

    def _says_month(self, day: date) -> bool:
        return day.month in self._months and day.year in self._years_meant

    def _is_an_edge(self, day: date) -> bool:
        if day.year in self._years and (day.month, day.day) in ((1, 1), (12, 31)):
            return True
        return self._says_month(day) and day.day in (1, monthrange(day.year, day.month)[1], *self._numbers)

    def _named_months(self) -> set[int]:
        """From the first that is named to the last, as in "March to May"."""
        words = [word for word in _WORD.findall(self.text) if len(word) > 2]
        months = [n for n, name in enumerate(MONTHS, 1) if any(map(name.startswith, words))]
        for part, pattern in _PARTS_OF_A_YEAR.items():
            months += part if re.search(pattern, self.text) else ()
        if "月" in self.text or _DATE_IN_FIGURES.search(self.text):
            months += [n for n in range(1, 13) if n in self._numbers]
        return set(range(min(months), max(months) + 1)) if months else set()

    def _named_years(self, in_table: Collection[int]) -> set[int]:
        now = self._today.year
        short = [int("".join(each)) for each in _SHORT_YEAR.findall(self.text)]
        numbers = {*self._numbers, *(each + epoch for each in short for epoch in (2000, MINGUO_EPOCH))}
        years = {int(each) for each in numbers if each in in_table or abs(each - now) <= _NEAR_YEARS}
        steps = {step for step, pattern in _YEARS_FROM_NOW.items() if re.search(pattern, self.text)}
        # "The year before" counts from the year that is named, or else from the present one.
        return years | {year + step for year in (now, *years) for step in steps}

    def _days_from_today(self) -> int:
        """How far "last month" or "within 30 days" can reach."""
        units = [days for days, pattern in _DAYS_IN.items() if re.search(pattern, self.text)]
        count = max((each for each in self._numbers if each <= 366), default=1)
        return int(max(units, default=0) * (max(count, 1) + 1))


def has_words(text: str, value: str) -> bool:
    """Whether a folded text has every word of the value, in any inflection."""
    found = _found_words(text, value)
    return bool(found) and all(found)


def has_a_part(text: str, value: str) -> bool:
    """As "Acme" is of Acme Pumps, and 北部 of 北區."""
    parts = [*HAN.findall(value), *(word for word in _WORD.findall(value) if len(word) > 2)]
    return any(_found_words(text, " ".join(parts)))


def _found_words(text: str, value: str) -> list[bool]:
    words = {form for word in _WORD.findall(text) for form in (word, _NEGATION.sub("", word))}
    return [
        wanted in text if HAN.match(wanted) else any(_is_same_word(wanted, word) for word in words)
        for wanted in _WORD.findall(fold(value))
    ]


def _is_same_word(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    if shorter.isdecimal() or len(shorter) < 3:
        return shorter.lstrip("0") == longer.lstrip("0")
    # The endings may differ, as in "cities" and "city", or "canceled" and "cancelled".
    stem = shorter[: max(len(shorter) - 2, 4)]
    return (longer.startswith(stem) and len(longer) <= 2 * len(stem)) or longer == f"{shorter[:-1]}ies"


def spelled_number(text: str) -> float | None:
    """The value of a text that holds one number, such as "$1.2 million" or 五萬元."""
    runs = _NUMERALS.findall(fold(text))
    return _value(_NUMERAL.findall(runs[0]), decimal_comma=False) if len(runs) == 1 else None


def _numbers(text: str) -> Iterator[float]:
    yield from map(float, re.findall(r"\d+", text))
    yield from (n for n, word in enumerate(_ORDINALS, 1) if word in text)
    for run in _NUMERALS.findall(text):
        numerals = _NUMERAL.findall(run)
        # Where one number ends and the next begins is open, as in "between 5k and 10k" and 三四月.
        for start in range(len(numerals)):
            for end in range(start + 1, min(start + 12, len(numerals)) + 1):
                yield from {_value(numerals[start:end], comma) for comma in (False, True)}


def _value(numerals: list[str], decimal_comma: bool) -> float:
    """Of numerals that form one number, such as "two thousand five hundred", 3.5萬 or 一萬五."""
    parts: list[float] = []
    units = shortened_scale = 0.0
    for numeral in numerals:
        if scale := _SCALES.get(numeral):
            smaller = sum(part for part in parts if part < scale)
            parts = [*(part for part in parts if part >= scale), (smaller + units or 1) * scale]
            units, shortened_scale = 0, 0 if numeral.isascii() else scale / 10
        elif numeral == "零":
            shortened_scale = 0
        elif not numeral[0].isdecimal():
            units = number(numeral)
        elif readings := read_number(numeral):
            units = float((decimal_comma and readings.second) or readings.first or 0)
    return sum(parts) + units * (shortened_scale if shortened_scale and units < 10 else 1)
