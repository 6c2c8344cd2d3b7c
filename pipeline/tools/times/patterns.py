"""The building blocks of the time rules: a rule, and numbers below a hundred in English and Chinese."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from pipeline.tools.times.when import When

CONSUMED = "\x01"
"""Overwrites what a rule has read. Later rules may look for it, as in "Friday 10"."""
Match = re.Match[str]


@dataclass(frozen=True)
class Rule:
    pattern: re.Pattern[str]
    meaning: Callable[[Match, datetime], When]


def rule(pattern: str, meaning: Callable[[Match, datetime], When]) -> Rule:
    """The pattern is matched against normalised text. ASCII mode lets `\\b` match beside Chinese."""
    return Rule(re.compile(pattern, re.ASCII), meaning)


_UNITS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_WORDS = {word: value for value, word in enumerate(_UNITS)} | {
    word: 20 + 10 * place for place, word in enumerate(_TENS)
}
_HAN_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "": 0}

ENGLISH_HOUR = "|".join(_UNITS[1:13])
ENGLISH = rf"(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_UNITS[1:10])}))?|{'|'.join(_UNITS[::-1])}"
CHINESE = "[一二三四五六七八九]?十[一二三四五六七八九]?|零?[一二两三四五六七八九]|零"


def number(text: str) -> float:
    """Takes digits, or a match of one of the patterns above."""
    if text[0].isascii():
        return (
            float(text) if text[0].isdigit() else sum(map(_WORDS.__getitem__, text.replace("-", " ").split()))
        )
    tens, ten, units = text.rpartition("十")
    return 10 * (_HAN_DIGITS[tens] or bool(ten)) + _HAN_DIGITS[units[-1:]]


def whole(text: str | None) -> int:
    return int(number(text)) if text else 0


def is_number(text: str) -> bool:
    return bool(re.fullmatch(rf"[0-9]{{1,4}}|{ENGLISH}|{CHINESE}", text))
