"""Folds away the differences that do not change what a text says, and maps offsets back."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import opencc
from propcache import cached_property

from pipeline.text import HAN, HAN_RANGE

Span = tuple[int, int]
Edit = tuple[int, int, str]

_LOOKALIKES = {"‘": "'", "’": "'", "“": '"', "”": '"', "−": "-", "\t": "\t", "\n": "\n"}
_ACCENTS = range(0x0300, 0x0370)
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0"
_THAI_TO_MYANMAR = range(0x0E00, 0x10A0)
_FIRST_EAST_ASIAN = 0x2E80


@cache
def _simplified() -> dict[str, str]:
    """One character at a time, so that a name folds alike whatever stands beside it."""
    characters = [chr(code) for code in range(ord(HAN_RANGE[0]), ord(HAN_RANGE[-1]) + 1)]
    column = "\n".join(characters)
    for conversion in ("tw2s", "hk2s", "tw2s"):
        column = opencc.OpenCC(conversion).convert(column)
    return {old: new for old, new in zip(characters, column.split("\n"), strict=True) if old != new}


def _is_invisible(character: str) -> bool:
    return (
        unicodedata.category(character) in ("Cf", "Me")
        or ord(character) in _ACCENTS
        or character in _BLANK_LETTERS
        or "VARIATION SELECTOR" in unicodedata.name(character, "")
    )


def _fold_plain(character: str) -> str:
    if character in _LOOKALIKES:
        return _LOOKALIKES[character]
    if character.isspace():
        return " "
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    if unicodedata.category(character) == "Pd":
        return "-"
    if unicodedata.category(character) == "Cs":
        return "\ufffd"  # Half a surrogate pair cannot be encoded for the matchers.
    if HAN.match(character):
        return _simplified().get(character, character)
    return "" if _is_invisible(character) else character


class _FoldTable(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character in "™℠" or (character.isdigit() and not character.isdecimal()):
            return character  # Spelled out, ™, ² or ① would join the word beside it.
        plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
        self[code] = unicodedata.normalize("NFC", "".join(map(_fold_plain, plain)))
        return self[code]


@cache
def _table() -> _FoldTable:
    return _FoldTable()


def fold(text: str) -> str:
    """Lower case, half width, Simplified, without accents or invisible characters."""
    return text.lower() if text.isascii() and text.isprintable() else text.translate(_table())


def is_spaced_script(character: str) -> bool:
    """Whether this is a letter or digit of a script that puts spaces between words."""
    return (
        character.isalnum() and ord(character) < _FIRST_EAST_ASIAN and ord(character) not in _THAI_TO_MYANMAR
    )


class Folded:
    """A text beside its folded form, in which each of `escapes` stands as what it reads as."""

    def __init__(self, original: str, escapes: Sequence[Edit] = ()) -> None:
        self.original = original
        self._escapes = escapes
        self._escape_ends = {start: end for start, end, _ in escapes}
        self.text = "".join(self._pieces()) if escapes else fold(original)

    def _pieces(self) -> list[str]:
        """The folded form of each original character."""
        pieces = list(map(_table().__getitem__, map(ord, self.original)))
        for start, end, plain in self._escapes:
            pieces[start:end] = [fold(plain), *[""] * (end - start - 1)]
        return pieces

    @cached_property
    def _ends(self) -> list[int]:
        """For each original character, where its folded form ends."""
        return list(accumulate(map(len, self._pieces())))

    @cached_property
    def utf8(self) -> bytes:
        return self.text.encode()

    @cached_property
    def _utf8_ends(self) -> list[int]:
        return list(accumulate(map(len, map(str.encode, self.text))))

    def index_of_byte(self, offset: int) -> int:
        """Turns an offset into `utf8` into one into `text`."""
        return offset if self.text.isascii() else bisect_right(self._utf8_ends, offset)

    def original_span(self, start: int, end: int) -> Span:
        """The original characters behind a non-empty span of the folded text."""
        if self.original.isascii() and not self._escapes:
            return start, end
        last = bisect_left(self._ends, end)
        last = self._escape_ends.get(last, last + 1)
        while last < len(self.original) and ord(self.original[last]) in _ACCENTS:
            last += 1
        return bisect_right(self._ends, start), last

    def cased(self, start: int, end: int) -> str:
        """A span of the folded text, with the capitals that were typed."""
        typed = self.original_of(start, end)
        if len(typed) == end - start and typed.isascii():
            return typed
        letters = ((self.text[at], self.original_of(at, at + 1)) for at in range(start, end))
        return "".join(letter.upper() if source.isupper() else letter for letter, source in letters)

    def original_of(self, start: int, end: int) -> str:
        return self.original[slice(*self.original_span(start, end))]
