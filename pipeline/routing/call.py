"""One completion that a job wants, from whichever worker can give it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pipeline.messages import Message, Thinking, ToolCall, ToolOffer
from pipeline.options import NO_OPTIONS, Options
from pipeline.workers.worker import Profile


@dataclass(frozen=True, repr=False)
class Call:
    purpose: str
    system: str
    messages: tuple[Message, ...]
    with_history: bool = True
    """Whether as much of the job's history as fits goes before `messages`."""
    shown: bool = False
    """Whether the user watches it stream."""
    local_only: bool = False
    prefer: str | None = None
    only: str | None = None
    """This worker, with no fallback."""
    facet: str | None = None
    schema: Mapping[str, Any] | None = None
    tools: tuple[ToolOffer, ...] = ()
    options: Options = NO_OPTIONS
    temperature: float | None = None
    max_tokens: int | None = None
    accept: Callable[[str], object] | None = None
    """Raises ValueError for an answer that should count as the worker's failure."""


@dataclass(frozen=True, repr=False)
class Completion:
    text: str
    worker: Profile
    tool_calls: tuple[ToolCall, ...] = ()
    thinking: tuple[Thinking, ...] = ()
    stop_sequence: str | None = None
    ignored: tuple[str, ...] = ()
    """Settings of the call that the worker answered without."""


class NoAnswer(Exception):
    """No allowed worker answered. The trace has each one's reason."""

    def __init__(
        self, too_long_for: Profile | None = None, *, empty: bool = False, refused: str | None = None
    ) -> None:
        super().__init__("no answer")
        self.too_long_for = too_long_for
        """A worker that might answer if the text were split."""
        self.empty = empty
        """The last worker responded, but with nothing to show."""
        self.refused = refused
        """The field that kept every worker from answering, or `messages` if none was named."""
