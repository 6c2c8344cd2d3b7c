"""The glossary in use, and replacing it."""

import asyncio
from collections import Counter

from starlette.datastructures import UploadFile
from starlette.responses import Response

from bot.http.admin.visit import Visit
from pipeline.guard.glossary import GlossaryError
from pipeline.guard.glossary_file import MAX_BYTES, CsvFile, Row

_ROWS_SHOWN = 50


async def show(visit: Visit, status: int = 200) -> Response:
    glossary = visit.sluice.guard.scanner.glossary
    await asyncio.to_thread(glossary.refresh)
    rows, words = glossary.terms.rows, visit.search_words()
    found = await asyncio.to_thread(_matching, rows, words) if words else rows
    return await visit.page(
        "glossary",
        status,
        configured=visit.sluice.settings.glossary is not None,
        problem=glossary.problem,
        kinds=Counter(row.kind for row in rows),
        words=words,
        found=len(found),
        rows=found[:_ROWS_SHOWN],
        megabytes=MAX_BYTES // 1_000_000,
    )


async def search(visit: Visit) -> Response:
    return visit.go("/glossary", search=visit.keep_search())


def _matching(rows: list[Row], words: str) -> list[Row]:
    wanted = words.casefold()
    return [row for row in rows if wanted in "|".join((row.term, *row.aliases)).casefold()]


async def upload(visit: Visit) -> Response:
    glossary, file = visit.sluice.guard.scanner.glossary, visit.form.get("file")
    if not isinstance(file, UploadFile) or not file.filename:
        visit.tell("choose_a_file", good=False)
        return await show(visit, 422)
    before = len(glossary)
    try:
        terms = await asyncio.to_thread(glossary.replace, await file.read(), file.filename)
    except GlossaryError as error:
        visit.tell("glossary_unchanged", good=False, problem=error)
        return await show(visit, 422)
    await visit.sluice.store.ledger.record_change(
        "glossary_upload", by=visit.session.admin, terms=terms, before=before
    )
    visit.tell("change_glossary_upload", terms=terms, before=before)
    return visit.go("/glossary")


async def download(visit: Visit) -> Response:
    """So that an upload can start from the terms that reports and /glossary have added."""
    await visit.sluice.store.ledger.record_change("glossary_download", by=visit.session.admin)
    content = await asyncio.to_thread(CsvFile.holding, visit.sluice.guard.scanner.glossary.terms.rows)
    return Response(content, 200, {"Content-Disposition": 'attachment; filename="glossary.csv"'}, "text/csv")
