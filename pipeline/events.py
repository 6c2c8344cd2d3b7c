"""What the pipeline yields for a request. Every text in them has passed the relay gate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NewType

from pipeline.messages import Thinking, ToolCall
from pipeline.request import Button
from pipeline.store.traces import Trace

Relayed = NewType("Relayed", str)
"""Text that has passed the relay gate."""
PartState = Literal["working", "done", "failed"]


@dataclass(frozen=True)
class Queued:
    position: int
    """1 is next; 0 means that the wait is over."""


@dataclass(frozen=True)
class Progress:
    parts: Mapping[str, PartState]
    text: Relayed
    """The same, ready to show."""


@dataclass(frozen=True, repr=False)
class Partial:
    text: Relayed
    """All of the answer so far. Empty when a broken stream is withdrawn."""
    thinking: tuple[Thinking, ...] = ()


@dataclass(frozen=True, repr=False)
class File:
    name: str
    text: Relayed


@dataclass(frozen=True, repr=False)
class Notification:
    """A message for another user's private chat."""

    user: str
    text: Relayed


@dataclass(frozen=True, repr=False)
class Answer:
    """The last event of every request."""

    text: Relayed
    trace: Trace
    refusal: str | None = None
    """Set when `text` says why there is no answer: `no_worker`, `deadline`, `too_long`, `stale_button`…"""
    preview: Relayed | None = None
    """Exactly what would leave if the asker pressed `send`. Plain text, not Markdown."""
    notices: tuple[Relayed, ...] = ()
    footer: Relayed | None = None
    """One line: level, zone, model and what was masked."""
    degraded: bool = False
    cut_short: bool = False
    buttons: tuple[Button, ...] = ()
    private: bool = False
    """For the asker alone, also in a group."""
    files: tuple[File, ...] = ()
    notifications: tuple[Notification, ...] = ()
    thinking: tuple[Thinking, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    stop_sequence: str | None = None
    ignored: tuple[str, ...] = ()
    """These four are for an API caller. This one names the settings that the worker answered without."""


Event = Queued | Progress | Partial | Answer
