"""Any view of the ledger as CSV or JSON lines. The last row is a dated statement of the chain's check."""

import asyncio
import time
from bisect import bisect_right
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from starlette.responses import Response, StreamingResponse

from bot.http.admin.ledger_view import FILTERS, View, view_of
from bot.http.admin.ledger_wording import explain
from bot.http.admin.page import PageRequest
from pipeline.admin.audit import Finder, remembering
from pipeline.admin.export import Record, csv_lines, iso_time, jsonl_lines
from pipeline.store.ledger import Filter, LedgerEntry
from pipeline.store.verify import verify_ledger

_MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}
_STEP_ENTRIES = 1000
_STEP_CHARACTERS = 2_000_000


async def download(request: PageRequest) -> Response:
    view = await view_of(request)
    return await stream(request, view.wanted, view.find, described(view))


def described(view: View) -> dict[str, object]:
    given = {name: view.query[name] for name in FILTERS} | {"words": view.words, "person": view.person}
    return {"filters": {name: value for name, value in given.items() if value}}


async def stream(
    request: PageRequest, wanted: Filter, find: Finder | None, about: Mapping[str, object]
) -> Response:
    """With `find`, only the entries in which it finds something. `about` joins the statement."""
    form, ledger = request.choice("format", tuple(_MEDIA_TYPES)), request.sluice.store.ledger
    wanted = await ledger.pinned(wanted)
    await ledger.record_change("ledger_download", by=request.session.admin)
    export = _Export(request, form, await request.names(), find and remembering(find))
    name = f"ledger-{datetime.now(request.zone):%Y-%m-%d}.{form}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(export.chunks(wanted, about), 200, headers, _MEDIA_TYPES[form])


def _one_step_of(wanted: Filter) -> Filter:
    """An audit may list a million ids, newest first, and each step needs only its own."""
    if wanted.ids is None or wanted.before_id is None:
        return wanted
    start = bisect_right(wanted.ids, -wanted.before_id, key=lambda number: -number)
    return replace(wanted, ids=wanted.ids[start : start + _STEP_ENTRIES])


@dataclass(repr=False)
class _Export:
    request: PageRequest
    form: str
    names: Mapping[str, str]
    find: Finder | None
    rows: int = 0
    unreadable: int = 0

    async def chunks(self, wanted: Filter, about: Mapping[str, object]) -> AsyncIterator[bytes]:
        store = self.request.sluice.store
        while True:
            chunk, last = await store.ledger.scan(_one_step_of(wanted), self._step)
            if last is None:
                break
            wanted = replace(wanted, before_id=last)
            yield chunk
        check, text = await verify_ledger(store.database), self.request.text
        facts = {
            "chain": "altered" if check.fault else "intact",
            "problem": check.problem,
            "ledger_rows": check.rows,
            "last_hash": check.last_hash,
            "rows_in_this_file": self.rows,
            "calls_without_text": self.unreadable,
        }
        if check.fault:
            said = text("chain_broken", problem=check.problem_in(self.request.language))
        else:
            said = text("chain_whole", rows=f"{check.rows:,}", hash=check.last_hash or "–")
        admin = self.request.session.admin
        statement = LedgerEntry(0, time.time(), "statement", "", admin, "", "", "", {**facts, **about}, None)
        yield await asyncio.to_thread(self._written, [{**self._record(statement, said), "id": None}])

    def _step(self, entries: Iterator[LedgerEntry]) -> tuple[bytes, int | None]:
        records, last, characters = [], None, 0
        for entry in islice(entries, _STEP_ENTRIES):
            last, characters = entry.id, characters + sum(map(len, entry.texts))
            self.unreadable += entry.is_unreadable
            if self.find is None or any(map(self.find, entry.texts)):
                records.append(self._record(entry, explain(entry, self.request.language)))
            if characters > _STEP_CHARACTERS:
                break
        return self._written(records), last

    def _record(self, entry: LedgerEntry, reason: str) -> Record:
        return {
            "id": entry.id,
            "at": iso_time(entry.at, self.request.zone),
            "kind": entry.kind,
            "user": entry.user,
            "user_name": self.names.get(entry.user, ""),
            "chat": entry.chat,
            "chat_name": self.names.get(entry.chat, ""),
            "trace": entry.trace,
            "worker": entry.worker,
            "level": entry.level,
            "reason": reason,
            "detail": entry.detail,
            "payload": entry.payload,
        }

    def _written(self, records: list[Record]) -> bytes:
        lines = csv_lines(records, titles=not self.rows) if self.form == "csv" else jsonl_lines(records)
        self.rows += len(records)
        return "".join(lines).encode(errors="replace")
