"""What a worker is given, what it streams back, and how it fails.

WorkerError            its message is safe to log: never a prompt, an answer or a key
├── WorkerBusy         asked us to wait; the retry passes the egress gate again
├── PromptTooLong      refused the prompt's length
└── ToolsUnsupported   the model has no native tool calls
"""

from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pipeline.messages import Message, ToolCall, estimate_prompt
from pipeline.text import estimate_tokens


@dataclass(frozen=True)
class ToolOffer:
    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Prompt:
    messages: tuple[Message, ...]
    max_tokens: int | None = None
    temperature: float | None = None
    schema: Mapping[str, Any] | None = None
    """Binds the answer to this JSON schema where the server can. Callers still validate."""
    tools: tuple[ToolOffer, ...] = ()


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    output_tokens: int
    cut_short: bool = False
    """The answer stopped at the token limit."""


def estimate_usage(prompt: Prompt, answer: str) -> Usage:
    return Usage(estimate_prompt(prompt.messages), estimate_tokens(answer))


Chunk = str | ToolCall | Usage


class Backend(Protocol):
    """One server or command."""

    def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        """Raises WorkerError, also when the stream ends before the server said it was done."""

    async def check(self) -> None:
        """Raises WorkerError unless it could answer now. Sends no text."""


class WorkerError(Exception):
    pass


class WorkerBusy(WorkerError):
    def __init__(self, retry_after: float, reason: str = "busy") -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class PromptTooLong(WorkerError):
    pass


class ToolsUnsupported(WorkerError):
    pass
