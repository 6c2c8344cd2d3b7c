"""One queue for each chat and topic. Lanes run at the same time, each in order."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from bot.telegram.incoming import Incoming
from bot.telegram.merging import MOST_PARTS, continues, wait_after
from config.telegram import TelegramSettings
from pipeline.store.inbox import Received

Place = tuple[int, int]


@dataclass(eq=False, repr=False)
class Entry:
    """A row of the inbox."""

    trace: str
    received_at: float
    incoming: Incoming
    restarts: int | None = None
    """None unless it was accepted before this process started."""
    draft: int | None = None
    arrived: float = field(default_factory=time.monotonic)
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    finished: bool = False

    @classmethod
    def resumed(cls, row: Received) -> Self:
        # The store empties a body that it cannot decrypt. A private chat's id is its user's.
        damaged = Incoming("damaged", int(row.chat), user=max(int(row.chat), 0))
        incoming = Incoming.loads(row.body) if row.body else damaged
        if str(incoming.chat) != row.chat and incoming.kind != "migration":
            # The group was upgraded meanwhile, and its messages are numbered anew.
            incoming.chat, incoming.message = int(row.chat), 0
            incoming.quoted = incoming.quoted and replace(incoming.quoted, message=0)
        return cls(row.trace, row.received_at, incoming, row.restarts, row.draft)


class Lanes:
    def __init__(
        self, settings: TelegramSettings, tasks: asyncio.TaskGroup, handle: Callable[[Entry], Awaitable[None]]
    ) -> None:
        self._settings = settings
        self._tasks = tasks
        self._handle = handle
        self._lanes: dict[Place, list[Entry]] = {}
        self._runners: dict[Place, asyncio.Task[None]] = {}
        self.halt = asyncio.Lock()
        """While it is held no entry is begun, so that none overtakes a /local sent before it."""
        self.quarantine = asyncio.Lock()
        """Held for an entry that may be what ended the process."""

    def add(self, entry: Entry) -> None:
        place = _place(entry)
        if place not in self._lanes:
            self._lanes[place] = []
            self._runners[place] = self._tasks.create_task(self._run(place))
        self._lanes[place].append(entry)

    def entries(self) -> Iterator[Entry]:
        return (entry for lane in self._lanes.values() for entry in lane if not entry.finished)

    def beside(self, incoming: Incoming) -> list[Entry]:
        """What the same user has waiting or under way in the same lane."""
        lane = self._lanes.get((incoming.chat, incoming.thread), ())
        return [entry for entry in lane if entry.incoming.user == incoming.user and not entry.finished]

    async def gather(self, first: Entry) -> list[Entry]:
        """The entry with the parts that belong to it, once no more can be expected."""
        while True:
            parts = [first]
            for entry in self.beside(first.incoming)[1:]:
                if len(parts) == MOST_PARTS or not continues(parts[-1].incoming, entry.incoming):
                    return parts
                parts.append(entry)
            left = parts[-1].arrived + wait_after(parts[-1].incoming, self._settings) - time.monotonic()
            if left <= 0:
                return parts
            await asyncio.sleep(min(left, 0.1))

    async def withdraw(self, chat: int) -> None:
        """Ends the work in a chat. What is unanswered stays in the inbox."""
        runners = {place: runner for place, runner in self._runners.items() if place[0] == chat}
        for runner in runners.values():
            runner.cancel()
        await asyncio.gather(*runners.values(), return_exceptions=True)
        for place in runners:
            self._runners.pop(place, None)
            self._lanes.pop(place, None)

    async def _run(self, place: Place) -> None:
        lane = self._lanes[place]
        while lane:
            async with self.halt:
                first = lane[0]
            await self._handle(first)
            lane[:] = [entry for entry in lane if not entry.finished]
        del self._lanes[place], self._runners[place]


def _place(entry: Entry) -> Place:
    return entry.incoming.chat, entry.incoming.thread
