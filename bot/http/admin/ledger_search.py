"""One page of the ledger, for a bounded amount of decrypting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from pipeline.store.ledger import Filter, Ledger, LedgerEntry

_PAGE_SIZE = 25
_MOST_ENTRIES_READ = 10_000
_MOST_CHARACTERS_READ = 20_000_000
_EXCERPT_CHARACTERS = 400
_BEFORE_A_MATCH = 120


@dataclass(frozen=True, repr=False)
class Excerpt:
    before: str
    match: str = ""
    after: str = ""


@dataclass(frozen=True)
class Found:
    entries: list[tuple[LedgerEntry, Excerpt | None]]
    read: int
    older_than: int | None
    """Where the next page begins. None when nothing older can match."""


async def find(ledger: Ledger, wanted: Filter) -> Found:
    page = partial(_page, wanted, await ledger.oldest_with_text())
    return await ledger.scan(replace(wanted, text=None), page)


def _page(wanted: Filter, oldest_text: int | None, newest_first: Iterator[LedgerEntry]) -> Found:
    pattern = re.compile(re.escape(wanted.text), re.IGNORECASE) if wanted.text else None
    entries: list[tuple[LedgerEntry, Excerpt | None]] = []
    read = characters = 0
    for entry in newest_first:
        if pattern and (oldest_text is None or entry.id < oldest_text):
            break
        if len(entries) == _PAGE_SIZE or read == _MOST_ENTRIES_READ or characters > _MOST_CHARACTERS_READ:
            return Found(entries, read, entry.id + 1)
        texts = [message["content"] for message in reversed(entry.payload or ())]
        read, characters = read + 1, characters + sum(map(len, texts))
        if pattern is None:
            entries.append((entry, Excerpt(_shortened(texts[0])) if texts else None))
        elif match := next(filter(None, map(pattern.search, texts)), None):
            entries.append((entry, _around(match)))
    return Found(entries, read, None)


def _around(match: re.Match[str]) -> Excerpt:
    start = max(match.start() - _BEFORE_A_MATCH, 0)
    before = ("…" if start else "") + match.string[start : match.start()]
    return Excerpt(before, match[0], _shortened(match.string[match.end() :]))


def _shortened(text: str) -> str:
    return text if len(text) <= _EXCERPT_CHARACTERS else text[:_EXCERPT_CHARACTERS] + "…"
