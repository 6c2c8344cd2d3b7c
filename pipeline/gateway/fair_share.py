"""Keeps API callers from taking the processor that the chats need."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

T = TypeVar("T")
LONG = 4000
"""From this many characters, judging a text takes long enough for others to notice."""
# A chat's message that takes longer than this to judge is heavy work itself.
CHAT_FIRST_SECONDS = 1.0


class FairShare:
    """Of all callers' work, one short and one long piece run at a time. Callers take turns at each."""

    def __init__(self) -> None:
        self._everyone: defaultdict[bool, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._callers: defaultdict[tuple[str, bool], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._chats: set[asyncio.Future[None]] = set()

    @asynccontextmanager
    async def for_a_chat(self) -> AsyncIterator[None]:
        """Meanwhile, no caller's next piece begins."""
        loop = asyncio.get_running_loop()
        self._chats.add(judged := loop.create_future())

        def end() -> None:
            self._chats.discard(judged)
            judged.cancel()

        limit = loop.call_later(CHAT_FIRST_SECONDS, end)
        try:
            yield
        finally:
            limit.cancel()
            end()

    @asynccontextmanager
    async def turn(self, chat: str, *, is_long: bool) -> AsyncIterator[None]:
        # A caller waits in the common queue with one piece only, however many it has.
        async with self._callers[chat, is_long], self._everyone[is_long]:
            if self._chats:
                await asyncio.wait(set(self._chats))
            yield

    async def run(self, chat: str, characters: int, work: Callable[[], T]) -> T:
        """For work that blocks for a time in proportion to `characters`."""
        if characters < LONG:
            return work()
        async with self.turn(chat, is_long=characters > 10 * LONG):
            return await asyncio.to_thread(work)
