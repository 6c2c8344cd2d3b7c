"""Uploading a table: picking its columns, seeing the names as they were read, and merging them."""

import asyncio

from starlette.datastructures import UploadFile
from starlette.responses import Response

from bot.http.admin import glossary
from bot.http.admin.page import PageError, PageRequest, Paging
from bot.http.admin.sessions import Upload
from pipeline.guard.glossary_edits import merge_rows, replace_file
from pipeline.guard.glossary_file import Sheet, format_of, is_header
from pipeline.guard.glossary_import import (
    Names,
    Selection,
    everyday_words,
    has_a_word_for_a_title,
    likely_header,
    read_names,
)
from pipeline.guard.glossary_rows import KINDS, GlossaryError, describe, refusal
from pipeline.guard.tables import ROWS_ABOVE_HEADER, Table, is_workbook, read_tables

_PAGE_SIZE = 50
_SAMPLES = 3


@glossary.showing_refusals
async def upload(request: PageRequest) -> Response:
    """A file that should replace the glossary, and is no glossary, is taken for a table to import."""
    given = request.form.get("file")
    if not isinstance(given, UploadFile) or not given.filename:
        raise refusal("no_file")
    name, content = given.filename, await given.read()
    if request.value("to") != "import":
        try:
            file = await asyncio.to_thread(format_of(name), content)
        except GlossaryError as error:
            if error.problems[0].cause != "no_titles":
                raise
        else:
            return await glossary.apply(request, "upload", replace_file(file), unread=file.unread_titles())
    tables = await asyncio.to_thread(read_tables, content, workbook=is_workbook(name), is_header=is_header)
    if not (tables := [table for table in tables if any(map(any, table.lines))]):
        raise refusal("no_names")
    request.session.upload = held = Upload(name, tables)
    return request.redirect("/glossary/import", upload=held.id)


async def show(request: PageRequest) -> Response:
    held, selections, names = await _read(request)
    terms = (await request.glossary()).terms
    change = await asyncio.to_thread(merge_rows(names.rows), terms.rows)
    choices = [(name, value) for name, value in request.http.query_params.multi_items() if name != "page"]
    return await request.render(
        "import",
        upload=held,
        sheets=[(selection, _columns(selection)) for selection in selections],
        most_header_rows=ROWS_ABOVE_HEADER,
        kinds=KINDS,
        kind=request.value("kind") or KINDS[0],
        chosen=any(selection.columns for selection in selections),
        paging=Paging(names.rows, request.number("page"), _PAGE_SIZE),
        problems=describe(names.problems, request.language),
        everyday=await asyncio.to_thread(everyday_words, names.rows),
        counts=change.merge_counts(len(names.rows)),
        short_forms=terms.short_forms_of,
        unread=names.unread_titles,
        choices=choices,
    )


@glossary.showing_refusals
async def merge(request: PageRequest) -> Response:
    _, _, names = await _read(request)
    response = await glossary.apply(request, "import", merge_rows(names.rows), unread=names.unread_titles)
    request.session.upload = None
    return response


async def _read(request: PageRequest) -> tuple[Upload, list[Selection], Names]:
    held = request.session.upload
    if held is None or held.id != request.value("upload"):
        raise PageError(403, "stale_form")
    selections = [_selection(request, number, table) for number, table in enumerate(held.tables)]
    kind = request.choice("kind", KINDS) if request.value("kind") else KINDS[0]
    choice = (kind, [(each.header, each.columns) for each in selections])
    if held.read is None or held.read[0] != choice:
        chosen = [selection for selection in selections if selection.columns]
        try:
            names = await asyncio.to_thread(lambda: read_names(chosen, kind) if chosen else _own_rows(held))
        except GlossaryError as error:
            names = Names(problems=list(error.problems))
        held.read = (choice, names)
    return held, selections, held.read[1]


def _own_rows(held: Upload) -> Names:
    """A file in the glossary's own format needs no choice of columns, and keeps its kinds and aliases."""
    names = Names()
    for table in held.tables:
        if not table.name.startswith("#") and (sheet := Sheet.with_header(table)):
            names.rows += sheet.read(names.problems).values()
            names.unread_titles += sheet.unread_titles()
    return names


def _selection(request: PageRequest, number: int, table: Table) -> Selection:
    guess = likely_header(table)
    if guess is not None and not has_a_word_for_a_title(table.line(guess)):
        guess = None
    row = min(request.number(f"titles{number}", 0 if guess is None else guess + 1), len(table.top()))
    header = row - 1 if row else None
    ticked = set(request.values(f"columns{number}"))
    width = len(Selection(table, header).titles)
    return Selection(table, header, [column for column in range(width) if str(column) in ticked])


def _columns(selection: Selection) -> list[tuple[int, str, list[str]]]:
    """Each column that holds anything, with its title and its first few values."""
    table, first = selection.table, selection.first_line
    lines = [table.line(at) for at in range(first, min(first + ROWS_ABOVE_HEADER, len(table.lines)))]
    columns = (
        (at, title, [line[at] for line in lines if at < len(line) and line[at].strip()][:_SAMPLES])
        for at, title in enumerate(selection.titles)
    )
    return [(at, title, samples) for at, title, samples in columns if title or samples]
