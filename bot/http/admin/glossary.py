"""The glossary in use, and replacing it."""

import asyncio
from collections import Counter

from starlette.datastructures import UploadFile
from starlette.responses import Response

from bot.http.admin.page import PageRequest
from pipeline.guard.glossary import GlossaryError
from pipeline.guard.glossary_file import MAX_BYTES, CsvFile, Row

_ROWS_SHOWN = 50


async def show(request: PageRequest, status: int = 200) -> Response:
    glossary = request.sluice.guard.scanner.glossary
    await asyncio.to_thread(glossary.refresh)
    rows, words = glossary.terms.rows, request.search_words()
    found = await asyncio.to_thread(_matching, rows, words) if words else rows
    return await request.render(
        "glossary",
        status,
        configured=request.sluice.settings.glossary is not None,
        problem=glossary.problem,
        kinds=Counter(row.kind for row in rows),
        words=words,
        found=len(found),
        rows=found[:_ROWS_SHOWN],
        megabytes=MAX_BYTES // 1_000_000,
    )


async def search(request: PageRequest) -> Response:
    return request.redirect("/glossary", search=request.save_search())


def _matching(rows: list[Row], words: str) -> list[Row]:
    wanted = words.casefold()
    return [row for row in rows if wanted in "|".join((row.term, *row.aliases)).casefold()]


async def upload(request: PageRequest) -> Response:
    glossary, file = request.sluice.guard.scanner.glossary, request.form.get("file")
    if not isinstance(file, UploadFile) or not file.filename:
        request.flash("choose_a_file", good=False)
        return await show(request, 422)
    before = len(glossary)
    try:
        terms = await asyncio.to_thread(glossary.replace, await file.read(), file.filename)
    except GlossaryError as error:
        request.flash("glossary_unchanged", good=False, problem=error)
        return await show(request, 422)
    await request.sluice.store.ledger.record_change(
        "glossary_upload", by=request.session.admin, terms=terms, before=before
    )
    request.flash("change_glossary_upload", terms=terms, before=before)
    return request.redirect("/glossary")


async def download(request: PageRequest) -> Response:
    """So that an upload can start from the terms that reports and /glossary have added."""
    await request.sluice.store.ledger.record_change("glossary_download", by=request.session.admin)
    content = await asyncio.to_thread(CsvFile.holding, request.sluice.guard.scanner.glossary.terms.rows)
    return Response(content, 200, {"Content-Disposition": 'attachment; filename="glossary.csv"'}, "text/csv")
