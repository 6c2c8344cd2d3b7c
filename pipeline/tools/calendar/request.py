"""What the asker wants from the calendar, and the change that Confirm would make."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import AliasChoices, Field

from config.tools import CalendarTool
from pipeline.tools.calendar.event import Event, Person
from pipeline.tools.times.when import When

Missing = Literal["when", "room", "which", "who", "message"]


@dataclass(frozen=True, repr=False)
class Target:
    """How the asker described events that exist."""

    when: When = field(default_factory=When)
    words: frozenset[str] = frozenset()
    place: int | None = None
    """In the list that was shown, else among those that fit: 0 is the first and -1 the last."""
    every: bool = False


@dataclass(frozen=True, repr=False)
class CalendarRequest:
    """Every value comes from the asker's words, the settings or the calendar."""

    tool: CalendarTool
    target: Target = Target()
    when: When = field(default_factory=When)
    """The time to book, to move to, or to find a room for."""
    shift_minutes: int = 0
    any_free_time: bool = False
    whole_period: bool = False
    """Block all of the named morning or day, not one hour of it."""
    repeats: bool = False
    title: str = ""
    guests: tuple[Person, ...] = ()
    """For `list_events`: the people whose free and busy times are asked for."""
    room: str | None = None
    any_room: bool = False
    seats: int = 0
    tell: bool = False
    """Whether to notify anybody."""
    recipients: tuple[Person, ...] = ()
    """Empty means the event's guests."""
    message: str = ""
    reminds: bool = False
    """A reminder of an event needs no words of its own."""
    shown: tuple[str, ...] = ()
    """The events that the bot's last reply named, which "the second one" or "it" refers to."""
    missing: Missing | None = None
    """What the bot's last reply asked for."""
    kind: Literal["wish"] = "wish"
    """Names the type in the database, so it cannot change."""


@dataclass(frozen=True, repr=False)
class Change:
    """Exactly what Confirm does."""

    request: Annotated[CalendarRequest, Field(validation_alias=AliasChoices("request", "wish"))]
    """Version 0.1 stored it as `wish`."""
    zone: str
    old: tuple[Event, ...] = ()
    """The events to cancel, to move, or to write about, as the asker saw them."""
    new: Event | None = None
    recipients: tuple[Person, ...] = ()
    kind: Literal["change"] = "change"
