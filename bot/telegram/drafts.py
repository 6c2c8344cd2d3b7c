"""What a chat sees while its answer is being made: the typing sign, then one message that is edited."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from bot.chat.context import Context, ShowProgress
from bot.chat.messages import InboxEntry
from bot.chat.translator import Translator
from bot.telegram.api import ApiError, BotApi, Flooded, Unchanged
from bot.telegram.flood_limits import FloodLimits
from bot.telegram.outgoing import LONGEST_IN_MESSAGES, Outgoing
from bot.telegram.rendering import Formatted, render, split
from bot.telegram.sender import Sender, message_id
from pipeline.events import Partial, Progress, Queued
from pipeline.store.database import StoreUnavailable
from pipeline.text import off_loop_if_long

# An answer that takes less than this needs no typing sign, and is spared the round trip.
_TYPING_AFTER = 0.1
_TYPING_LASTS = 4.5
_LOOK_EVERY = 0.1


class StreamingMessage:
    """The message that shows an answer so far. The finished answer is written over it."""

    def __init__(self, context: Context, api: BotApi, limits: FloodLimits, sender: Sender) -> None:
        self._context = context
        self._api = api
        self._limits = limits
        self._sender = sender
        self._settings = context.sluice.settings.telegram
        self._chat = int(context.incoming.chat)
        self._latest: Queued | Progress | Partial | None = None
        self._translator: Translator | None = None
        self._calling = asyncio.Lock()

    @asynccontextmanager
    async def showing(self) -> AsyncIterator[ShowProgress]:
        editing = asyncio.create_task(self._keep_editing())
        try:
            yield self._show
            # However slow a call under way is, the answer waits for it: it needs the draft's id.
            await self._calling.acquire()
        finally:
            editing.cancel()
            await asyncio.gather(editing, return_exceptions=True)

    def _show(self, event: Queued | Progress | Partial) -> None:
        self._latest = event

    async def _keep_editing(self) -> None:
        seconds = self._settings.edit_seconds
        await asyncio.sleep(seconds / 2)
        silent_until = time.monotonic() + 2 * seconds
        shown: object = object()
        while True:
            latest = self._latest
            due = latest is not shown and (latest is not None or time.monotonic() > silent_until)
            if due and self._sender.is_idle(self._chat) and self._limits.take_spare(self._chat):
                with suppress(StoreUnavailable):
                    if not await self._write(await self._text(latest)):
                        return
                    shown = latest
            await asyncio.sleep(2 * seconds if self._limits.is_busy else min(_LOOK_EVERY, seconds))

    async def _text(self, latest: Queued | Progress | Partial | None) -> Formatted:
        context = self._context
        match latest:
            case Partial(text) if text.strip():
                translator = self._translator or await context.with_vault(
                    context.translator, context.entry.trace
                )
                self._translator, tail = translator, text.strip()[-LONGEST_IN_MESSAGES:]
                return await off_loop_if_long(lambda text: split(render(text, translator.redact))[-1], tail)
            case Progress(text=text):
                return Formatted(text)
            case Queued(position) if position:
                return Formatted(context.translator.say("queued", place=position))
        return Formatted(context.translator.say("working"))

    async def _write(self, text: Formatted) -> bool:
        """False when there is no use in trying again."""
        context, entry = self._context, self._context.entry
        stop = [[context.translator.button("stop", f"stop:{entry.trace}")]]
        method, parameters = replace(Outgoing.to(context.here).saying(text)[0], keyboard=stop).as_call()
        async with self._calling:
            try:
                # A lost edit costs nothing. A first message whose id never comes would stay for good.
                sent = await (self._api.call if entry.draft else self._api.send)(method, **parameters)
            except Flooded as flood:
                self._limits.pause(self._chat, flood.seconds)
                return True
            except ApiError as failure:
                return isinstance(failure, Unchanged)
            if entry.draft is None and (draft := message_id(sent)):
                entry.draft = draft
                await context.store.inbox.note_draft(entry.trace, draft)
        return entry.draft is not None


async def keep_typing(entry: InboxEntry, api: BotApi, limits: FloodLimits) -> None:
    """Until the entry is answered, or has a draft."""
    await asyncio.sleep(_TYPING_AFTER)
    chat, thread = int(entry.incoming.chat), int(entry.incoming.thread or 0) or None
    while entry.draft is None and not entry.finished:
        if limits.take_typing():
            await api.attempt("sendChatAction", action="typing", chat_id=chat, message_thread_id=thread)
        await asyncio.sleep(_TYPING_LASTS)
