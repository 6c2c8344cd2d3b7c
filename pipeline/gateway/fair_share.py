"""Keeps API callers from taking the processor that the chats need."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

T = TypeVar("T")
LONG = 4000
"""From this many characters, judging a text takes long enough for others to notice."""


class FairShare:
    """Of all callers' work, one short and one long piece run at a time. Callers take turns at each."""

    def __init__(self) -> None:
        self._everyone: defaultdict[bool, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._callers: defaultdict[tuple[str, bool], asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def turn(self, chat: str, *, is_long: bool) -> AsyncIterator[None]:
        # A caller waits in the common queue with one piece only, however many it has.
        async with self._callers[chat, is_long], self._everyone[is_long]:
            yield

    async def run(self, chat: str, characters: int, work: Callable[[], T]) -> T:
        """For work that blocks for a time in proportion to `characters`."""
        if characters < LONG:
            return work()
        async with self.turn(chat, is_long=characters > 10 * LONG):
            return await asyncio.to_thread(work)
