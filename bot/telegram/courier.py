"""Delivers the outbox: each chat in order, chats at the same time."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.telegram.api import Blocked, BotApi, Flooded, Migrated, Rejected, Unavailable, Unchanged, Uneditable
from bot.telegram.letters import Letter
from bot.telegram.pacing import Pacing
from bot.telegram.patience import back_off, when_store_allows
from bot.telegram.rendering import Formatted
from pipeline.store.store import Store

log = logging.getLogger(__name__)
_PARTING_SECONDS = 3
_FAILURES_BEFORE_SIMPLER = 5


class Courier:
    def __init__(
        self,
        api: BotApi,
        store: Store,
        pacing: Pacing,
        tasks: asyncio.TaskGroup,
        on_migration: Callable[[int, int], Awaitable[None]],
    ) -> None:
        self._api = api
        self._store = store
        self._pacing = pacing
        self._tasks = tasks
        self._on_migration = on_migration
        self._queues: dict[int, deque[tuple[int, Letter]]] = {}
        self._rounds: dict[int, asyncio.Task[None]] = {}

    async def resume(self) -> None:
        self._queue([(number, Letter.loads(body)) for number, body in await self._store.outbox.waiting()])

    async def post(
        self,
        letters: Sequence[Letter],
        origin: int,
        *,
        answered: Sequence[str] = (),
        delivered: int | None = None,
        message_turns: Sequence[tuple[str, int, str]] = (),
    ) -> None:
        """Stores the letters and what they settle in one transaction, then starts to send them."""
        rows = [(str(each.chat), each.dumps()) for each in letters]

        async def commit() -> None:
            numbers = await self._store.outbox.post(
                rows, str(origin), answered=answered, delivered=delivered, message_turns=message_turns
            )
            self._queue(list(zip(numbers, letters, strict=True)))

        await when_store_allows(lambda: _uninterrupted(commit()))

    def is_idle(self, chat: int) -> bool:
        return chat not in self._queues

    async def wait_until_idle(self, chat: int, seconds: float) -> None:
        if delivering := self._rounds.get(chat):
            await asyncio.wait([delivering], timeout=seconds)

    def _queue(self, numbered: list[tuple[int, Letter]]) -> None:
        for number, letter in numbered:
            if letter.chat not in self._queues:
                self._queues[letter.chat] = deque()
                self._rounds[letter.chat] = self._tasks.create_task(self._make_round(letter.chat))
            self._queues[letter.chat].append((number, letter))

    async def _make_round(self, chat: int) -> None:
        queue = self._queues[chat]
        while queue:
            await self._deliver(*queue.popleft())
        del self._queues[chat], self._rounds[chat]

    async def _deliver(self, number: int, letter: Letter) -> None:
        waits, failures = back_off(30), 0
        while True:
            await self._pacing.wait_turn(letter.chat)
            try:
                return await _uninterrupted(self._send(number, letter))
            except Flooded as flood:
                self._pacing.pause(letter.chat, flood.seconds)
            except Unavailable as failure:
                if (failures := failures + 1) == _FAILURES_BEFORE_SIMPLER:
                    log.warning(
                        "a reply waits for Telegram", extra={"chat": letter.chat, "error": str(failure)}
                    )
                    letter = replace(letter, entities=[])
                await asyncio.sleep(next(waits))
                if not await when_store_allows(lambda: self._store.outbox.holds(number)):
                    return None
            except Migrated as migration:
                await self._on_migration(letter.chat, migration.chat)
                letter = replace(letter, chat=migration.chat, replaces=None, reply_to=0)
            except Rejected as rejection:
                if (simpler := _after(rejection, letter)) is None:
                    return await self._give_up(number, letter, rejection)
                letter = simpler

    async def _send(self, number: int, letter: Letter) -> None:
        method, parameters = letter.as_call()
        sent = None
        with suppress(Unchanged):
            sent = await self._api.call(method, **parameters)
        message = letter.replaces or message_id(sent)
        turns = [(str(letter.chat), message, letter.trace)] if message and letter.trace else []
        await self.post(
            [letter.then] if letter.then else [], letter.chat, delivered=number, message_turns=turns
        )

    async def _give_up(self, number: int, letter: Letter, rejection: Rejected) -> None:
        instead = [letter.otherwise] if letter.otherwise else []
        if letter.file_name and not isinstance(rejection, Blocked):
            instead = replace(letter, file_name=None).saying(Formatted(letter.text))
        else:
            log.warning("Telegram refused a reply", extra={"chat": letter.chat, "error": str(rejection)})
        await self.post(instead, letter.chat, delivered=number)


def _after(rejection: Rejected, letter: Letter) -> Letter | None:
    """What to try next."""
    if isinstance(rejection, Uneditable) and letter.replaces:
        return replace(letter, replaces=None)
    return None if isinstance(rejection, Blocked) else letter.simpler()


def message_id(sent: object) -> int | None:
    return sent.get("message_id") if isinstance(sent, dict) else None


async def _uninterrupted(work: Awaitable[None]) -> None:
    """A clean stop waits a moment, so that it does not come between a send and its record."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.wait_for(task, _PARTING_SECONDS)
        raise
