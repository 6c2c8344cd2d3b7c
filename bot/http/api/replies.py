"""What each protocol must write for an answer, and what all of them say in it."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from bot.http.api.exchange import meta
from bot.http.errors import HttpError
from pipeline.events import Answer
from pipeline.messages import Thinking, ToolCall

Json = dict[str, Any]


class ReplyWriter(Protocol):
    """For one request. All methods but `whole` give server-sent events."""

    def whole(self, answer: Answer) -> Json: ...

    def begin(self) -> Iterable[str]: ...

    def thinking(self, block: Thinking) -> Iterable[str]: ...

    def text(self, piece: str) -> Iterable[str]: ...

    def tool_call(self, call: ToolCall) -> Iterable[str]: ...

    def end(self, answer: Answer) -> Iterable[str]: ...

    def failure(self, error: HttpError) -> Iterable[str]: ...

    def ping(self) -> str: ...


class Tokens(NamedTuple):
    read: int
    written: int
    cache_read: int
    cache_written: int


def tokens_of(answer: Answer) -> Tokens:
    steps = answer.trace.steps
    counts = ((each.input_tokens, each.output_tokens, each.cache_read, each.cache_written) for each in steps)
    return Tokens(*map(sum, zip(*counts, strict=True)))


def about(answer: Answer) -> Json:
    """The field that Sluice adds to a reply."""
    return {"sluice": meta(answer) | {"ignored": answer.ignored}}


def arguments_of(call: ToolCall) -> str:
    return json.dumps(dict(call.arguments), ensure_ascii=False)


def event(data: Json, name: str | None = None) -> str:
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"
