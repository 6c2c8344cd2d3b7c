"""The glossary's pages: its terms, changing one, replacing them all, and undoing a change."""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice

from starlette.datastructures import UploadFile
from starlette.responses import Response

from bot.http.admin.confirmation import confirming
from bot.http.admin.ledger_wording import explain
from bot.http.admin.page import PageRequest, Paging, url
from bot.http.admin.sessions import Notice
from pipeline.admin.glossary_editor import Action, can_undo
from pipeline.guard.glossary_edits import Edit, Loss, add_row, change_row, replace_file
from pipeline.guard.glossary_file import CsvFile, format_of
from pipeline.guard.glossary_rows import KINDS, GlossaryError, Row, describe, make_row, refusal
from pipeline.guard.short_forms import short_forms
from pipeline.guard.tables import MAX_BYTES
from pipeline.store.ledger import POLICY, Filter, LedgerEntry

_PAGE_SIZE = 50
_CHANGES_SHOWN = 3
_CHANGES_READ = 200


async def show(request: PageRequest, status: int = 200) -> Response:
    glossary, words, kind = (
        request.sluice.guard.scanner.glossary,
        request.saved("search"),
        request.value("only"),
    )

    def select() -> tuple[Counter[str], Paging[Row]]:
        glossary.refresh()
        terms = glossary.terms
        found = terms.containing(words) if words else terms.rows
        found = [row for row in found if row.kind == kind] if kind else found
        return Counter(row.kind for row in terms.rows), Paging(found, request.number("page"), _PAGE_SIZE)

    counts, paging = await asyncio.to_thread(select)
    return await request.render(
        "glossary",
        status,
        configured=request.sluice.settings.glossary is not None,
        problems=describe(glossary.problem.problems, request.language) if glossary.problem else [],
        counts=counts,
        kinds=KINDS,
        words=words,
        paging=paging,
        place=_place(request),
        typed={name: request.value(name) for name in ("term", "kind", "aliases")},
        row_id=_row_id,
        short_forms=short_forms,
        changes=await request.sluice.store.ledger.scan(Filter(kind=POLICY), _latest_changes),
        explain=partial(explain, language=request.language),
        names=await request.names(),
        megabytes=MAX_BYTES // 1_000_000,
    )


async def search(request: PageRequest) -> Response:
    return request.redirect("/glossary", search=request.save("words"), only=request.value("only"))


async def add(request: PageRequest) -> Response:
    try:
        return await apply(request, "add", add_row(_typed_row(request)))
    except GlossaryError as error:
        return await refuse(request, error)


async def show_term(request: PageRequest) -> Response:
    try:
        row = await _chosen_row(request)
    except GlossaryError as error:
        return await refuse(request, error)
    return await _term_page(request, 200, row.term, row.kind, " | ".join(row.aliases))


async def change_term(request: PageRequest) -> Response:
    removing = request.choice("to", ("save", "remove")) == "remove"
    try:
        old = await _chosen_row(request)
    except GlossaryError as error:
        return await refuse(request, error)
    try:
        if removing:
            return await apply(request, "remove", change_row(old, None), anchor="terms")
        new = _typed_row(request)
        return await apply(request, "edit", change_row(old, new), anchor=f"term-{_row_id(new)}")
    except GlossaryError as error:
        request.flash_problems(error)
        return await _term_page(request, 422, *map(request.value, ("term", "kind", "aliases")))


async def undo(request: PageRequest) -> Response:
    entry = request.number("entry")
    try:
        return await apply(request, "undo", await request.sluice.glossary_editor.undoing(entry), undoes=entry)
    except GlossaryError as error:
        return await refuse(request, error)


async def replace(request: PageRequest, name: str, content: bytes) -> Response:
    file = await asyncio.to_thread(format_of(name), content)
    return await apply(request, "upload", replace_file(file), unread=file.unread_titles())


async def uploaded(request: PageRequest) -> tuple[str, bytes]:
    file = request.form.get("file")
    if not isinstance(file, UploadFile) or not file.filename:
        raise refusal("no_file")
    return file.filename, await file.read()


async def download(request: PageRequest) -> Response:
    """So that an upload can start from the terms that were added since the last one."""
    glossary = request.sluice.guard.scanner.glossary
    await asyncio.to_thread(glossary.refresh)
    await request.sluice.store.ledger.record_change("glossary_download", by=request.session.admin)
    content = await asyncio.to_thread(CsvFile.holding, glossary.terms.rows)
    return Response(content, 200, {"Content-Disposition": 'attachment; filename="glossary.csv"'}, "text/csv")


async def apply(
    request: PageRequest,
    action: Action,
    edit: Edit,
    *,
    anchor: str = "",
    unread: Collection[str] = (),
    **detail: object,
) -> Response:
    """Makes the edit, after asking if it removes protection or leaves `unread` columns out."""
    place = _place(request)

    async def run(request: PageRequest, accepted: Collection[Loss]) -> Response:
        editor, admin = request.sluice.glossary_editor, request.session.admin
        _, number = await editor.apply(action, edit, by=admin, accepted=accepted, **detail)
        if number and (entry := await request.sluice.store.ledger.get(number)):
            request.session.notice = Notice(
                explain(entry, request.language),
                undoes=number if can_undo(entry) else None,
                weakens=bool(entry.detail["weakened"]),
            )
        else:
            request.flash("glossary_same")
        return request.redirect("/glossary", anchor=anchor, **place)

    return await confirming(request, run, back=url("/glossary", **place), unread=unread)


async def refuse(request: PageRequest, error: GlossaryError) -> Response:
    request.flash_problems(error)
    return await show(request, 422)


def _place(request: PageRequest) -> dict[str, str]:
    """Where in the list the admin is."""
    return {name: request.value(name) for name in ("search", "only", "page")}


def _typed_row(request: PageRequest) -> Row:
    return make_row(request.value("term"), request.value("kind"), request.value("aliases"))


def _row_id(row: Row) -> str:
    """Names one version of a row and gives away none of it: the hash is salted for each process."""
    return f"{hash(row) % 2**64:x}"


async def _chosen_row(request: PageRequest) -> Row:
    glossary, wanted = request.sluice.guard.scanner.glossary, request.value("row")

    def find() -> Row:
        glossary.refresh()
        if row := next((row for row in glossary.terms.rows if _row_id(row) == wanted), None):
            return row
        raise refusal("changed_meanwhile")

    return await asyncio.to_thread(find)


async def _term_page(request: PageRequest, status: int, term: str, kind: str, aliases: str) -> Response:
    typed = {"term": term, "kind": kind, "aliases": aliases}
    return await request.render(
        "term", status, typed=typed, kinds=KINDS, row=request.value("row"), place=_place(request)
    )


def _latest_changes(entries: Iterator[LedgerEntry]) -> list[LedgerEntry]:
    return list(islice(filter(can_undo, islice(entries, _CHANGES_READ)), _CHANGES_SHOWN))
