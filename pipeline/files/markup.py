"""Writes formatting that carries meaning as plain text, the same way for every format."""

import re
from collections.abc import Iterable

_PLAIN = "0123456789+-−=()"
_RAISED = str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_SAME_ON_THE_LINE = re.compile(r"st|nd|rd|th|\W*")
_STRIKE = "~~"
TICKED, UNTICKED = "☒", "☐"


def styled(text: str, *, raised: bool = False, lowered: bool = False, struck: bool = False) -> str:
    if not (core := text.strip()):
        return text
    marked = core
    if (raised or lowered) and set(core) <= set(_PLAIN):
        marked = core.translate(_RAISED if raised else _LOWERED)
    elif (raised or lowered) and not _SAME_ON_THE_LINE.fullmatch(core):
        marked = f"{'^' if raised else '_'}({core})"
    return text.replace(core, f"{_STRIKE}{marked}{_STRIKE}" if struck else marked, 1)


def joined(pieces: Iterable[str]) -> str:
    """Editors cut a struck word into several runs. The guard needs it in one piece."""
    kept: list[str] = []
    for piece in filter(None, pieces):
        if kept and kept[-1].endswith(_STRIKE) and piece.startswith(_STRIKE):
            kept[-1], piece = kept[-1].removesuffix(_STRIKE), piece.removeprefix(_STRIKE)
        kept.append(piece)
    return "".join(kept)


def link(text: str, address: str) -> str:
    address = address.strip().removeprefix("mailto:").removeprefix("tel:")
    if not address or address.startswith(("#", "data:", "javascript:")) or address.rstrip("/") in text:
        return text
    return f"{text} ({address})"


def table_row(cells: Iterable[str]) -> str:
    """A merged cell is given as its text and then an empty cell for each further column that it covers."""
    texts = [" ".join(cell.split()) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " | ".join(texts)


def tidy_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]
