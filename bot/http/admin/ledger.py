"""The ledger's pages: what left and for whom, searched a bounded part at a time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import partial

from starlette.responses import Response

from bot.http.admin.ledger_wording import explain
from bot.http.admin.page import PageError, PageRequest
from pipeline.store.ledger import Filter, Ledger, LedgerEntry
from pipeline.store.verify import verify_ledger

_FILTERS = ("kind", "level", "worker", "chat", "user", "trace", "until")
_PAGE_SIZE = 25
_MOST_ENTRIES_READ = 10_000
_MOST_CHARACTERS_READ = 20_000_000
_EXCERPT_CHARACTERS = 400
_BEFORE_A_MATCH = 120


async def show(request: PageRequest) -> Response:
    store, filters = request.sluice.store, _filters(request)
    wanted = Filter(
        kind=filters["kind"] or None,
        level=filters["level"] or None,
        worker=filters["worker"] or None,
        chat=filters["chat"] or None,
        user=filters["user"] or None,
        trace=filters["trace"] or None,
        until=_end_of(filters["until"]) if filters["until"] else None,
        before_id=request.number("before") or None,
        text=request.search_words(),
    )
    found = await find(store.ledger, wanted)
    return await request.render(
        "ledger",
        found=found,
        wanted=wanted,
        filters=filters,
        search=request.value("search"),
        workers=[name for name, pool in request.sluice.pools.items() if pool.profile.zone == "cloud"],
        **await _wording(request, (entry for entry, _ in found.entries)),
    )


async def show_entry(request: PageRequest) -> Response:
    number = request.number("id")
    entries = await request.sluice.store.ledger.search(Filter(before_id=number + 1), limit=1)
    if not entries or entries[0].id != number:
        raise PageError(404, "not_found")
    return await request.render("entry", entry=entries[0], **await _wording(request, entries))


async def search(request: PageRequest) -> Response:
    return request.redirect("/ledger", search=request.save_search(), **_filters(request))


async def verify(request: PageRequest) -> Response:
    result = await verify_ledger(request.sluice.store.database)
    if result.problem:
        request.flash("chain_broken", good=False, problem=result.problem)
    else:
        request.flash("chain_whole", rows=f"{result.rows:,}", hash=result.last_hash or "–")
    return request.redirect("/ledger")


def _filters(request: PageRequest) -> dict[str, str]:
    return {name: request.value(name) for name in _FILTERS}


def _end_of(day: str) -> float:
    try:
        return datetime.combine(date.fromisoformat(day), time.max, UTC).timestamp()
    except ValueError:
        raise PageError(400, "bad_date") from None


async def _wording(request: PageRequest, entries: Iterable[LedgerEntry]) -> dict[str, object]:
    ids = {each for entry in entries for each in (entry.chat, entry.user)}
    return {
        "titles": {each: await request.title_of(each) for each in ids},
        "explain": partial(explain, language=request.language),
    }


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
