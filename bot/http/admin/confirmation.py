"""Asks before an edit of the glossary removes protection."""

from collections.abc import Collection
from dataclasses import replace

from starlette.responses import Response

from bot.http.admin.page import PageError, PageRequest
from bot.http.admin.sessions import RunEdit, WaitingEdit
from pipeline.guard.glossary import Unconfirmed
from pipeline.guard.glossary_edits import Loss
from pipeline.guard.glossary_rows import GlossaryError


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
