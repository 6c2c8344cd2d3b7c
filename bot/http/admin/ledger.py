"""What left, for whom, and why it was allowed."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from functools import partial

from starlette.responses import Response

from bot.http.admin.ledger_search import find
from bot.http.admin.ledger_wording import explain
from bot.http.admin.visit import PageError, Visit
from pipeline.store.ledger import Filter, LedgerEntry
from pipeline.store.verify import verify_ledger

_FILTERS = ("kind", "level", "worker", "chat", "user", "trace", "until")


async def show(visit: Visit) -> Response:
    store, filters = visit.sluice.store, _filters(visit)
    wanted = Filter(
        kind=filters["kind"] or None,
        level=filters["level"] or None,
        worker=filters["worker"] or None,
        chat=filters["chat"] or None,
        user=filters["user"] or None,
        trace=filters["trace"] or None,
        until=_end_of(filters["until"]) if filters["until"] else None,
        before_id=visit.number("before") or None,
        text=visit.search_words(),
    )
    found = await find(store.ledger, wanted)
    return await visit.page(
        "ledger",
        found=found,
        wanted=wanted,
        filters=filters,
        search=visit.value("search"),
        workers=[name for name, pool in visit.sluice.pools.items() if pool.profile.zone == "cloud"],
        **await _wording(visit, (entry for entry, _ in found.entries)),
    )


async def show_entry(visit: Visit) -> Response:
    number = visit.number("id")
    entries = await visit.sluice.store.ledger.search(Filter(before_id=number + 1), limit=1)
    if not entries or entries[0].id != number:
        raise PageError(404, "not_found")
    return await visit.page("entry", entry=entries[0], **await _wording(visit, entries))


async def search(visit: Visit) -> Response:
    return visit.go("/ledger", search=visit.keep_search(), **_filters(visit))


async def verify(visit: Visit) -> Response:
    result = await verify_ledger(visit.sluice.store.database)
    if result.problem:
        visit.tell("chain_broken", good=False, problem=result.problem)
    else:
        visit.tell("chain_whole", rows=f"{result.rows:,}", hash=result.last_hash or "–")
    return visit.go("/ledger")


def _filters(visit: Visit) -> dict[str, str]:
    return {name: visit.value(name) for name in _FILTERS}


def _end_of(day: str) -> float:
    try:
        return datetime.combine(date.fromisoformat(day), time.max, UTC).timestamp()
    except ValueError:
        raise PageError(400, "bad_date") from None


async def _wording(visit: Visit, entries: Iterable[LedgerEntry]) -> dict[str, object]:
    ids = {each for entry in entries for each in (entry.chat, entry.user)}
    return {
        "titles": {each: await visit.title_of(each) for each in ids},
        "explain": partial(explain, language=visit.language),
    }
