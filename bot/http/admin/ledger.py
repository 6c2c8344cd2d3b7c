"""The ledger's pages: what left and for whom, searched a bounded part at a time."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from starlette.responses import Response

from bot.http.admin.ledger_view import FILTERS, Excerpt, around, matches_in, opening, view_of
from bot.http.admin.ledger_wording import wording
from bot.http.admin.page import PageError, PageRequest
from pipeline.admin.audit import Finder, remembering
from pipeline.store.ledger import CLOUD_CALL, Filter, Ledger, LedgerEntry
from pipeline.store.verify import verify_ledger

_PAGE_SIZE = 25
_MOST_ENTRIES_READ = 10_000
_MOST_SECONDS = 0.2
_LEAST_CHARACTERS = 100_000
"""One press reads this much, however busy the machine is."""


async def show(request: PageRequest) -> Response:
    view, before = await view_of(request), request.number("before") or None
    found = await _find(request.sluice.store.ledger, replace(view.wanted, before_id=before), view.find)
    found.read += request.number("read")
    found.erased += request.number("erased")
    return await request.render(
        "ledger",
        found=found,
        view=view,
        is_first=before is None,
        workers=[name for name, pool in request.sluice.pools.items() if pool.profile.zone == "cloud"],
        **await wording(request),
    )


async def show_entry(request: PageRequest) -> Response:
    if (entry := await request.sluice.store.ledger.get(request.number("id"))) is None:
        raise PageError(404, "not_found")
    return await request.render("entry", entry=entry, **await wording(request))


async def search(request: PageRequest) -> Response:
    filters = request.fields(*FILTERS)
    return request.redirect("/ledger", search=request.save("words"), who=request.save("person"), **filters)


async def verify(request: PageRequest) -> Response:
    result = await verify_ledger(request.sluice.store.database)
    if not result.fault:  # A failed check is shown on every page.
        request.flash("chain_whole", rows=f"{result.rows:,}", hash=result.last_hash or "–")
    return request.redirect("/ledger")


@dataclass
class Found:
    entries: list[tuple[LedgerEntry, Excerpt | None]] = field(default_factory=list)
    read: int = 0
    erased: int = 0
    """Calls that could not be searched, because their text is gone."""
    older_than: int | None = None
    """Where the next page begins. None when nothing older can match."""


async def _find(ledger: Ledger, wanted: Filter, find: Finder | None) -> Found:
    if find is None:
        return await ledger.scan(wanted, _list_page)
    wanted = await ledger.pinned(wanted)
    assert wanted.after_id is not None and wanted.before_id is not None
    oldest = min(await ledger.oldest_with_text() or wanted.before_id, wanted.before_id)
    readable = replace(wanted, after_id=max(wanted.after_id, oldest - 1))
    found = await ledger.scan(readable, partial(_search_page, remembering(find)))
    if found.older_than is None and wanted.kind == CLOUD_CALL:
        found.erased += await ledger.count(replace(wanted, before_id=oldest))
    return found


def _list_page(newest_first: Iterator[LedgerEntry]) -> Found:
    found = Found()
    for entry in newest_first:
        if len(found.entries) == _PAGE_SIZE:
            return replace(found, older_than=entry.id + 1)
        found.entries.append((entry, opening(entry)))
    return found


def _search_page(find: Finder, newest_first: Iterator[LedgerEntry]) -> Found:
    found, characters, deadline = Found(), 0, time.monotonic() + _MOST_SECONDS
    for entry in newest_first:
        is_late = characters > _LEAST_CHARACTERS and time.monotonic() > deadline
        if len(found.entries) == _PAGE_SIZE or found.read + found.erased == _MOST_ENTRIES_READ or is_late:
            return replace(found, older_than=entry.id + 1)
        if entry.payload is None:
            found.erased += entry.is_unreadable
            continue
        found.read += 1
        characters += sum(map(len, entry.texts))
        if matches := matches_in(entry, find):
            found.entries.append((entry, around(matches)))
    return found
