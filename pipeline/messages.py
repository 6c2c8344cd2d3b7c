"""A message and its typed parts, as they travel from a front to a worker."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pipeline.text import estimate_tokens

Role = Literal["system", "user", "assistant", "tool"]

# What a chat template adds around each message.
_FRAMING_TOKENS = 8


@dataclass(frozen=True)
class Text:
    text: str = field(repr=False)


@dataclass(frozen=True, repr=False)
class File:
    name: str
    text: str


@dataclass(frozen=True, repr=False)
class Transcript(Text):
    """The asker's own words, from a voice note."""

    unclear: bool = False


@dataclass(frozen=True, repr=False)
class Column:
    title: str
    kind: Literal["text", "number", "percent", "date"]
    values: Sequence[str] = ()
    """All of them, if they are text and few."""
    assumed: str = ""
    """How its numbers or dates were read, if the file leaves that open, such as `day_first`."""
    unread: int = 0
    """How many of its cells are not of its kind."""
    units: Sequence[str] = ()


@dataclass(frozen=True, repr=False)
class Table:
    name: str
    columns: Sequence[Column]
    rows: int
    totals: int
    """How many further rows were totals or notes."""
    overlong: int = 0
    """How many rows run past the last title, as one with an unquoted `1,234` does."""
    id: str = ""
    """Names its rows in the store."""


@dataclass(frozen=True, repr=False)
class ReadFile(File):
    """A file with all that reading it found. A worker gets only a plain `File` of it."""

    recognised_from: Literal["picture", "speech"] | None = None
    unclear: bool = False
    """Some of it may be recognised so wrongly that the guard would miss what it says."""
    abridged: bool = False
    """Its tables are too long for a prompt, so the text has only their titles."""
    picture: str = ""
    """A JPEG in base 64, of a picture with no text."""
    tables: Sequence[Table] = ()
    rows: Sequence[str] = ()
    """Of each table, packed. Empty once they are in the store."""


@dataclass(frozen=True, repr=False)
class Picture:
    """For a local model that can see. The egress gate does not know this part, and so refuses it."""

    jpeg: str
    """In base 64."""


@dataclass(frozen=True)
class Quote:
    text: str = field(repr=False)


@dataclass(frozen=True, repr=False)
class Upload:
    """A picture or a document from an API caller. It becomes a `File` before it is judged."""

    name: str
    data: bytes


@dataclass(frozen=True)
class CacheMark:
    """Asks a vendor to cache the prompt up to here."""

    ttl: str | None = None


@dataclass(frozen=True)
class ToolOffer:
    name: str
    description: str
    parameters: Mapping[str, Any]
    strict: bool = False
    cache: CacheMark | None = None


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any] = field(repr=False)
    id: str = ""


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    text: str = field(repr=False)
    failed: bool = False

    @property
    def as_text(self) -> str:
        """With any failure in words, for a protocol that has no field to mark one."""
        return f"Error: {self.text}" if self.failed else self.text


@dataclass(frozen=True)
class Reasoning:
    """What a model wrote before its answer. It is shown to no user and sent to no worker."""

    text: str = field(repr=False)


@dataclass(frozen=True, repr=False)
class Thinking:
    """A whole block of reasoning, which an API caller gets and may send back. Changed, it is worthless."""

    text: str
    signature: str = ""
    redacted: bool = False
    """The vendor encrypted it, and `signature` is all there is."""
    worker: str = ""
    """Who wrote it, if Sluice relayed it. No other worker is sent it."""


Part = Text | File | Picture | Quote | ToolCall | ToolResult | Reasoning | Thinking | Upload | CacheMark


def render(part: Part) -> str:
    """The text that a model reads for a part. Each protocol has its own field for tool calls."""
    match part:
        case Text(text) | ToolResult(_, text):
            return text
        case File(name, text):
            return f'File {name}:\n"""\n{text}\n"""'
        case Quote(text):
            return f'Quoted message:\n"""\n{text}\n"""'
    return ""


@dataclass(frozen=True, init=False)
class Message:
    role: Role
    parts: tuple[Part, ...]

    def __init__(self, role: Role, parts: str | Iterable[Part]) -> None:
        """A plain string stands for one `Text` part."""
        object.__setattr__(self, "role", role)
        object.__setattr__(self, "parts", (Text(parts),) if isinstance(parts, str) else tuple(parts))

    @property
    def content(self) -> str:
        if len(self.parts) == 1 and type(part := self.parts[0]) is Text:
            return part.text  # Nearly every message of a long history.
        return "\n\n".join(filter(None, map(render, self.parts)))

    @property
    def pictures(self) -> list[str]:
        return [part.jpeg for part in self.parts if isinstance(part, Picture)]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def tool_results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]


def _billed_texts(messages: Iterable[Message], tools: Iterable[ToolOffer]) -> list[str]:
    texts = [tool.name + tool.description + json.dumps(dict(tool.parameters)) for tool in tools]
    for message in messages:
        text = message.content
        for part in message.parts if message.role == "assistant" else ():
            if isinstance(part, ToolCall):
                text += part.name + str(part.arguments)
            elif isinstance(part, Thinking):
                text += part.text
        texts.append(text)
    return texts


def estimate_prompt(messages: Iterable[Message], tools: Iterable[ToolOffer] = ()) -> int:
    return sum(estimate_tokens(text) + _FRAMING_TOKENS for text in _billed_texts(messages, tools))


def most_tokens(messages: Iterable[Message], tools: Iterable[ToolOffer] = ()) -> int:
    """An upper bound for reserving money: no tokenizer makes more tokens than there are bytes."""
    return sum(
        len(text.encode(errors="replace")) + _FRAMING_TOKENS for text in _billed_texts(messages, tools)
    )
