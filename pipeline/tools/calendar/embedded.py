"""The calendar in Sluice's own database."""

from datetime import datetime
from functools import cached_property

from pydantic import TypeAdapter

from pipeline.store.calendar_events import CalendarEvents
from pipeline.tools.calendar.event import Event, RoomTaken


class EmbeddedCalendar:
    def __init__(self, stored: CalendarEvents) -> None:
        self._stored = stored

    @cached_property
    def _events(self) -> TypeAdapter[Event]:
        return TypeAdapter(Event)

    async def between(self, start: datetime, end: datetime) -> list[Event]:
        return [self._events.validate_json(body) for body in await self._stored.between(start, end)]

    async def get(self, id: str) -> Event | None:
        body = await self._stored.get(id)
        return self._events.validate_json(body) if body else None

    async def put(self, event: Event) -> None:
        def check(overlapping: list[str]) -> None:
            if any(event.clashes_with(self._events.validate_json(body)) for body in overlapping):
                raise RoomTaken

        body = self._events.dump_json(event).decode()
        await self._stored.put(event.id, event.owner, event.start, event.end, body, check)

    async def delete(self, id: str) -> None:
        await self._stored.delete(id)
