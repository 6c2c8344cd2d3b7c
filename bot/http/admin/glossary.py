"""The glossary in use, and replacing it."""

import asyncio
from collections import Counter

from starlette.datastructures import UploadFile
from starlette.responses import Response

from bot.http.admin.page import PageError, PageRequest
from bot.http.admin.sessions import Upload
from pipeline.guard.glossary import Glossary, GlossaryError
from pipeline.guard.glossary_file import MAX_BYTES, CsvFile, Row, format_of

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
    file = request.form.get("file")
    if not isinstance(file, UploadFile) or not file.filename:
        request.flash("choose_a_file", good=False)
        return await show(request, 422)
    return await _replace(request, Upload(file.filename, await file.read()))


async def confirm_upload(request: PageRequest) -> Response:
    held, request.session.upload = request.session.upload, None
    if held is None or held.id != request.value("upload"):
        raise PageError(403, "stale_form")
    return await _replace(request, held)


def _weakened_by(glossary: Glossary, file: Upload) -> list[str]:
    try:
        rows = [row for _, row in format_of(file.name)(file.content).rows()]
    except GlossaryError:
        return []  # `Glossary.replace` refuses the same file, and says why.
    return glossary.weakened_by(rows, replacing=True) if rows else []


async def _replace(request: PageRequest, file: Upload) -> Response:
    """No name loses protection until the admin has seen it listed, even one added since the last list."""
    glossary = request.sluice.guard.scanner.glossary
    weakened = await asyncio.to_thread(_weakened_by, glossary, file)
    if not set(weakened) <= set(file.weakened):
        request.session.upload = held = Upload(file.name, file.content, weakened)
        return await request.render("confirm_upload", 409, upload=held)
    before = len(glossary)
    try:
        terms = await asyncio.to_thread(glossary.replace, file.content, file.name)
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
