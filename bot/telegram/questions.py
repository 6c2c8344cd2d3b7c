"""A question, or a press that stands for one, through the pipeline."""

import asyncio
import re
from contextlib import aclosing
from dataclasses import replace
from typing import cast, get_args

from bot.telegram.answers import letters_for, letters_for_stopped
from bot.telegram.attachments import fetch_all
from bot.telegram.incoming import INVITATION, NO_TURN
from bot.telegram.letters import Letter
from bot.telegram.live import Live
from bot.telegram.visit import Visit
from pipeline.events import Answer
from pipeline.request import Button, ButtonKind, Mode, Quote, Refusal, Request

MODES = ("team", "compare", "do", "escalate")
_NEED_A_QUESTION = ("ask", "team", "compare")
BUTTON_KINDS: tuple[str, ...] = get_args(ButtonKind)
_REFERENCE = re.compile(r"[\w-]{1,32}", re.ASCII)


async def ask(visit: Visit) -> list[Letter]:
    parts = [part.incoming for part in visit.parts]
    if all(part.unsupported for part in parts):
        return visit.tell("unsupported")
    mode = cast(Mode, visit.incoming.command if visit.incoming.command in MODES else "auto")
    # Joining a paste's parts scans every seam.
    words = await asyncio.to_thread(lambda: visit.words) if len(parts) > 1 else visit.words
    request = replace(_request(visit), text=words, quote=await quote_of(visit), mode=mode)
    # A tap in Telegram's menu sends the command at once, with nothing after it.
    if visit.incoming.command in _NEED_A_QUESTION and not (request.text or request.quote or visit.documents):
        return visit.invite(visit.voice.say("question_missing", command=visit.incoming.command))
    return await _respond(visit, request)


async def press(visit: Visit) -> list[Letter]:
    """The pipeline checks that the button is real, and the presser's own."""
    if not _REFERENCE.fullmatch(visit.incoming.text):
        return visit.tell("reply.stale_button")
    button = Button(cast(ButtonKind, visit.incoming.command), visit.incoming.text)
    return await _respond(visit, replace(_request(visit), press=button))


async def stop(visit: Visit) -> list[Letter]:
    """/stop ends all that its sender has waiting here; the button ends one answer."""
    own = [
        each
        for each in visit.office.lanes.beside(visit.incoming)
        if each.received_at < visit.entry.received_at
    ]
    if visit.incoming.kind == "press":
        own = [each for each in own if each.trace == visit.incoming.text]
    for entry in own:
        entry.stop.set()
    return [] if own else visit.decline("nothing_to_stop")


async def quote_of(visit: Visit) -> Quote | None:
    """What was replied to and what was forwarded."""
    parts = [part.incoming for part in visit.parts]
    texts, trace = [], None
    if quoted := next((part.quoted for part in parts if part.quoted), None):
        trace = await visit.store.message_turns.trace_of(visit.chat, quoted.message)
        if trace == INVITATION:
            trace = None
        else:
            trace = trace or (NO_TURN if quoted.was_a_turn else None)
            # With no text, a quote would not hand on the level of its turn's context.
            texts.append(quoted.text or "…")
    texts += [text for part in parts if part.forwarded for text in (part.text, *part.links) if text]
    if any(part.forwards_answer for part in parts):
        trace = NO_TURN
    return Quote("\n\n".join(texts), trace) if texts or trace else None


def _request(visit: Visit) -> Request:
    worker = visit.office.roll.choice(visit.incoming.user, "model")
    return Request(
        visit.chat,
        visit.user,
        thread=visit.thread,
        language=visit.voice.language,
        private_chat=not visit.incoming.in_group,
        worker=worker if worker in visit.sluice.pools else None,
        trace=visit.entry.trace,
        received_at=visit.entry.received_at,
    )


async def _respond(visit: Visit, request: Request) -> list[Letter]:
    live = Live(visit)
    if visit.entry.stop.is_set():
        return visit.tell("stopped")
    async with live.showing():
        work = asyncio.create_task(_follow(visit, request, live))
        stopped = asyncio.create_task(visit.entry.stop.wait())
        try:
            await asyncio.wait([work, stopped], return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            stopped.cancel()
            await asyncio.gather(work, stopped, return_exceptions=True)
    if work.cancelled():
        return await letters_for_stopped(visit, await live.so_far())
    try:
        return await letters_for(visit, work.result())
    except Refusal as refusal:
        return visit.tell(refusal.reason, (), **refusal.values)


async def _follow(visit: Visit, request: Request, live: Live) -> Answer:
    attachments = await fetch_all(visit)
    async with aclosing(visit.sluice.responder.handle(replace(request, attachments=attachments))) as events:
        while not isinstance(event := await anext(events), Answer):
            live.show(event)
    return event
