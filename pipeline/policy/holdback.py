"""Finds the end of an unfinished reply that more text could still turn into something private."""

import re
from collections.abc import Callable

from pipeline.guard.disguises import DIGIT_WORD
from pipeline.guard.normalise import Folded

_LOOK_BACK = 160
_LONGEST_NUMBER = 80
"""An IBAN with a space after every character fits."""
_REACH = 20
"""How far the next group of a number, or a label after it, may stand."""

_WORD = re.compile(r"[!-~\ufffc]+")
_SPELLED_NUMBER = re.compile(rf"(?:(?:{DIGIT_WORD})(?:, ?|[ -])?)+[a-z]{{0,5}}\Z", re.ASCII)
_NUMBER_LIKE = re.compile(r"\d|^[+(]+$")
_LETTER_IN_A_CELL = re.compile(r"(?:(?<=\| )|\|)[a-z] ?(?:\||\Z)")
_UNCLOSED = re.compile(  # A key block's frame, or a quoted value that may be a passphrase.
    r"""-----[be][a-z0-9 -]{0,50}(?:\n[a-z-]+:.*)*\s*\S{0,16}\Z"""
    r"""|(?:(?<=[:=是为])|(?<=[:=] )|(?<=\bis ))(?:"[^"\n]{0,100}|'[^'\n]{0,100}|「[^」\n]{0,100})\Z"""
)
_LISTED_WORDS = re.compile(  # An app password or a recovery phrase, after its label.
    r"""(?:(?:pass|password|pwd|密码)(?:=|: ?|是 ?)["']?((?:[a-z]{4} ){1,3}[a-z]{0,4})"""
    r"""|(?:phrase|words|mnemonic|助记词)(?: is |:\s{0,2}| ?= ?|是 ?)["']?"""
    r"""((?:[a-z]{3,8}\s){1,11}[a-z]{0,8}))\Z"""
)
_OPEN_MARKUP = re.compile(r"""(?:<[a-z]+ [a-z-]+(?:=[^<>\n]*)?|<[a-z]+ |<!--[^<>\n]*|\]\([^()\n]*)\Z""")


def unsettled_from(text: str, known_term_from: Callable[[str], int]) -> int:
    """Where to cut. `known_term_from` says where a text ends in the beginning of a known term."""
    text = _without_open_markup(text)
    text = text[: _word_start(text, min(_pattern_from(text), known_term_from(text)))]
    # What is held may turn out to be an escape or a tag, with a term going on across it.
    text = _without_open_markup(text)
    return len(text[: _word_start(text, known_term_from(text))].rstrip("*_~|`"))


def _without_open_markup(text: str) -> str:
    markup = _OPEN_MARKUP.search(text, max(len(text) - _LOOK_BACK, 0))
    return text[: markup.start()] if markup else text


def _pattern_from(text: str) -> int:
    """Where the text ends in what a rule may yet match."""
    offset = _word_start(text, max(len(text) - _LOOK_BACK, 0))
    tail = Folded(text[offset:])
    held = len(tail.text)
    for ending in (_UNCLOSED, _SPELLED_NUMBER, _LISTED_WORDS):
        if match := ending.search(tail.text):
            held = min(held, match.start(match.lastindex or 0))
    for word in reversed(list(_WORD.finditer(tail.text))):
        growing = word.end() == len(tail.text)
        in_reach = held - word.end() <= _REACH and len(tail.text) - word.end() <= _LONGEST_NUMBER
        is_part = _NUMBER_LIKE.search(word[0]) or _LETTER_IN_A_CELL.match(tail.text, word.start())
        if growing or (in_reach and is_part):
            held = min(held, word.start())
    return offset + tail.original_span(held, held + 1)[0] if held < len(tail.text) else len(text)


def _word_start(text: str, index: int) -> int:
    while 0 < index < len(text) and _WORD.fullmatch(text[index - 1 : index + 1]):
        index -= 1
    return index
