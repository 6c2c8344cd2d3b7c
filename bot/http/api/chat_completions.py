"""OpenAI's Chat Completions: its request and its reply."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from bot.http.api.asked import (
    EFFORTS,
    MOST_STOP_SEQUENCES,
    MOST_TOKENS,
    MOST_TOOLS,
    OPENAI_DROPPED,
    VERBOSITIES,
    ApiRequest,
    arguments_in,
    cache_mark,
    function_in,
    marked,
)
from bot.http.api.fields import Fields
from bot.http.api.models import AUTO
from bot.http.api.replies import Json, about, arguments_of, event, tokens_of
from bot.http.errors import HttpError
from pipeline.events import Answer
from pipeline.messages import Part, Text, Thinking, ToolCall, render
from pipeline.request import Request

_ROLES = ("user", "assistant", "tool", "system", "developer")
_IDLE_VALUES = {"n": (1,), "logprobs": (False,), "top_logprobs": (0,), "modalities": (["text"],)}
# What a client library adds to a message that it has parsed.
_DROPPED_FROM_MESSAGES = frozenset({
    "parsed", "parsed_arguments", "index", "annotations", "prompt_cache_breakpoint",
    "provider_specific_fields",
})  # fmt: skip


@dataclass(repr=False)
class ChatAsked(ApiRequest):
    with_usage: bool = False


def read_chat(body: Fields, _: Mapping[str, str]) -> ChatAsked:
    asked = ChatAsked()
    asked.read_common(body)
    limits = [body.integer(name, 1, MOST_TOKENS) for name in ("max_completion_tokens", "max_tokens")]
    asked.max_tokens = limits[0] or limits[1]
    for tool in body.objects("tools", MOST_TOOLS):
        tool.kind(("function",), "function")
        function = tool.object("function")
        offer = function_in(function, function.require("name", str))
        asked.offer(function, replace(offer, cache=cache_mark(tool)))
        function.done()
        tool.done()
    asked.read_openai_tool_choice(body, _chosen_tool)
    format = body.object("response_format")
    asked.read_format(format, format.object("json_schema"))
    asked.set(stop=body.strings("stop", MOST_STOP_SEQUENCES))
    asked.tune(
        seed=body.integer("seed", -(2**63)),
        frequency_penalty=body.number("frequency_penalty", -2, 2) or None,
        presence_penalty=body.number("presence_penalty", -2, 2) or None,
        reasoning_effort=body.optional_word("reasoning_effort", EFFORTS),
        verbosity=body.optional_word("verbosity", VERBOSITIES),
    )
    streaming = body.object("stream_options")
    asked.with_usage = streaming.take("include_usage", bool, False)
    streaming.done(dropped=("include_obfuscation",))
    asked.read_history(body, "messages", _read_message)
    body.done(OPENAI_DROPPED, _IDLE_VALUES)
    asked.require_a_question(body, "messages")
    return asked


def _chosen_tool(choice: Fields) -> str:
    choice.kind(("function",))
    return choice.object("function").require("name", str)


def _read_message(message: Fields, asked: ApiRequest) -> None:
    role, name, parts = message.word("role", _ROLES), message.take("name", str), _content(message, asked)
    if role == "tool":
        parts = asked.result(message, "tool_call_id", parts)
    elif name and parts:
        parts.insert(0, Text(f"{name}:"))
    if role == "assistant":
        # Some clients send it under both names.
        if reasoning := message.take("reasoning_content", str, message.take("reasoning", str, "")):
            parts.insert(0, Thinking(reasoning))
        if refusal := message.take("refusal", str):
            parts.append(Text(refusal))
        parts += [_call_in(call, asked) for call in message.objects("tool_calls")]
    parts = marked(message, *parts)
    message.done(_DROPPED_FROM_MESSAGES)
    asked.say("system" if role == "developer" else role, parts or [Text("")])


def _call_in(call: Fields, asked: ApiRequest) -> ToolCall:
    call.kind(("function",), "function")
    function = call.object("function")
    made = asked.call(call.require("id", str), function.require("name", str), arguments_in(function))
    function.done(_DROPPED_FROM_MESSAGES)
    call.done(_DROPPED_FROM_MESSAGES)
    return made


def _content(message: Fields, asked: ApiRequest) -> list[Part]:
    if message.holds("content", str):
        return [Text(message.require("content", str))]
    parts: list[Part] = []
    for block in message.objects("content"):
        part: Part
        match kind := block.kind(("text", "refusal", "image_url", "file")):
            case "text" | "refusal":
                part = Text(block.take(kind, str, ""))
            case "image_url" if block.holds("image_url", str):
                part = asked.upload(block, "image_url", None, block.require("image_url", str))
            case "image_url":
                part = asked.upload(block, "image_url", None, block.object("image_url").require("url", str))
            case _:
                file = block.object("file")
                name, data = file.take("filename", str), file.take("file_data", str)
                file.done()
                part = asked.upload(file, "file_data", name, data or "")
        parts += marked(block, part)
        block.done(_DROPPED_FROM_MESSAGES)
    joined: list[Part] = []
    for kind_of_part, group in groupby(parts, type):
        run = list(group)
        joined += [Text("\n".join(map(render, run)))] if kind_of_part is Text else run
    return joined


class ChatWriter:
    def __init__(self, asked: ChatAsked, request: Request) -> None:
        self._with_usage = asked.with_usage
        self._head = {"id": f"chatcmpl-{request.trace}", "created": int(request.received_at), "model": AUTO}
        self._role: Json = {"role": "assistant"}
        self._calls = 0

    def whole(self, answer: Answer) -> Json:
        message: Json = {"role": "assistant", "content": answer.text}
        if answer.tool_calls:
            message |= {"content": answer.text or None, "tool_calls": list(map(_call, answer.tool_calls))}
        if reasoning := "".join(block.text for block in answer.thinking):
            message["reasoning_content"] = reasoning
        return {
            **self._head,
            "object": "chat.completion",
            "model": answer.trace.worker or AUTO,
            "choices": [{"index": 0, "message": message, "finish_reason": _finish_reason(answer)}],
            "usage": _usage(answer),
            **about(answer),
        }

    def begin(self) -> Iterator[str]:
        return iter(())

    def thinking(self, block: Thinking) -> Iterator[str]:
        if block.text:
            yield event(self._chunk({"reasoning_content": block.text}))

    def text(self, piece: str) -> Iterator[str]:
        yield event(self._chunk({"content": piece}))

    def tool_call(self, call: ToolCall) -> Iterator[str]:
        yield event(self._chunk({"tool_calls": [{"index": self._calls, **_call(call)}]}))
        self._calls += 1

    def end(self, answer: Answer) -> Iterator[str]:
        yield event(self._chunk({}, _finish_reason(answer)) | about(answer))
        if self._with_usage:
            yield event(self._chunk({}) | {"choices": [], "usage": _usage(answer)})
        yield "data: [DONE]\n\n"

    def failure(self, error: HttpError) -> Iterator[str]:
        yield event(error.body())

    def ping(self) -> str:
        return ": ping\n\n"

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": self._role | delta, "finish_reason": finish_reason}
        self._role = {}
        usage = {"usage": None} if self._with_usage else {}
        return {**self._head, "object": "chat.completion.chunk", "choices": [choice], **usage}


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": arguments_of(call)}
    return {"id": call.id, "type": "function", "function": function}


def _finish_reason(answer: Answer) -> str:
    return "length" if answer.cut_short else "tool_calls" if answer.tool_calls else "stop"


def _usage(answer: Answer) -> Json:
    tokens = tokens_of(answer)
    return {
        "prompt_tokens": tokens.read,
        "completion_tokens": tokens.written,
        "total_tokens": tokens.read + tokens.written,
        "prompt_tokens_details": {"cached_tokens": tokens.cache_read},
    }
