"""What a chat sees while its answer is being made: typing, then one message that is edited."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from bot.telegram.api import ApiError, Flooded, Unchanged
from bot.telegram.courier import message_id
from bot.telegram.rendering import Formatted, render, split
from bot.telegram.visit import LONGEST_IN_MESSAGES, Visit
from bot.telegram.voice import Voice
from pipeline.events import Partial, Progress, Queued
from pipeline.store.database import StoreUnavailable
from pipeline.text import off_loop_if_long

# An answer that takes less than this needs no sign of life, and is spared the round trip.
_TYPING_AFTER = 0.1
_TYPING_LASTS = 4.5
_CALL_SECONDS = 5
_LOOK_EVERY = 0.1


class Live:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._office = visit.office
        self._edit_seconds = visit.sluice.settings.telegram.edit_seconds
        self._latest: Queued | Progress | Partial | None = None
        self._voice: Voice | None = None
        self._calling = asyncio.Lock()

    def show(self, event: Queued | Progress | Partial) -> None:
        self._latest = event

    async def so_far(self) -> Formatted | None:
        """The last message's worth of the answer."""
        if not isinstance(latest := self._latest, Partial) or not latest.text.strip():
            return None
        voice = self._voice or await self._office.voice_in_turn(self._visit.voice, self._visit.entry.trace)
        self._voice = voice
        tail = latest.text.strip()[-LONGEST_IN_MESSAGES:]
        return await off_loop_if_long(lambda text: split(render(text, voice.redact))[-1], tail)

    @asynccontextmanager
    async def showing(self) -> AsyncIterator[None]:
        editing = asyncio.create_task(self._keep_editing())
        try:
            yield
            # A message under way is awaited, or the answer could not be written over it.
            await self._calling.acquire()
        finally:
            editing.cancel()
            await asyncio.gather(editing, return_exceptions=True)

    async def _keep_editing(self) -> None:
        await asyncio.sleep(self._edit_seconds / 2)
        chat, silent_until = self._visit.incoming.chat, time.monotonic() + 2 * self._edit_seconds
        shown: object = object()
        while True:
            latest = self._latest
            due = latest is not shown and (latest is not None or time.monotonic() > silent_until)
            if due and self._office.courier.is_idle(chat) and self._office.pacing.take_spare(chat):
                with suppress(StoreUnavailable, TimeoutError):
                    if not await self._write(await self.so_far() or Formatted(self._status())):
                        return
                    shown = latest
            is_busy = self._office.pacing.is_busy
            await asyncio.sleep(2 * self._edit_seconds if is_busy else min(_LOOK_EVERY, self._edit_seconds))

    def _status(self) -> str:
        match self._latest:
            case Progress(text=text):
                return text
            case Queued(position) if position:
                return self._visit.voice.say("queued", place=position)
        return self._visit.voice.say("working")

    async def _write(self, text: Formatted) -> bool:
        """False when there is no use in trying again."""
        visit, entry = self._visit, self._visit.entry
        stop = [[visit.voice.key("stop", f"stop:{entry.trace}")]]
        method, parameters = replace(visit.here.saying(text)[0], keyboard=stop).as_call()
        async with self._calling:
            try:
                async with asyncio.timeout(_CALL_SECONDS):
                    sent = await self._office.api.call(method, **parameters)
            except Flooded as flood:
                self._office.pacing.pause(visit.incoming.chat, flood.seconds)
                return True
            except ApiError as failure:
                return isinstance(failure, Unchanged)
            if entry.draft is None and (draft := message_id(sent)):
                entry.draft = draft
                await visit.store.inbox.note_draft(entry.trace, draft)
        return entry.draft is not None


async def keep_typing(visit: Visit) -> None:
    """Until it is cancelled, or the answer has a message of its own."""
    await asyncio.sleep(_TYPING_AFTER)
    office = visit.office
    where = {"chat_id": visit.incoming.chat, "message_thread_id": visit.incoming.thread or None}
    while visit.entry.draft is None:
        if office.pacing.take_typing():
            # Apart, since cancelling a call would cost its connection.
            office.meanwhile(office.api.attempt("sendChatAction", action="typing", **where))
        await asyncio.sleep(_TYPING_LASTS)
