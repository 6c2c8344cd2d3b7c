"""The glossary's pages: its terms, changing one, confirming a loss, and undoing a change."""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial, wraps
from itertools import islice

from starlette.responses import Response

from bot.http.admin.auth import Page
from bot.http.admin.ledger_wording import explain
from bot.http.admin.page import PageError, PageRequest, Paging, url
from bot.http.admin.sessions import Notice, RunEdit, WaitingEdit
from pipeline.admin.glossary_editor import Action, can_undo
from pipeline.guard.glossary import Unconfirmed
from pipeline.guard.glossary_edits import Edit, Loss, add_row, change_row
from pipeline.guard.glossary_file import COLUMNS
from pipeline.guard.glossary_rows import KINDS, GlossaryError, Row, describe, make_row, refusal
from pipeline.guard.tables import MAX_BYTES
from pipeline.store.ledger import POLICY, Filter, LedgerEntry

_PAGE_SIZE = 50
_CHANGES_SHOWN = 3
_CHANGES_READ = 200


def showing_refusals(page: Page) -> Page:
    """Answers a GlossaryError with the glossary's page, and the problems at its top."""

    @wraps(page)
    async def respond(request: PageRequest) -> Response:
        try:
            return await page(request)
        except GlossaryError as error:
            request.flash_problems(error)
            return await show(request, 422)

    return respond


async def show(request: PageRequest, status: int = 200) -> Response:
    glossary, words, kind = await request.glossary(), request.saved("search"), request.value("only")

    def select() -> tuple[Counter[str], Paging[Row]]:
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
        typed=request.fields(*COLUMNS),
        row_id=_row_id,
        short_forms=glossary.terms.short_forms_of,
        changes=await request.sluice.store.ledger.scan(Filter(kind=POLICY), _latest_changes),
        explain=partial(explain, language=request.language),
        names=await request.names(),
        megabytes=MAX_BYTES // 1_000_000,
    )


async def search(request: PageRequest) -> Response:
    return request.redirect("/glossary", search=request.save("words"), only=request.value("only"))


@showing_refusals
async def add(request: PageRequest) -> Response:
    return await apply(request, "add", add_row(make_row(**request.fields(*COLUMNS))))


@showing_refusals
async def show_term(request: PageRequest) -> Response:
    term, kind, aliases = await _chosen_row(request)
    return await _term_page(request, 200, {"term": term, "kind": kind, "aliases": " | ".join(aliases)})


@showing_refusals
async def change_term(request: PageRequest) -> Response:
    removing = request.choice("to", ("save", "remove")) == "remove"
    old, typed = await _chosen_row(request), request.fields(*COLUMNS)
    try:
        if removing:
            return await apply(request, "remove", change_row(old, None), anchor="terms")
        new = make_row(**typed)
        return await apply(request, "edit", change_row(old, new), anchor=f"term-{_row_id(new)}")
    except GlossaryError as error:
        request.flash_problems(error)
        return await _term_page(request, 422, typed)


@showing_refusals
async def undo(request: PageRequest) -> Response:
    entry = request.number("entry")
    return await apply(request, "undo", await request.sluice.glossary_editor.undoing(entry), undoes=entry)


async def download(request: PageRequest) -> Response:
    """So that an upload can start from the terms that were added since the last one."""
    await request.sluice.store.ledger.record_change("glossary_download", by=request.session.admin)
    name, content = await asyncio.to_thread((await request.glossary()).download)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, 200, headers, "application/octet-stream")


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


async def confirming(
    request: PageRequest,
    run: RunEdit,
    *,
    back: str,
    accepted: Collection[Loss] = (),
    unread: Collection[str] = (),
) -> Response:
    """No name loses protection until the admin has seen it listed, even one added since the last list."""
    try:
        response = await run(request, accepted)
    except Unconfirmed as unconfirmed:
        request.session.edit = waiting = WaitingEdit(run, unconfirmed.losses, back, unread)
        return await request.render("confirm_edit", 409, edit=waiting)
    if unread and request.session.notice:
        warning = request.text("columns_unread", titles=", ".join(unread))
        request.session.notice = replace(request.session.notice, lines=[warning])
    return response


async def confirm(request: PageRequest) -> Response:
    waiting = request.session.edit
    if waiting is None or waiting.id != request.value("edit"):
        raise PageError(403, "stale_form")
    request.session.edit = None
    try:
        return await confirming(
            request, waiting.run, back=waiting.back, accepted=waiting.losses, unread=waiting.unread
        )
    except GlossaryError as error:
        request.flash_problems(error)
        return request.redirect("/glossary")


def _place(request: PageRequest) -> dict[str, str]:
    """Where in the list the admin is."""
    return request.fields("search", "only", "page")


def _row_id(row: Row) -> str:
    """Names one version of a row and gives away none of it: the hash is salted for each process."""
    return f"{hash(row) % 2**64:x}"


async def _chosen_row(request: PageRequest) -> Row:
    rows, wanted = (await request.glossary()).terms.rows, request.value("row")
    if row := await asyncio.to_thread(next, (row for row in rows if _row_id(row) == wanted), None):
        return row
    raise refusal("changed_meanwhile")


async def _term_page(request: PageRequest, status: int, typed: dict[str, str]) -> Response:
    return await request.render(
        "term", status, typed=typed, kinds=KINDS, row=request.value("row"), place=_place(request)
    )


def _latest_changes(entries: Iterator[LedgerEntry]) -> list[LedgerEntry]:
    return list(islice(filter(can_undo, islice(entries, _CHANGES_READ)), _CHANGES_SHOWN))
