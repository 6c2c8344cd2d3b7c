"""Picks out the sentences in a paste of logs or code, where the model would overlook them."""

import re

from pipeline.guard.encoder.tokens import Tokens
from pipeline.guard.spans import SpanSet
from pipeline.text import HAN_RANGE

_SHORTEST_PASTE = 96
_LINE = re.compile(r"[^\r\n]+")
_SENTENCE = re.compile(f"[{HAN_RANGE}]{{2}}|" r"(?<![^ ])(?:[^\W\d_]{1,20}[,.:]? ){3}")
_MACHINE_CHARACTER = re.compile(r"[\d_=<>{}\[\]()/\\|:;\"]")
_MOST_MACHINE_CHARACTERS = 0.15


def prose_positions(text: str, tokens: Tokens) -> list[int]:
    """The tokens on lines of prose. None if the text is short, or mostly prose already."""
    if len(tokens.ids) < _SHORTEST_PASTE:
        return []
    prose = SpanSet(line.span() for line in _LINE.finditer(text) if _is_prose(line[0]))
    positions = [at for at, (_, end) in enumerate(tokens.offsets) if prose.contains(end - 1, end)]
    return positions if len(positions) <= len(tokens.ids) / 2 else []


def _is_prose(line: str) -> bool:
    is_plain = len(_MACHINE_CHARACTER.findall(line)) <= _MOST_MACHINE_CHARACTERS * len(line.strip())
    return is_plain and _SENTENCE.search(line) is not None
