"""Takes one entry from the inbox to the outbox, whatever happens on the way."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from bot.telegram.admission import turn_away
from bot.telegram.lanes import Entry
from bot.telegram.letters import Letter
from bot.telegram.live import keep_typing
from bot.telegram.menus import offer_menu
from bot.telegram.patience import when_store_allows
from bot.telegram.routes import Route, route_of
from bot.telegram.visit import Office, Visit
from bot.telegram.voice import Verbatim

log = logging.getLogger(__name__)
_TRIES = 3
_BETWEEN_TRIES = 0.2
_INNOCENT_RESTARTS = 5
_CALM_SECONDS = 10
_LONG_BACKLOG = 5
_BACKLOG_PAUSE = 0.1


async def handle_in_turn(office: Office, first: Entry) -> None:
    incoming = first.incoming
    asks = route_of(incoming).asks and _is_admitted(Visit(office, [first]))
    typing = asyncio.create_task(keep_typing(Visit(office, [first]))) if asks and incoming.addressed else None
    try:
        merges = incoming.kind == "message" and route_of(incoming).asks
        parts = await office.lanes.gather(first) if merges else [first]
        async with _under_watch(office, first):
            await handle(Visit(office, parts))
    finally:
        if typing:
            typing.cancel()
    if len(office.lanes.beside(incoming)) > _LONG_BACKLOG:
        # One sender's flood must leave the cores, and Telegram's rate, to other chats too.
        await asyncio.sleep(_BACKLOG_PAUSE)


async def handle(visit: Visit) -> None:
    office = visit.office
    letters = await _answer_or_set_aside(visit) if visit.incoming.addressed else []
    turns = [
        (visit.chat, part.incoming.message, visit.entry.trace)
        for part in visit.parts
        if part.incoming.kind == "message" and part.incoming.message and visit.incoming.addressed
    ]
    answered = [part.trace for part in visit.parts]
    await office.courier.post(letters, visit.incoming.chat, answered=answered, message_turns=turns)
    for part in visit.parts:
        part.finished = True
    acknowledge(office, visit.entry, visit.toast)


def acknowledge(office: Office, entry: Entry, toast: str | None = None) -> None:
    """Ends the spinner on a pressed button."""
    if query := entry.incoming.query:
        entry.incoming.query = ""
        office.meanwhile(office.api.attempt("answerCallbackQuery", callback_query_id=query, text=toast))


@asynccontextmanager
async def _under_watch(office: Office, entry: Entry) -> AsyncIterator[None]:
    """A message that ends the process looks just like one that was under way when something else did.

    So those that were there at many restarts get their last tries one at a time, and only in a process
    that has lasted without them. Other chats are served meanwhile.
    """
    is_suspect = (entry.restarts or 0) >= _INNOCENT_RESTARTS
    if is_suspect:
        await asyncio.sleep(_CALM_SECONDS)
    async with office.lanes.quarantine if is_suspect else nullcontext():
        if entry.restarts is not None:
            await when_store_allows(lambda: office.sluice.store.inbox.count_restart(entry.trace))
        yield


async def _answer_or_set_aside(visit: Visit) -> list[Letter]:
    fatal_tries = max((visit.entry.restarts or 0) - _INNOCENT_RESTARTS, 0)
    for tried in range(fatal_tries, _TRIES):
        await asyncio.sleep(tried * _BETWEEN_TRIES)
        try:
            return await when_store_allows(lambda: _answer(visit, route_of(visit.incoming)))
        except Exception:
            log.exception("handling a message failed", extra={"id": visit.entry.trace, "try": tried + 1})
    log.error("a message was set aside", extra={"id": visit.entry.trace})
    return (
        [] if visit.incoming.kind == "migration" else visit.tell("set_aside", id=Verbatim(visit.entry.trace))
    )


def _is_admitted(visit: Visit) -> bool:
    roll, incoming = visit.office.roll, visit.incoming
    return roll.admits(incoming.user) and (not incoming.in_group or roll.admits(incoming.chat))


async def _answer(visit: Visit, route: Route) -> list[Letter]:
    roll, incoming = visit.office.roll, visit.incoming
    if incoming.kind in ("migration", "damaged"):
        return await route.handler(visit)
    if _is_admitted(visit):
        await roll.remember(incoming)
        offer_menu(visit)
    elif not (route.admin and roll.is_admin(incoming.user)):
        return await turn_away(visit)
    if route.admin and not roll.is_admin(incoming.user):
        return visit.decline("admins_only")
    return await route.handler(visit)
