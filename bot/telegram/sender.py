"""Delivers the outbox: each chat in order, chats at the same time."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.chat.retry import back_off, retry_store
from bot.telegram.api import (
    Blocked,
    BotApi,
    Flooded,
    Migrated,
    NoResponse,
    Rejected,
    Unavailable,
    Unchanged,
    Uneditable,
)
from bot.telegram.flood_limits import FloodLimits
from bot.telegram.outgoing import Outgoing
from bot.telegram.rendering import Formatted
from pipeline.store.store import Store

log = logging.getLogger(__name__)
_SHUTDOWN_SECONDS = 3
_FAILURES_BEFORE_SIMPLER = 5


class Sender:
    def __init__(
        self,
        api: BotApi,
        store: Store,
        limits: FloodLimits,
        tasks: asyncio.TaskGroup,
        on_migration: Callable[[str, str], Awaitable[None]],
    ) -> None:
        self._api = api
        self._store = store
        self._limits = limits
        self._tasks = tasks
        self._on_migration = on_migration
        self._queues: dict[int, deque[tuple[int, Outgoing]]] = {}
        self._delivering: dict[int, asyncio.Task[None]] = {}

    async def resume(self) -> None:
        self._queue([(number, Outgoing.loads(body)) for number, body in await self._store.outbox.waiting()])

    async def post(
        self,
        messages: Sequence[Outgoing],
        origin: str,
        *,
        answered: Sequence[str] = (),
        delivered: int | None = None,
        message_turns: Sequence[tuple[str, int, str]] = (),
    ) -> None:
        """Stores the messages and what they settle in one transaction, then starts to send them."""
        rows = [(str(each.chat), each.dumps()) for each in messages]

        async def commit() -> None:
            numbers = await self._store.outbox.post(
                rows, origin, answered=answered, delivered=delivered, message_turns=message_turns
            )
            self._queue(list(zip(numbers, messages, strict=True)))

        await retry_store(lambda: _uninterrupted(commit()))

    def is_idle(self, chat: int) -> bool:
        return chat not in self._queues

    async def wait_until_idle(self, chat: int, seconds: float) -> None:
        if delivering := self._delivering.get(chat):
            await asyncio.wait([delivering], timeout=seconds)

    def _queue(self, numbered: list[tuple[int, Outgoing]]) -> None:
        for number, message in numbered:
            if message.chat not in self._queues:
                self._queues[message.chat] = deque()
                self._delivering[message.chat] = self._tasks.create_task(self._deliver_all(message.chat))
            self._queues[message.chat].append((number, message))

    async def _deliver_all(self, chat: int) -> None:
        queue = self._queues[chat]
        while queue:
            await self._deliver(*queue.popleft())
        del self._queues[chat], self._delivering[chat]

    async def _deliver(self, number: int, message: Outgoing) -> None:
        waits, failures, tries = back_off(30), 0, 1
        while True:
            await self._limits.wait_turn(message.chat)
            try:
                return await _uninterrupted(self._send(number, message, tries))
            except Flooded as flood:
                self._limits.pause(message.chat, flood.seconds)
            except Unavailable as failure:
                tries += isinstance(failure, NoResponse)
                if (failures := failures + 1) == _FAILURES_BEFORE_SIMPLER:
                    log.warning(
                        "a reply waits for Telegram", extra={"chat": message.chat, "error": str(failure)}
                    )
                    message = replace(message, entities=[])
                await asyncio.sleep(next(waits))
                if not await retry_store(lambda: self._store.outbox.holds(number)):
                    return None
            except Migrated as migration:
                await self._on_migration(str(message.chat), str(migration.chat))
                message = replace(message, chat=migration.chat, replaces=None, reply_to=0)
            except Rejected as rejection:
                if (simpler := _fallback(rejection, message)) is None:
                    return await self._give_up(number, message, rejection)
                message = simpler

    async def _send(self, number: int, message: Outgoing, tries: int) -> None:
        method, parameters = message.as_call()
        sent = None
        with suppress(Unchanged):
            sent = await self._api.send(method, tries, **parameters)
        shown_as = message.replaces or message_id(sent)
        turns = [(str(message.chat), shown_as, message.trace)] if shown_as and message.trace else []
        await self.post(
            [message.then] if message.then else [], str(message.chat), delivered=number, message_turns=turns
        )

    async def _give_up(self, number: int, message: Outgoing, rejection: Rejected) -> None:
        instead = [message.otherwise] if message.otherwise else []
        if message.file_name and not isinstance(rejection, Blocked):
            instead = replace(message, file_name=None).saying(Formatted(message.text))
        else:
            log.warning("Telegram refused a reply", extra={"chat": message.chat, "error": str(rejection)})
        await self.post(instead, str(message.chat), delivered=number)


def _fallback(rejection: Rejected, message: Outgoing) -> Outgoing | None:
    """What to send in place of a message that Telegram rejected."""
    if isinstance(rejection, Uneditable) and message.replaces:
        return replace(message, replaces=None)
    return None if isinstance(rejection, Blocked) else message.simpler()


def message_id(sent: object) -> int | None:
    return sent.get("message_id") if isinstance(sent, dict) else None


async def _uninterrupted(work: Awaitable[None]) -> None:
    """A clean stop waits a moment, so that it does not come between a send and its record."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.wait_for(task, _SHUTDOWN_SECONDS)
        raise
