"""Numbers and dates as people type them. What one cell leaves open, its column or its table decides."""

import calendar
import re
import unicodedata
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

_CURRENCY = r"(?:NT|US|HK|AU|[SACR])?\$|[€£¥₩₹]|TWD|NTD|USD|CNY|RMB|EUR|GBP|JPY|HKD|SGD|CHF"
_NUMBER = re.compile(
    rf"'?(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<inner_open>\()?(?P<late_sign>-)? ?"
    r"(?P<digits>\d[\d.,' ]*?|[.,]\d+)(?P<exponent>[eE][-+]?\d{1,2})?"
    r"(?: ?(?P<scale>[千萬万億亿]|百[萬万])|(?P<k>[kK]))?"
    rf"(?: ?(?P<after>%|{_CURRENCY}|[元圓块塊個个件台箱人天])| (?P<unit>[A-Za-z]{{1,5}}))?(?P<end>[-)])?"
)
_DECIMAL_POINT = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:(?:,\d\d)*,\d{3}|(?:[,' ]\d{3})+))?(?:\.\d*)?")
_SWAPPED_MARKS = str.maketrans(".,", ",.")
_GROUPING = str.maketrans("", "", ",' ")
_SCALES = {"千": 3, "萬": 4, "万": 4, "百萬": 6, "百万": 6, "億": 8, "亿": 8}
_EXACT_DIGITS = 15
_MISSING = re.compile(
    r"[-–—_/?. ]*|n[/.]?a\.?|null|none|nan|tb[dc]|#[a-z/0]+[!?]?|[無无]|待定", re.IGNORECASE
)

MONTHS = [name.lower() for name in calendar.month_name[1:]]
_TIME = re.compile(
    r"[ T,]+(?P<half>[上下]午)? ?(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r" ?(?P<m>[AaPp][Mm])? ?(?:Z|UTC|[-+]\d\d:?\d\d)?$"
)
_WEEKDAY = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | ?\(?(?:星期|[週周])[一二三四五六日]\)?|\(.\)$"
)
_YEAR_FIRST = re.compile(r"(?:民[國国] ?)?(\d{3,4}) ?([-/.年]) ?(\d{1,2}) ?(?:\2|月) ?(\d{1,2}) ?[日號号]?")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
_DAY_THEN_NAME = re.compile(
    r"(?P<day>\d{1,2})(?:st|nd|rd|th)?[-/. ]*(?P<month>[a-z]{3,9})[-/., ]*(?P<year>\d{4}|\d\d)"
)
_NAME_THEN_DAY = re.compile(
    r"(?P<month>[a-z]{3,9})[-. ]*(?P<day>\d{1,2})(?:st|nd|rd|th)?[-, ]+(?P<year>\d{4}|\d\d)"
)
_MINGUO_YEARS, MINGUO_EPOCH = range(60, 150), 1911
_DATE_TITLE = re.compile(r"(?<![a-z])date(?![a-z])|日期", re.IGNORECASE)
_SERIAL_EPOCH = datetime.fromisoformat("1899-12-30")
_SERIAL_DAYS = (25_569, 73_051)
"""1970 to 2100."""

_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1f\x7f\u200b\u2060\ufeff\U000e0000-\U000e007f]")
_NARROW = {code: code - 0xFEE0 for code in range(0xFF10, 0xFF5B) if chr(code).isalnum()}


class Readings(NamedTuple):
    """A cell's value under each of two conventions. None where it makes no sense under that one."""

    first: float | str | None
    """With a decimal point, or with the day before the month."""
    second: float | str | None
    """With a decimal comma, or with the month before the day."""
    unit: str = ""


def as_plain_text(text: str) -> str:
    """So that cells which look the same are the same to a query."""
    if not (text.isascii() and text.isprintable()):
        text = _UNSEEN.sub("", text).translate(_NARROW)
    return " ".join(text.split())


def serial_dates(title: str, numbers: list[Any]) -> list[str | None] | None:
    """A column of dates that lost its format holds Excel's counts of days."""
    first, last = _SERIAL_DAYS
    if not _DATE_TITLE.search(title) or not all(each is None or first <= each <= last for each in numbers):
        return None
    return [None if each is None else _serial_date(each) for each in numbers]


def _serial_date(days: float) -> str:
    return str(_SERIAL_EPOCH + timedelta(seconds=round(days * 86_400))).removesuffix(" 00:00:00")


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text))


def _plain(text: str) -> str:
    if text.isascii():
        return text
    # Normalising would turn 10⁶ into 106.
    letters = (
        each if unicodedata.category(each) == "No" else unicodedata.normalize("NFKC", each) for each in text
    )
    return "".join(letters).replace("−", "-").replace("–", "-").replace("’", "'")


@lru_cache(maxsize=65_536)
def read_number(text: str) -> Readings | None:
    if len(text) > 40 or not (match := _NUMBER.fullmatch(_plain(text))):
        return None
    digits, in_brackets = match["digits"], bool(match["open"] or match["inner_open"])
    # A leading zero, or more digits than a float keeps, makes it a code.
    is_code = (digits[0] == "0" and digits[1:2].isdigit()) or (
        digits.isdigit() and len(digits) > _EXACT_DIGITS
    )
    is_phone = match["sign"] == "+" and len(digits) > 7 and not set(digits) & set(".,")
    if is_code or is_phone or in_brackets != (match["end"] == ")"):
        return None
    negative = in_brackets or "-" in (match["sign"], match["late_sign"], match["end"])
    exponent = int((match["exponent"] or "e0")[1:]) + _SCALES.get(match["scale"], 3 if match["k"] else 0)
    exponent -= 2 * (match["after"] == "%")
    point, comma = (
        float(f"{'-' * negative}{each.translate(_GROUPING)}e{exponent}")
        if _DECIMAL_POINT.fullmatch(each)
        else None
        for each in (digits, digits.translate(_SWAPPED_MARKS))
    )
    unit = match["before"] or match["after"] or match["unit"] or ""
    return None if point is None and comma is None else Readings(point, comma, unit)


@lru_cache(maxsize=65_536)
def read_date(text: str) -> Readings | None:
    """As `2026-03-01`, or `2026-03-01 09:30:00` with a time other than midnight."""
    if len(text) > 50:
        return None
    text, time = _plain(text), ""
    if clock := _TIME.search(text):
        hour, half = int(clock["hour"]), (clock["m"] or clock["half"] or "").lower()
        hour = hour % 12 + 12 * (half in ("pm", "下午")) if half else hour
        text, time = text[: clock.start()], f" {hour:02}:{clock['minute']}:{clock['second'] or '00'}"
    text = _WEEKDAY.sub("", text.lower())
    if match := _YEAR_FIRST.fullmatch(text):
        year = int(match[1])
        first = second = _iso(year + MINGUO_EPOCH * (year in _MINGUO_YEARS), int(match[3]), int(match[4]))
    elif match := _YEAR_LAST.fullmatch(text):
        left, right, year = int(match[1]), int(match[3]), _full_year(match[4])
        first, second = _iso(year, right, left), _iso(year, left, right)
    elif match := _DAY_THEN_NAME.fullmatch(text) or _NAME_THEN_DAY.fullmatch(text):
        months = (number for number, name in enumerate(MONTHS, 1) if name.startswith(match["month"]))
        first = second = _iso(_full_year(match["year"]), next(months, 0), int(match["day"]))
    else:
        return None
    time = time.removesuffix(" 00:00:00")
    return Readings(first and first + time, second and second + time) if first or second else None


def _full_year(digits: str) -> int:
    """Two digits are read as Windows reads them."""
    year = int(digits)
    return year if len(digits) > 2 else year + (2000 if year < 50 else 1900)


def _iso(year: int, month: int, day: int) -> str | None:
    try:
        return date(year, month, day).isoformat() if 1800 < year < 2200 or year == date.max.year else None
    except ValueError:
        return None
