"""The audit's page: starting one, its progress, and what it found."""

import asyncio
from collections.abc import Iterator
from datetime import datetime, timedelta

from starlette.responses import Response

from bot.http.admin import ledger_download
from bot.http.admin.ledger_view import Excerpt, around, matches_in, shortened, view_of
from bot.http.admin.ledger_wording import wording
from bot.http.admin.page import PageError, PageRequest, Paging
from pipeline.admin.audit import Audit, Finder, private_values
from pipeline.store.ledger import Filter, LedgerEntry

_PAGE_SIZE = 25
_VALUES_SHOWN = 10
_QUICK_SECONDS = 0.25
_Hit = tuple[LedgerEntry, Excerpt | None, list[tuple[str, str, str]]]
"""With each value that was found, its kind and its source."""


async def show(request: PageRequest) -> Response:
    if request.session.audit is None:
        today = datetime.now(request.zone).date()
        since = today - timedelta(request.sluice.settings.retention_days)
        return await request.render("audit", audit=None, period={"since": since, "until": today})
    audit, view = request.session.audit
    paging = Paging(audit.hits[:], request.number("page"), _PAGE_SIZE)

    def found_in(entries: Iterator[LedgerEntry]) -> list[_Hit]:
        return [_hit(entry, audit.find) for entry in entries]

    ledger, stale = request.sluice.store.ledger, request.sluice.guard.scanner.glossary.problem
    hits = [] if audit.is_running else await ledger.scan(Filter(ids=paging.rows), found_in)
    values = {"audit": audit, "view": view, "period": view.query, "paging": paging, "hits": hits}
    return await request.render("audit", stale_glossary=stale, **values, **await wording(request))


def _hit(entry: LedgerEntry, find: Finder) -> _Hit:
    matches = matches_in(entry, find)
    values = [(shortened(text[m.start : m.end]), m.kind, m.source) for text, m in matches if m.kind]
    return entry, around(matches) if matches else None, list(dict.fromkeys(values))[:_VALUES_SHOWN]


async def start(request: PageRequest) -> Response:
    """With search words, it seeks those. Without, it seeks all that today's glossary and rules know."""
    view, sluice, session = await view_of(request), request.sluice, request.session
    if not view.find:
        await request.glossary()
        period = {name: view.query[name] or "–" for name in ("since", "until")}
        await sluice.store.ledger.record_change("audit", by=session.admin, chat="", payload=None, **period)
    session.stop_audit()
    find = view.find or private_values(sluice.guard.scanner)
    session.audit = (Audit(sluice.store, view.wanted, find, check_chain=not view.find), view)
    # A small ledger is done by then, and needs no page of progress.
    await asyncio.wait([session.audit[0].task], timeout=_QUICK_SECONDS)
    return request.redirect("/audit")


async def stop(request: PageRequest) -> Response:
    request.session.stop_audit()
    return request.redirect("/audit")


async def download(request: PageRequest) -> Response:
    if request.session.audit is None or request.session.audit[0].is_running:
        raise PageError(403, "stale_form")
    audit, view = request.session.audit
    result = {
        "state": audit.state,
        "calls": audit.total,
        "checked": audit.checked,
        "unreadable": audit.unreadable,
        "hits": len(audit.hits),
    }
    about = ledger_download.described(view) | {"audit": result}
    return await ledger_download.stream(request, Filter(ids=audit.hits), None, about)
