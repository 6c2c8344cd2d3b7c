"""Reads everything that left in a period, and lists the calls in which something is found."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import islice
from typing import Literal, NamedTuple

from pipeline.guard.scanner import Scanner
from pipeline.guard.word_search import WordSearch
from pipeline.store.database import StoreUnavailable
from pipeline.store.ledger import CLOUD_CALL, Filter, LedgerEntry
from pipeline.store.store import Store
from pipeline.store.verify import Verification, verify_ledger

log = logging.getLogger(__name__)
_STEP_SECONDS = 0.25
_STEP_ENTRIES = 5000
_REMEMBERED_TEXTS = 100_000


class Match(NamedTuple):
    start: int
    end: int
    kind: str = ""
    source: str = ""
    """The rule's name, or `glossary`."""


Finder = Callable[[str], Sequence[Match]]


def private_values(scanner: Scanner) -> Finder:
    """What today's rules and glossary would hold back."""
    return lambda text: [Match(f.start, f.end, f.kind.value, f.source) for f in scanner.scan(text)]


def searched_words(search: WordSearch) -> Finder:
    return lambda text: [Match(*span)] if (span := search.find(text)) else []


def remembering(find: Finder) -> Finder:
    """Instructions and history come back in call after call, between the calls of every other chat."""
    known: dict[bytes, Sequence[Match]] = {}

    def find_once(text: str) -> Sequence[Match]:
        digest = blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
        if digest not in known:
            if len(known) == _REMEMBERED_TEXTS:
                known.clear()
            known[digest] = tuple(find(text))
        return known[digest]

    return find_once


class Audit:
    """Holds the numbers of rows and no text, so what is erased afterwards is gone from its result too."""

    def __init__(self, store: Store, wanted: Filter, find: Finder, *, check_chain: bool) -> None:
        self.find = find
        self.started_at = time.time()
        self.state: Literal["reading", "verifying", "done", "stopped", "failed"] = "reading"
        self.total = 0
        self.checked = 0
        self.unreadable = 0
        """Calls whose text has expired, was erased or is damaged."""
        self.hits: list[int] = []
        """Newest first."""
        self.kinds: Counter[str] = Counter()
        """How many of the hits hold each kind of value."""
        self.verification: Verification | None = None
        self._store = store
        self._wanted = replace(wanted, kind=wanted.kind or CLOUD_CALL)
        self._check_chain = check_chain
        self.task = asyncio.create_task(self._run())

    @property
    def is_running(self) -> bool:
        return self.state in ("reading", "verifying")

    def stop(self) -> None:
        if self.is_running:
            self.state = "stopped"
            self.task.cancel()

    async def _run(self) -> None:
        try:
            await self._read()
            if self._check_chain:
                self.state = "verifying"
                self.verification = await verify_ledger(self._store.database)
            self.state = "done"
        except Exception as error:
            self.state = "failed"
            log.error("an audit failed", exc_info=not isinstance(error, StoreUnavailable))

    async def _read(self) -> None:
        """In short steps, each a snapshot of its own: a long one would keep erased text in the log."""
        ledger = self._store.ledger
        wanted = await ledger.pinned(self._wanted)
        self.total = await ledger.count(wanted)
        find = remembering(self.find)
        while last := await ledger.scan(wanted, lambda entries: self._step(entries, find)):
            wanted = replace(wanted, before_id=last)
        self.unreadable = self.total - self.checked

    def _step(self, entries: Iterator[LedgerEntry], find: Finder) -> int | None:
        """Returns the id of the last entry that it read."""
        last, deadline = None, time.monotonic() + _STEP_SECONDS
        for entry in islice(entries, _STEP_ENTRIES):
            last = entry.id
            if entry.is_unreadable:
                self.unreadable += 1
            else:
                if kinds := {match.kind for text in entry.texts for match in find(text)}:
                    self.hits.append(entry.id)
                    self.kinds.update(filter(None, kinds))
                self.checked += 1
            if time.monotonic() > deadline:
                break
        return last
