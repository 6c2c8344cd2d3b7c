"""Carries messages between the pages and `bot.chat`."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from bot.chat.context import Context, Front, ShowProgress
from bot.chat.dispatcher import Dispatcher
from bot.chat.messages import InboxEntry, Incoming, Reply
from bot.chat.retry import retry_store
from bot.chat.users import Users
from bot.http.web.markdown import markdown_tree
from bot.http.web.messages import WebIncoming, chat_of
from bot.http.web.open_pages import Event, OpenPages
from bot.http.web.transcript import changes_for
from pipeline.events import Partial, Progress, Queued
from pipeline.request import Attachment, Refusal
from pipeline.sluice import Sluice
from pipeline.store.web_messages import Changes
from pipeline.text import off_loop_if_long

_TICK = 1e-5
_SECONDS_BETWEEN_FRAMES = 0.06
# A long answer is drawn less often, so that drawing takes at most a fifth of the time.
_REST_FOR_EACH_SECOND = 4


@dataclass(repr=False)
class Waiting:
    """A message that is accepted and not yet answered. After a restart, it comes back from the inbox."""

    entry: InboxEntry
    incoming: WebIncoming
    progress: Event = field(default_factory=dict)
    is_erased: bool = False


@asynccontextmanager
async def open_web_front(sluice: Sluice, users: Users) -> AsyncIterator["WebFront"]:
    """On leaving, what is unanswered stays in the inbox."""
    started: asyncio.Future[WebFront] = asyncio.get_running_loop().create_future()

    async def run() -> None:
        async with asyncio.TaskGroup() as tasks:
            front = WebFront(sluice, users, tasks)
            await retry_store(front.resume)
            started.set_result(front)
            await asyncio.Future()

    running, caller = asyncio.create_task(run()), asyncio.current_task()
    assert caller
    # Pages that are served while nothing answers them would hide the fault.
    running.add_done_callback(lambda _: running.cancelled() or caller.cancel())
    try:
        yield await started
    finally:
        running.cancel()
        await asyncio.wait([running])
        if not running.cancelled():
            running.result()


class WebFront(Front):
    name = "web"
    stays_in_house = True
    has_groups = False
    edits_only_questions = True
    refuses_at_once = True

    def __init__(self, sluice: Sluice, users: Users, tasks: asyncio.TaskGroup) -> None:
        self.sluice = sluice
        self.users = users
        self.pages = OpenPages()
        self._store = sluice.store
        self._dispatcher = Dispatcher(sluice, users, self, tasks)
        self._waiting: dict[str, Waiting] = {}
        self._clock = 0.0
        users.on_denied.append(self.pages.sign_out)
        users.on_signed_out.append(self.pages.sign_out)
        users.on_forgotten.append(self._forget)

    async def resume(self) -> None:
        # Someone taken out of the settings must not find their session again if they are put back.
        await self._store.web_sessions.close_unless(self.users.admits)
        await self._dispatcher.resume()

    # Coming in.

    def trace_for(self, user: str, key: str) -> str:
        """A page gives each message a key, so that sending it again after a lost connection is harmless."""
        return self._store.inbox.trace_for(f"web {user} {key}")

    async def accept(self, incoming: WebIncoming) -> bool:
        """Returns once it is on disk. False if its sender is over the rate limit."""
        if colleague := await self._store.colleagues.get(incoming.user):
            incoming.name, incoming.username = colleague.name, colleague.username
        else:
            incoming.name = (await self._store.policy.of(incoming.chat)).title or incoming.user
        self._clock = max(self._clock + _TICK, time.time())
        entry = InboxEntry(self.trace_for(incoming.user, incoming.key), self._clock, incoming)
        return entry in await self._dispatcher.accept([entry])

    def load(self, fields: dict[str, Any]) -> Incoming:
        return WebIncoming.from_fields(fields)

    def acknowledge(self, entry: InboxEntry) -> None:
        assert isinstance(entry.incoming, WebIncoming)
        self._waiting[entry.trace] = Waiting(entry, entry.incoming)
        self.pages.tell_changed(entry.incoming.user)

    def waiting(self, user: str) -> list[Waiting]:
        own = (each for each in self._waiting.values() if each.incoming.user == user)
        return [each for each in own if not (each.is_erased or each.incoming.quiet)]

    async def fetch(self, context: Context) -> tuple[Attachment, ...]:
        attachments = []
        for document in context.incoming.documents:
            if (content := await self._store.web_files.read(context.incoming.user, document.file_id)) is None:
                raise Refusal("web.error_file_gone")
            attachments.append(Attachment(document.name, content))
        return tuple(attachments)

    # Going out.

    @asynccontextmanager
    async def showing_progress(self, context: Context) -> AsyncIterator[ShowProgress]:
        latest: list[Queued | Progress | Partial] = []
        has_news = asyncio.Event()

        def show(event: Queued | Progress | Partial) -> None:
            latest[:] = [event]
            has_news.set()

        async def keep_drawing() -> None:
            while await has_news.wait():
                has_news.clear()
                started = time.monotonic()
                await self._draw(context, latest[0])
                await asyncio.sleep(
                    _SECONDS_BETWEEN_FRAMES + (time.monotonic() - started) * _REST_FOR_EACH_SECOND
                )

        drawing = asyncio.create_task(keep_drawing())
        try:
            yield show
        finally:
            drawing.cancel()

    async def deliver(self, context: Context, replies: Sequence[Reply]) -> None:
        incoming, trace = context.incoming, context.entry.trace
        waiting = self._waiting.get(trace)
        changes, toast = Changes(), context.toast
        assert isinstance(incoming, WebIncoming)
        if incoming.quiet:
            toast = toast or "\n".join(reply.text for reply in replies)
        else:
            changes = await retry_store(lambda: changes_for(context, incoming, replies))
        await retry_store(lambda: self._store.web_messages.apply(changes, answered=trace))
        if waiting and waiting.is_erased:
            await retry_store(
                lambda: self._store.web_messages.erase_thread(incoming.user, incoming.chat, incoming.thread)
            )
        self._waiting.pop(trace, None)
        for user in {incoming.user, *(row.user for row in changes.written)}:
            self.pages.tell_changed(user)
        if toast:
            self.pages.tell(incoming.user, "toast", {"type": "toast", "text": toast})

    async def _draw(self, context: Context, event: Queued | Progress | Partial) -> None:
        progress: Event
        if isinstance(event, Partial):
            progress = {"tree": await off_loop_if_long(markdown_tree, event.text)}
        elif isinstance(event, Queued):
            progress = {
                "note": context.translator.say("queued", place=event.position) if event.position else ""
            }
        else:
            progress = {"note": event.text}
        trace = context.entry.trace
        if waiting := self._waiting.get(trace):
            waiting.progress = progress
            self.pages.tell(
                context.incoming.user, trace, {"type": "progress", "trace": trace, "progress": progress}
            )

    # Erasing.

    async def erase_thread(self, user: str, thread: str) -> None:
        self._drop([each for each in self.waiting(user) if each.incoming.thread == thread])
        await self._store.web_messages.erase_thread(user, chat_of(user), thread)
        self.pages.tell_changed(user)

    def _forget(self, chat: str, asked_at: float) -> None:
        """After /forget in any front. What was sent since the command is still answered."""
        in_chat = (each for each in self._waiting.values() if each.incoming.chat == chat)
        self._drop([each for each in in_chat if each.entry.received_at < asked_at])
        # Others may have had a notice from that chat.
        self.pages.tell_all_changed()

    def _drop(self, erased: list[Waiting]) -> None:
        """Each is stopped, and takes its thread with it once it has ended."""
        for waiting in erased:
            waiting.is_erased = True
            waiting.entry.stop.set()
