"""Whether a private string, or a telling part of it, is in a text bound for the cloud."""

import re
from collections.abc import Iterator

from pipeline.guard.normalise import fold
from pipeline.text import HAN_RANGE

_PLACEHOLDER = re.compile(r"\[[A-Z]+(?:_\d+)?\]")
_RUN = re.compile(rf"(?P<han>[{HAN_RANGE}]+)|[^\W_{HAN_RANGE}]+")
_HAN_PAIR = 2
_SHORTEST_WORD = 3
_FRAGMENT = 6


def leaked_part(private: str, text: str, outbound: str) -> str | None:
    """The string itself, else its first part that left, in folded spelling.

    A part that the text also has outside the string counts only if more copies left than stand there.
    """
    whole, sent = fold(private), fold(_PLACEHOLDER.sub("\n", outbound))
    # Ann is not in "planning", unless that is the only place where the text has her.
    as_word = re.compile(rf"(?<![a-z0-9]){re.escape(whole)}(?![a-z0-9])")
    spelling = as_word if as_word.search(fold(text)) else re.compile(re.escape(whole))
    if spelling.search(sent):
        return private
    elsewhere = spelling.sub("\n", fold(text))
    for part in _parts(whole):
        if sent.count(part) > elsewhere.count(part):
            return part
    return None


def _parts(string: str) -> Iterator[str]:
    """Two Chinese characters, a word or number of three or more, or six characters of a longer one."""
    for match in _RUN.finditer(string):
        run = match[0]
        if len(run) >= (_HAN_PAIR if match["han"] else _SHORTEST_WORD):
            size = _HAN_PAIR if match["han"] else min(len(run), _FRAGMENT)
            yield from (run[at : at + size] for at in range(len(run) - size + 1))
