"""Takes each message from a front through the inbox, its queue and its handler, whatever fails on the way."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace

from bot.chat.commands.access import ID, refuse_stranger
from bot.chat.commands.table import route_of
from bot.chat.context import Context, Front
from bot.chat.messages import InboxEntry, Incoming, Reply
from bot.chat.previews import redirect_to_group
from bot.chat.queues import ChatQueues, RateLimit
from bot.chat.retry import retry_store
from bot.chat.translator import Verbatim
from bot.chat.users import Users
from pipeline.sluice import Sluice
from pipeline.store.inbox import Received

log = logging.getLogger(__name__)
_TRIES = 3
_SECONDS_BETWEEN_TRIES = 0.2
_RESTARTS_BEFORE_SUSPECT = 5
_SUSPECT_WAIT_SECONDS = 10
_LONG_BACKLOG = 5
_BACKLOG_PAUSE_SECONDS = 0.1
# It owns the rows of the inbox that name no front.
_DEFAULT_FRONT = "telegram"


class Dispatcher:
    """Each front has one."""

    def __init__(self, sluice: Sluice, users: Users, front: Front, tasks: asyncio.TaskGroup) -> None:
        self._sluice = sluice
        self._inbox = sluice.store.inbox
        self._users = users
        self._front = front
        self._queues = ChatQueues(tasks, self._handle_queued)
        self._rate_limit = RateLimit(sluice.settings.limits.messages_per_minute)
        self._one_suspect_at_a_time = asyncio.Lock()
        users.on_denied.append(self._stop_answers_for)

    async def resume(self) -> None:
        """Takes up what this front had accepted, and not answered, when the process ended."""
        async with self._queues.paused:
            await self._dispatch([entry for row in await self._inbox.waiting() if (entry := self._load(row))])

    async def accept(
        self, entries: Sequence[InboxEntry], on_wait: Callable[[], None] = lambda: None
    ) -> list[InboxEntry]:
        """Returns what the rate limit left of them, once it is on disk. A trace is accepted only once."""
        if not (entries := [screened for entry in entries if (screened := self._screen(entry))]):
            return []
        with self._sluice.background.paused():
            await self._store_and_dispatch(entries, on_wait)
        return list(entries)

    async def handle_now(self, entry: InboxEntry) -> None:
        """Skips the queue: for an urgent command, and for a front that takes one message at a time."""
        await self._handle(self._context([entry], replace(entry.incoming, text=entry.incoming.text.strip())))

    async def move_chat(self, old: str, new: str) -> None:
        """A group that gets a new id keeps all that it had."""
        async with self._queues.paused:
            await retry_store(lambda: self._move_chat(old, new))

    async def _store_and_dispatch(self, entries: Sequence[InboxEntry], on_wait: Callable[[], None]) -> None:
        for entry in entries if self._front.has_groups else ():
            await self._redirect(entry, on_wait)
        name = self._front.name
        rows = [Received(e.trace, e.incoming.chat, e.received_at, e.incoming.dumps(name)) for e in entries]
        async with self._queues.paused:
            new = await retry_store(lambda: self._inbox.accept(rows), on_wait)
            firsts = {entry.trace: entry for entry in reversed(entries) if entry.trace in new}
            await self._dispatch([entry for entry in entries if firsts.get(entry.trace) is entry])

    def _screen(self, entry: InboxEntry) -> InboxEntry | None:
        admitted = self._users.admits(entry.incoming.user)
        if entry.incoming.kind == "migration" or (admitted and route_of(entry.incoming, self._front).urgent):
            return entry
        screened = self._rate_limit.screen(entry, admitted=admitted)
        return screened if screened is entry or not self._front.refuses_at_once else None

    async def _redirect(self, entry: InboxEntry, on_wait: Callable[[], None]) -> None:
        incoming, store = entry.incoming, self._sluice.store
        try:
            entry.incoming = await retry_store(
                lambda: redirect_to_group(incoming, store, self._users), on_wait
            )
        except Exception:
            # The front would hand in the same message for ever, and nothing after it.
            log.exception("a message could not be routed", extra={"id": entry.trace})
            entry.incoming = replace(incoming, kind="damaged")

    def _load(self, row: Received) -> InboxEntry | None:
        """None for another front's row."""
        fields = json.loads(row.body or "{}")
        if fields.pop("front", _DEFAULT_FRONT) != self._front.name:
            return None
        # The store empties a body that it cannot decrypt.
        incoming = self._front.load(fields) if fields else Incoming("damaged", row.chat)
        # Only a group gets a new id. Any other difference is damage, and the body is the authenticated one.
        moved = incoming.chat != row.chat and row.chat.startswith("-") and bool(ID.fullmatch(row.chat))
        if moved and not incoming.private_chat and incoming.kind != "migration":
            # Its messages are numbered anew.
            incoming.chat, incoming.message = row.chat, 0
            incoming.quoted = incoming.quoted and replace(incoming.quoted, message=0)
        return InboxEntry(row.trace, row.received_at, incoming, row.restarts, row.draft)

    def _context(self, entries: list[InboxEntry], incoming: Incoming) -> Context:
        return Context(self._sluice, self._users, self._queues, self._front, entries, incoming)

    async def _dispatch(self, entries: list[InboxEntry]) -> None:
        urgent = []
        for entry in entries:
            if entry.incoming.kind == "migration" or route_of(entry.incoming, self._front).urgent:
                urgent.append(entry)
            elif self._is_pressed_twice(entry.incoming):
                await self._front.deliver(self._context([entry], entry.incoming), [])
            else:
                self._front.acknowledge(entry)
                self._queues.add(entry)
        for entry in urgent:
            await self.handle_now(entry)

    def _is_pressed_twice(self, press: Incoming) -> bool:
        waiting = (entry.incoming for entry in self._queues.from_same_sender(press))
        return press.kind == "press" and any(
            (each.kind, each.command, each.text) == ("press", press.command, press.text) for each in waiting
        )

    def _stop_answers_for(self, who: str) -> None:
        for entry in self._queues.entries():
            if who in (entry.incoming.user, entry.incoming.chat):
                entry.stop.set()

    async def _handle_queued(self, first: InboxEntry) -> None:
        context = self._context(*await self._front.gather(first, self._queues))
        async with self._counting_restarts(first):
            await self._handle(context)
        if len(self._queues.from_same_sender(first.incoming)) > _LONG_BACKLOG:
            # One sender's flood must leave processor time, and sending capacity, to other chats.
            await asyncio.sleep(_BACKLOG_PAUSE_SECONDS)

    @asynccontextmanager
    async def _counting_restarts(self, entry: InboxEntry) -> AsyncIterator[None]:
        """A message that crashes the process looks just like one that was under way when something else did.

        So those that were present at many restarts get their last tries one at a time, and only in a process
        that has lasted without them. Other chats are served meanwhile.
        """
        is_suspect = (entry.restarts or 0) >= _RESTARTS_BEFORE_SUSPECT
        if is_suspect:
            await asyncio.sleep(_SUSPECT_WAIT_SECONDS)
        async with self._one_suspect_at_a_time if is_suspect else nullcontext():
            if entry.restarts is not None:
                await retry_store(lambda: self._inbox.count_restart(entry.trace))
            yield

    async def _handle(self, context: Context) -> None:
        trace = context.entry.trace
        tries_that_crashed = max((context.entry.restarts or 0) - _RESTARTS_BEFORE_SUSPECT, 0)
        for tried in range(tries_that_crashed, _TRIES):
            await asyncio.sleep(tried * _SECONDS_BETWEEN_TRIES)
            self._sluice.background.interrupt()
            try:
                replies = await retry_store(lambda: self._answer(context))
                with self._sluice.background.paused():
                    await self._front.deliver(context, replies)
                break
            except Exception:
                log.exception("handling a message failed", extra={"id": trace, "try": tried + 1})
        else:
            log.error("a message was set aside", extra={"id": trace})
            silent = context.incoming.kind == "migration" or not context.incoming.addressed
            await self._front.deliver(
                context, [] if silent else context.reply("set_aside", id=Verbatim(trace))
            )
        for entry in context.entries:
            entry.finished = True

    async def _answer(self, context: Context) -> list[Reply]:
        """Checks access, then runs the handler."""
        incoming = context.incoming
        if incoming.kind == "migration":
            await self._move_chat(incoming.chat, incoming.new_chat)
            return []
        if incoming.kind == "damaged":
            return context.reply("damaged") if self._users.admits(incoming.chat) else []
        if not incoming.addressed:
            return []
        route = route_of(incoming, self._front)
        if self._users.admits_sender(incoming):
            await self._users.remember(incoming)
        elif not (route.admin and context.is_admin):
            return await refuse_stranger(context)
        if route.admin and not context.is_admin:
            return context.decline("admins_only")
        return await route.handler(context)

    async def _move_chat(self, old: str, new: str) -> None:
        """Access moves last, so that a crash half-way leaves the group closed."""
        # Work under the old id would find no switch and no /local there.
        await self._queues.withdraw(old)
        await self._inbox.move_chat(old, new)
        await self._sluice.store.policy.move_chat(old, new)
        if zone := await self._sluice.colleagues.timezone(old):
            await self._sluice.colleagues.set_timezone(new, zone)
        await self._users.move_chat(old, new)
        queued = {entry.trace for entry in self._queues.entries()}
        for row in await self._inbox.waiting():
            was_here = row.body and str(json.loads(row.body)["chat"]) == old and row.trace not in queued
            if was_here and (entry := self._load(row)) and entry.incoming.kind != "migration":
                self._queues.add(entry)
