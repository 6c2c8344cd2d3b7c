"""One queue for each chat and thread, and a limit on how fast one user may fill them."""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace

from bot.chat.messages import InboxEntry, Incoming

_MINUTE = 60
_STRANGERS_PER_MINUTE = 5


class ChatQueues:
    """The queues run at the same time, each in order."""

    def __init__(self, tasks: asyncio.TaskGroup, handle: Callable[[InboxEntry], Awaitable[None]]) -> None:
        self._tasks = tasks
        self._handle = handle
        self._queues: dict[tuple[str, str], list[InboxEntry]] = {}
        self._runners: dict[tuple[str, str], asyncio.Task[None]] = {}
        self.paused = asyncio.Lock()
        """While it is held no entry is begun, so that none overtakes a /local sent before it."""

    def add(self, entry: InboxEntry) -> None:
        place = entry.incoming.chat, entry.incoming.thread
        if place not in self._queues:
            self._queues[place] = []
            self._runners[place] = self._tasks.create_task(self._run(place))
        self._queues[place].append(entry)

    def entries(self) -> Iterator[InboxEntry]:
        return (entry for queue in self._queues.values() for entry in queue if not entry.finished)

    def from_same_sender(self, incoming: Incoming) -> list[InboxEntry]:
        """What the same user has waiting or under way in the same queue."""
        queue = self._queues.get((incoming.chat, incoming.thread), ())
        return [entry for entry in queue if entry.incoming.user == incoming.user and not entry.finished]

    async def withdraw(self, chat: str) -> None:
        """Ends the work in a chat. What is unanswered stays in the inbox."""
        runners = {place: runner for place, runner in self._runners.items() if place[0] == chat}
        for runner in runners.values():
            runner.cancel()
        await asyncio.gather(*runners.values(), return_exceptions=True)
        for place in runners:
            self._runners.pop(place, None)
            for entry in self._queues.pop(place, ()):
                entry.finished = True

    async def _run(self, place: tuple[str, str]) -> None:
        queue = self._queues[place]
        while queue:
            async with self.paused:
                first = queue[0]
            await self._handle(first)
            queue[:] = [entry for entry in queue if not entry.finished]
        del self._queues[place], self._runners[place]


class SlidingWindow:
    """Allows at most `count` events in any `seconds`."""

    def __init__(self, count: int, seconds: float) -> None:
        self._count = count
        self._seconds = seconds
        self._times: deque[float] = deque(maxlen=count)

    @property
    def last(self) -> float:
        return self._times[-1] if self._times else -math.inf

    def free_at(self, now: float) -> float:
        return max(now, self._times[0] + self._seconds) if len(self._times) == self._count else now

    def note(self, at: float) -> None:
        self._times.append(at)

    def share_used(self, now: float) -> float:
        return sum(at > now - self._seconds for at in self._times) / self._count


@dataclass
class _Sender:
    taken: SlidingWindow
    admitted: bool
    dropped_last: bool = False
    warned_until: float = -math.inf


class RateLimit:
    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._senders: dict[str, _Sender] = {}
        self._tidied_at = 0.0

    def screen(self, entry: InboxEntry, *, admitted: bool) -> InboxEntry | None:
        """The entry itself; or, over the limit, one warning a minute and else nothing."""
        incoming, at = entry.incoming, entry.received_at
        sender = self._sender(incoming.user, admitted, at)
        free_at = sender.taken.free_at(at)
        # A paste counts once, and its rest is dropped if its start was.
        is_rest = bool(incoming.continues and admitted)
        sender.dropped_last = sender.dropped_last if is_rest else free_at > at
        if not sender.dropped_last:
            if not is_rest:
                sender.taken.note(at)
            return entry
        if at < sender.warned_until or not (admitted and incoming.addressed):
            return None
        sender.warned_until = free_at
        without_text = replace(incoming, kind="too_fast", text="", forwarded_text="", quoted=None)
        return replace(entry, incoming=without_text)

    def _sender(self, user: str, admitted: bool, at: float) -> _Sender:
        if at - self._tidied_at > _MINUTE:
            self._tidied_at = at
            self._senders = {
                who: each
                for who, each in self._senders.items()
                if each.taken.last > at - _MINUTE or (each.dropped_last and each.admitted)
            }
        if user not in self._senders or self._senders[user].admitted != admitted:
            count = self._per_minute if admitted else _STRANGERS_PER_MINUTE
            self._senders[user] = _Sender(SlidingWindow(count, _MINUTE), admitted)
        return self._senders[user]
