"""Commits updates to the inbox, and hands them on: the urgent at once, the rest to their lanes."""

import json
import logging
import time
from collections.abc import Callable, Iterator

from bot.telegram.api import Json
from bot.telegram.desk import acknowledge, handle
from bot.telegram.incoming import Incoming
from bot.telegram.lanes import Entry
from bot.telegram.patience import when_store_allows
from bot.telegram.routes import route_of
from bot.telegram.throttle import Throttle
from bot.telegram.updates import UpdateReader
from bot.telegram.visit import Office, Visit
from pipeline.store.inbox import Received

log = logging.getLogger(__name__)
_TICK = 1e-5
_BACKLOG_SECONDS = (10, 2 * 86_400)


class Reception:
    def __init__(self, office: Office, me: Json, on_alive: Callable[[], None]) -> None:
        self._office = office
        self._store = office.sluice.store
        self._bot = me.get("id")
        self._reader = UpdateReader(me)
        self._throttle = Throttle(office.roll, office.sluice.settings.limits.messages_per_minute)
        self._on_alive = on_alive
        self._clock = 0.0

    async def resume(self) -> None:
        async with self._office.lanes.halt:
            # A clock that was once set wrong must not date every later message in the future.
            self._clock = min(await self._store.inbox.last_received_at(), time.time() + 60)
            await self._hand_on([Entry.resumed(row) for row in await self._store.inbox.waiting()])

    async def accept(self, updates: list[Json]) -> None:
        """Returns once they are on disk."""
        if not (entries := list(self._entries(updates))):
            return
        rows = [Received(e.trace, str(e.incoming.chat), e.received_at, e.incoming.dumps()) for e in entries]
        async with self._office.lanes.halt:
            new = await when_store_allows(lambda: self._store.inbox.accept(rows), self._on_alive)
            firsts = {entry.trace: entry for entry in reversed(entries) if entry.trace in new}
            await self._hand_on([entry for entry in entries if firsts.get(entry.trace) is entry])

    def _entries(self, updates: list[Json]) -> Iterator[Entry]:
        read = [(update, incoming) for update in updates if (incoming := self._read(update))]
        for place, (update, incoming) in enumerate(read):
            # A press has no date, and an edit an old one. Each came before the next message.
            at = self._received_at(next((each.date for _, each in read[place:] if each.kind == "message"), 0))
            if screened := self._throttle.screen(incoming, at):
                yield Entry(self._trace(update, incoming), at, screened)

    def _read(self, update: Json) -> Incoming | None:
        try:
            return self._reader.read(update)
        except (KeyError, TypeError, ValueError, AttributeError):
            log.exception("an update could not be read")
            return None

    def _received_at(self, date: int) -> float:
        """Strictly increasing. What waited at Telegram counts from when it was typed."""
        now = time.time()
        waited = _BACKLOG_SECONDS[0] < now - date < _BACKLOG_SECONDS[1]
        self._clock = max(self._clock + _TICK, date if waited else now)
        return self._clock

    def _trace(self, update: Json, incoming: Incoming) -> str:
        """The same for a second delivery, and for every edit of one message."""
        which = "edit" if incoming.kind == "edit" else [update["update_id"], incoming.command, incoming.text]
        identity = json.dumps([self._bot, incoming.chat, incoming.message, which])
        return self._store.inbox.trace_for(identity)

    async def _hand_on(self, entries: list[Entry]) -> None:
        office, urgent = self._office, []
        for entry in entries:
            if route_of(entry.incoming).urgent:
                urgent.append(entry)
            elif self._is_pressed_twice(entry):
                await office.courier.post([], 0, answered=[entry.trace])
                acknowledge(office, entry)
            else:
                acknowledge(office, entry)
                office.lanes.add(entry)
        for entry in urgent:
            await handle(Visit(office, [entry]))

    def _is_pressed_twice(self, entry: Entry) -> bool:
        press = entry.incoming
        return press.kind == "press" and any(
            (other.incoming.kind, other.incoming.command, other.incoming.text)
            == ("press", press.command, press.text)
            for other in self._office.lanes.beside(press)
        )
