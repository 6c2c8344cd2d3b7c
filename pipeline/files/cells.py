"""A cell's value as a person reads it. The rules know a phone or a card only by all of its digits."""

import re
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from decimal import Decimal

_CONDITION = re.compile(r"\[([<>])(=?)(\d+)\]")
_DECORATION = re.compile(r'\[[^\]]*\]|[_*].|["\\]')
_LABEL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_DIGIT_MASK = re.compile(r"[-+() 0-9#]*[0#]")
_CURRENCY = re.compile(r"(?:NT|US|HK|S)?\$|[€£¥￥]|\b(?:TWD|USD|CNY|RMB|EUR)\b")
_CODE = re.compile(r"0\d|\d+[- ]\d")
_EXACT_BELOW = 1e15


class Shown(float):
    """A number that the file stores as one, and its text if that has a percent or currency sign."""

    text: str


Cell = str | float
Place = tuple[int, int]


@dataclass(repr=False)
class Sheet:
    name: str
    rows: list[list[Cell]] = field(default_factory=list)
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    """The top left and bottom right cell of each range."""
    hidden: bool = False
    decimal_comma: bool = False
    """What to assume of `1.234` when no other cell tells."""


def number_cell(value: float, number_format: str) -> Cell:
    """A number that is padded or broken up by its format is a code or a phone, and so is text."""
    if number_format == "General" and abs(value) < _EXACT_BELOW:
        return float(value)
    text = _number(value, number_format)
    if text.lstrip("-")[:1] in "(+" or _CODE.match(text) or abs(value) >= _EXACT_BELOW:
        return text
    cell = Shown(value)
    cell.text = text
    return cell


def typed_cell(value: object, number_format: str = "General") -> Cell:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return number_cell(value, number_format)
    return "" if value is None else as_shown(value, number_format)


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return cell.text if isinstance(cell, Shown) else _number(cell, "General")


def as_shown(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format)
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds") if value.time() != time() else value.date().isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _number(value: float, number_format: str) -> str:
    # Past 15 digits, a fraction is floating-point noise.
    number = Decimal(int(value) if value == int(value) else f"{value:.15g}")
    section = _section_for(value, number_format)
    pattern = _DECORATION.sub("", section).strip()
    # In quotes or after a backslash, the sign is only a label: 12 shows as 12%.
    if "%" in _LABEL.sub("", section):
        return f"{(number * 100).normalize():f}%"
    # `[$-409]` names a locale, and `[$€-2]` a currency.
    if currency := _CURRENCY.search(section.replace("[$", "[")):
        return f"{currency[0]}{number:,f}"
    if value >= 0 and value == int(value) and _DIGIT_MASK.fullmatch(pattern):
        return _masked(f"{number:f}", pattern)
    return f"{number:f}"


def _section_for(value: float, number_format: str) -> str:
    """Phone formats choose by length: `[<=9999999]###-####;(###) ###-####`."""
    sections = number_format.split(";")
    for section in sections:
        if not (condition := _CONDITION.search(section)):
            return section
        sign, or_equal, bound = condition[1], condition[2], int(condition[3])
        if (value < bound if sign == "<" else value > bound) or (or_equal and value == bound):
            return section
    return sections[-1]


def _masked(digits: str, mask: str) -> str:
    """Fills a mask such as `0000-000-000` from the right. Its first place takes any digits left over."""
    left, shown = list(digits), list(mask)
    places = [at for at, mark in enumerate(mask) if mark in "0#"]
    for at in reversed(places):
        shown[at] = left.pop() if left else mask[at].strip("#")
    shown[places[0]] = "".join(left) + shown[places[0]]
    return "".join(shown)
