"""What a worker is given, what it streams back, and how it fails.

WorkerError            its message is safe to log: never a prompt, an answer or a key
├── WorkerBusy         asked us to wait; the retry passes the egress gate again
│   └── FieldRefused   refused a field of the request, which the next try does without
├── EmptyAnswer        ended in good order, with nothing to show
├── RequestRejected    refused this request, and may well take the next
├── PromptTooLong      refused the prompt's length
└── ToolsUnsupported   the model has no native tool calls
"""

import json
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from pipeline.messages import Message, Reasoning, Text, Thinking, ToolCall, ToolOffer
from pipeline.options import NO_OPTIONS, Options


@dataclass(frozen=True)
class Prompt:
    messages: tuple[Message, ...]
    max_tokens: int | None = None
    temperature: float | None = None
    schema: Mapping[str, Any] | None = None
    """Binds the answer to this JSON schema where the server can. Callers still validate."""
    tools: tuple[ToolOffer, ...] = ()
    options: Options = NO_OPTIONS

    def with_schema_as_text(self) -> tuple[Message, ...]:
        """The messages for a worker that cannot be bound to a schema, only asked."""
        if not self.schema:
            return self.messages
        schema = json.dumps(dict(self.schema), ensure_ascii=False)
        # One system message, since some chat templates take no second.
        system = self.messages[0].parts if self.messages and self.messages[0].role == "system" else ()
        asked = Text(f"Answer with JSON alone, following this schema: {schema}")
        return (Message("system", (*system, asked)), *self.messages[bool(system) :])


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    output_tokens: int
    cut_short: bool = False
    """The answer stopped at the token limit, or at a vendor's filter."""
    reasoned: bool = False
    read_seconds: float = 0
    """The time spent on reading the prompt, where the server reports it."""
    cache_read: int = 0
    cache_written: int = 0
    stop_sequence: str | None = None
    """The one that ended the answer, where the server says."""
    ignored: tuple[str, ...] = ()
    """Settings of the prompt that this server is known to refuse, and was not sent."""


@dataclass(frozen=True)
class Retraction:
    """The text so far has turned out to be reasoning. The answer starts again."""


Chunk = str | Reasoning | Thinking | Retraction | ToolCall | Usage


@dataclass
class Quirks:
    """What one server's answers have shown about it since Sluice started."""

    refused_fields: set[str] = field(default_factory=set)
    highest_token_limit: int | None = None
    untagged_reasoning: bool | None = None
    """Whether its model reasons with no opening tag. None until an answer has shown it."""


class Backend(Protocol):
    """One server or command."""

    def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        """Raises WorkerError, also when the stream ends before the server said it was done."""

    async def check(self) -> None:
        """Raises WorkerError unless it could answer now. Sends no text."""


@runtime_checkable
class OnThisMachine(Protocol):
    """A backend whose processes Sluice can watch."""

    def cpu_seconds(self) -> float: ...


class WorkerError(Exception):
    pass


class WorkerBusy(WorkerError):
    def __init__(self, retry_after: float, reason: str = "busy") -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class FieldRefused(WorkerBusy):
    def __init__(self) -> None:
        super().__init__(0, "the server refused a field of the request")


class EmptyAnswer(WorkerError):
    def __init__(self, reason: str = "empty answer", *, at_the_limit: bool = False) -> None:
        super().__init__(reason)
        self.at_the_limit = at_the_limit


class RequestRejected(WorkerError):
    def __init__(self, status: int, field: str | None) -> None:
        super().__init__(f"the server answered HTTP {status}" + (f", naming {field}" if field else ""))
        self.status = status
        self.field = field


class PromptTooLong(WorkerError):
    pass


class ToolsUnsupported(WorkerError):
    pass
