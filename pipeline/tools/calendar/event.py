"""An event, and what a calendar must do."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from pipeline.guard.normalise import fold


@dataclass(frozen=True, repr=False)
class Person:
    name: str
    user: str | None = None
    """None for somebody whom the bot cannot message."""
    namesakes: tuple[tuple[str, str], ...] = ()
    """The name and user of each colleague whom `name` could mean."""


@dataclass(frozen=True, repr=False)
class Event:
    id: str
    owner: str
    """The user who booked it. Empty if another program did: it then only blocks its room."""
    title: str
    start: datetime
    end: datetime
    room: str | None = None
    guests: tuple[Person, ...] = ()
    revision: int = 0

    def overlaps(self, start: datetime, end: datetime) -> bool:
        return self.start < end and start < self.end

    def involves(self, user: str) -> bool:
        return self.owner == user or any(guest.user == user for guest in self.guests)

    def is_in(self, room: str | None) -> bool:
        return room is not None and fold(self.room or "") == fold(room)

    def clashes_with(self, other: "Event") -> bool:
        return self.id != other.id and self.is_in(other.room) and self.overlaps(other.start, other.end)


class RoomTaken(Exception):
    pass


class Calendar(Protocol):
    """Holds everybody's events. Doing a thing twice changes nothing. Any method may raise ToolFailed."""

    async def between(self, start: datetime, end: datetime) -> list[Event]:
        """Everybody's events that overlap the time, earliest first."""

    async def get(self, id: str) -> Event | None: ...

    async def put(self, event: Event) -> None:
        """Adds it, or moves it. Raises RoomTaken."""

    async def delete(self, id: str) -> None: ...
