"""Public names. A model this small tells a name from a word, but cannot remember who is famous."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from config.encoder import WELL_KNOWN
from pipeline.guard.encoder.spans import Span
from pipeline.guard.spans import SpanSet
from pipeline.guard.term_index import Haystack, TermIndex

# Patterns for the names of the files.
EVERY_LIST, NO_BRANDS = "*", "[!b]*"


def read_names(paths: Iterable[Path]) -> list[str]:
    """The files' entries, which are separated by commas or line breaks."""
    entries = (entry for path in paths for entry in re.split("[,\n]", path.read_text(encoding="utf-8")))
    return [entry.strip() for entry in entries if entry.strip()]


def without_well_known(text: str, spans: list[Span], lists: str = EVERY_LIST) -> list[Span]:
    """Drops a span only if all of it lies inside one such name. `lists` chooses among the files."""
    if not spans:
        return spans
    known = SpanSet((start, end) for start, end, _ in well_known_index(lists).search(Haystack(text)))
    return [span for span in spans if not known.contains(span.start, span.end)]


@cache
def well_known_index(lists: str) -> TermIndex[None]:
    return TermIndex((name, None) for name in read_names(WELL_KNOWN.glob(f"{lists}.txt")))
