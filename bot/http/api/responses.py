"""OpenAI's Responses: its request and its reply."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from bot.http.api.asked import (
    EFFORTS,
    MOST_TOKENS,
    MOST_TOOLS,
    OPENAI_DROPPED,
    VERBOSITIES,
    ApiRequest,
    arguments_in,
    function_in,
)
from bot.http.api.fields import Fields
from bot.http.api.models import AUTO
from bot.http.api.replies import Json, about, arguments_of, event, tokens_of
from bot.http.errors import HttpError
from pipeline.events import Answer
from pipeline.messages import Part, Text, Thinking, ToolCall, ToolOffer
from pipeline.request import Request

_ITEMS = (
    *("message", "function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output"),
    *("reasoning", "additional_tools"),
)
_IDLE_VALUES = {"background": (False,), "top_logprobs": (0,), "truncation": ("auto", "disabled")}
# What the vendor, or its client, adds to an item of its own.
_DROPPED_FROM_ITEMS = frozenset({
    "id", "status", "phase", "caller", "created_by", "annotations", "logprobs", "parsed", "parsed_arguments",
    "detail", "prompt_cache_breakpoint", "internal_chat_message_metadata_passthrough",
})  # fmt: skip
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
# `encrypted_content` carries another vendor's signature, marked so that OpenAI's own is not taken for one.
_SIGNED, _REDACTED = "sluice-signed:", "sluice-redacted:"


class _Declared(NamedTuple):
    """A tool as the caller knows it. Workers know only functions, with no namespace."""

    name: str
    namespace: str | None = None
    takes_free_text: bool = False


@dataclass(repr=False)
class ResponsesAsked(ApiRequest):
    declared: dict[str, _Declared] = field(default_factory=dict)


def read_responses(body: Fields, _: Mapping[str, str]) -> ResponsesAsked:
    asked = ResponsesAsked()
    asked.read_common(body)
    for name in ("previous_response_id", "conversation"):
        if body.holds(name, str) or body.holds(name, dict):
            raise body.unsupported(name, "Sluice stores no responses. Send the whole conversation in `input`")
    if set(body.strings("include", 20)) - {"reasoning.encrypted_content"}:
        raise body.unsupported("include", "only reasoning.encrypted_content can be included")
    asked.max_tokens = body.integer("max_output_tokens", 1, MOST_TOKENS)
    _read_tools(body, asked)
    _read_settings(body.object("text"), body.object("reasoning"), asked)
    if instructions := body.take("instructions", str):
        asked.say("system", [Text(instructions)])
    if body.holds("input", str):
        asked.say("user", [Text(body.require("input", str))])
    asked.read_history(body, "input", _read_item)
    asked.read_openai_tool_choice(body, _chosen_tool)
    body.done((*OPENAI_DROPPED, "stream_options"), _IDLE_VALUES)
    asked.require_a_question(body, "input")
    return asked


def _read_settings(text: Fields, reasoning: Fields, asked: ApiRequest) -> None:
    format = text.object("format")
    asked.read_format(format, format)
    asked.tune(
        verbosity=text.optional_word("verbosity", VERBOSITIES),
        reasoning_effort=reasoning.optional_word("effort", EFFORTS),
    )
    text.done()
    reasoning.done(dropped=("summary", "generate_summary", "context"), idle={"mode": ("standard",)})


def _read_tools(holder: Fields, asked: ResponsesAsked, namespace: str | None = None, about: str = "") -> None:
    for tool in holder.objects("tools", MOST_TOOLS):
        kind = tool.kind(("function", "custom") if namespace else ("function", "custom", "namespace"))
        name = tool.require("name", str)
        if kind == "namespace":
            _read_tools(tool, asked, name, tool.take("description", str, ""))
        else:
            flat = _flat_name(namespace, name)
            offer = function_in(tool, flat) if kind == "function" else _free_text_tool(tool, flat)
            description = "\n\n".join(filter(None, (about, offer.description)))
            asked.offer(tool, ToolOffer(flat, description, offer.parameters, offer.strict))
            asked.declared[flat] = _Declared(name, namespace, kind == "custom")
        tool.done(dropped=("defer_loading", "output_schema"), idle={"allowed_callers": (["direct"],)})


def _free_text_tool(tool: Fields, name: str) -> ToolOffer:
    description, format = tool.take("description", str, ""), tool.object("format")
    description += "\n\nGive the tool's whole input, as plain text, in the argument `input`."
    if format.word("type", ("text", "grammar"), "text") == "grammar":
        syntax = format.word("syntax", ("lark", "regex"))
        description += f" It must follow this {syntax} grammar:\n{format.require('definition', str)}"
    format.done()
    return ToolOffer(name, description.strip(), _FREE_TEXT)


def _flat_name(namespace: str | None, name: str) -> str:
    return f"{namespace.rstrip('_')}__{name}" if namespace and namespace != "functions" else name


def _chosen_tool(choice: Fields) -> str:
    choice.kind(("function", "custom"))
    return _flat_name(choice.take("namespace", str), choice.require("name", str))


def _read_item(item: Fields, asked: ResponsesAsked) -> None:
    match kind := item.kind(_ITEMS, "message"):
        case "message":
            role = item.word("role", ("user", "assistant", "system", "developer"))
            parts = _content(item, "content", asked) or [Text("")]
            asked.say("system" if role == "developer" else role, parts, joining=role == "assistant")
        case "function_call" | "custom_tool_call":
            name = _flat_name(item.take("namespace", str), item.require("name", str))
            given = arguments_in(item) if kind == "function_call" else {"input": item.take("input", str, "")}
            asked.say("assistant", [asked.call(item.require("call_id", str), name, given)], joining=True)
        case "reasoning":
            asked.say("assistant", [_thinking_in(item)], joining=True)
        case "additional_tools":
            item.take("role", str)
            _read_tools(item, asked)
        case _:
            asked.say("tool", asked.result(item, "call_id", _content(item, "output", asked)))
    item.done(_DROPPED_FROM_ITEMS | ({"name", "namespace"} if kind.endswith("_output") else set()))


def _content(item: Fields, name: str, asked: ApiRequest) -> list[Part]:
    if item.holds(name, str):
        return [Text(item.require(name, str))]
    parts: list[Part] = []
    for block in item.objects(name):
        match kind := block.kind(("input_text", "output_text", "refusal", "input_image", "input_file")):
            case "input_image" | "input_file":
                source = "image_url" if kind == "input_image" else "file_data"
                file_name, data = block.take("filename", str), block.take(source, str, "")
                block.done(_DROPPED_FROM_ITEMS)
                parts.append(asked.upload(block, source, file_name, data))
            case _:
                parts.append(Text(block.take("refusal" if kind == "refusal" else "text", str, "")))
                block.done(_DROPPED_FROM_ITEMS)
    return parts


def _thinking_in(item: Fields) -> Thinking:
    parts = (*item.objects("summary"), *item.objects("content"))
    text = "".join(part.take("text", str, "") for part in parts)
    carried = item.take("encrypted_content", str, "")
    if carried.startswith(_REDACTED):
        return Thinking("", carried.removeprefix(_REDACTED), redacted=True)
    return Thinking(text, carried.removeprefix(_SIGNED) if carried.startswith(_SIGNED) else "")


class ResponsesWriter:
    def __init__(self, asked: ResponsesAsked, request: Request) -> None:
        self._asked = asked
        self._request = request
        self._items: list[Json] = []
        self._text: str | None = None
        """Of the message that is being streamed."""
        self._numbers = count()

    def whole(self, answer: Answer) -> Json:
        self._items += [self._reasoning(block, place) for place, block in enumerate(answer.thinking)]
        if answer.text or not answer.tool_calls:
            self._items.append(self._message(answer.text))
        self._items += map(self._call, answer.tool_calls)
        return self._finished(answer)

    def begin(self) -> Iterator[str]:
        for kind in ("created", "in_progress"):
            yield self._event(kind, response=self._response("in_progress"))

    def thinking(self, block: Thinking) -> Iterator[str]:
        yield from self._close_text()
        item = self._reasoning(block, len(self._items))
        yield self._added(item | {"summary": []})
        for part in item["summary"]:
            place = {"item_id": item["id"], "output_index": len(self._items), "summary_index": 0}
            yield self._event("reasoning_summary_part.added", **place, part=part | {"text": ""})
            yield self._event("reasoning_summary_text.delta", **place, delta=block.text)
            yield self._event("reasoning_summary_text.done", **place, text=block.text)
            yield self._event("reasoning_summary_part.done", **place, part=part)
        yield self._done(item)

    def text(self, piece: str) -> Iterator[str]:
        if self._text is None:
            self._text, message = "", self._message("")
            yield self._added(message | {"status": "in_progress", "content": []})
            yield self._event("content_part.added", **self._text_place(), part=message["content"][0])
        self._text += piece
        yield self._event("output_text.delta", **self._text_place(), delta=piece, logprobs=[])

    def tool_call(self, call: ToolCall) -> Iterator[str]:
        yield from self._close_text()
        item = self._call(call)
        name = "arguments" if "arguments" in item else "input"
        place = {"item_id": item["id"], "output_index": len(self._items)}
        yield self._added(item | {name: "", "status": "in_progress"})
        yield self._event(f"{item['type']}_{name}.delta", **place, delta=item[name])
        yield self._event(f"{item['type']}_{name}.done", **place, name=item["name"], **{name: item[name]})
        yield self._done(item)

    def end(self, answer: Answer) -> Iterator[str]:
        yield from self._close_text()
        response = self._finished(answer)
        yield self._event(response["status"], response=response)

    def failure(self, error: HttpError) -> Iterator[str]:
        problem = {"code": error.code, "message": error.message}
        yield self._event("failed", response=self._response("failed") | {"error": problem})
        # The vendor's own client raises only for an event with an `error` field.
        numbered = {"type": "error", "sequence_number": next(self._numbers), "param": error.param}
        yield event(numbered | problem | error.body(), "error")

    def ping(self) -> str:
        # Some clients count only events as signs of life, and no comments.
        return self._event("in_progress", response=self._response("in_progress"))

    def _close_text(self) -> Iterator[str]:
        if self._text is not None:
            message = self._message(self._text)
            yield self._event("output_text.done", **self._text_place(), text=self._text, logprobs=[])
            yield self._event("content_part.done", **self._text_place(), part=message["content"][0])
            yield self._done(message)
            self._text = None

    def _text_place(self) -> Json:
        return {"item_id": self._message("")["id"], "output_index": len(self._items), "content_index": 0}

    def _message(self, text: str) -> Json:
        return {
            "type": "message",
            "id": f"msg_{self._request.trace}{len(self._items)}",
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": text, "annotations": [], "logprobs": []}],
        }

    def _reasoning(self, block: Thinking, place: int) -> Json:
        return {
            "type": "reasoning",
            "id": f"rs_{self._request.trace}{place}",
            "summary": [{"type": "summary_text", "text": block.text}] if block.text else [],
            "encrypted_content": (_REDACTED if block.redacted else _SIGNED) + block.signature,
        }

    def _call(self, call: ToolCall) -> Json:
        tool = self._asked.declared.get(call.name, _Declared(call.name))
        item: Json = {"id": f"fc_{call.id}", "call_id": call.id, "name": tool.name, "status": "completed"}
        if tool.namespace:
            item["namespace"] = tool.namespace
        if tool.takes_free_text:
            return item | {"type": "custom_tool_call", "input": str(call.arguments.get("input", ""))}
        return item | {"type": "function_call", "arguments": arguments_of(call)}

    def _added(self, item: Json) -> str:
        return self._event("output_item.added", output_index=len(self._items), item=item)

    def _done(self, item: Json) -> str:
        self._items.append(item)
        return self._event("output_item.done", output_index=len(self._items) - 1, item=item)

    def _event(self, kind: str, /, **fields: object) -> str:
        name = f"response.{kind}"
        return event({"type": name, "sequence_number": next(self._numbers), **fields}, name)

    def _response(self, status: str) -> Json:
        return {
            "id": f"resp_{self._request.trace}",
            "object": "response",
            "created_at": int(self._request.received_at),
            "status": status,
            "model": AUTO,
            "output": self._items,
            "error": None,
            "incomplete_details": None,
            "store": False,
            "tools": [],
            "tool_choice": self._asked.options.tool_choice,
            "parallel_tool_calls": self._asked.options.parallel_tool_calls,
        }

    def _finished(self, answer: Answer) -> Json:
        tokens = tokens_of(answer)
        cached = {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_written}
        return self._response("incomplete" if answer.cut_short else "completed") | {
            "model": answer.trace.worker or AUTO,
            "incomplete_details": {"reason": "max_output_tokens"} if answer.cut_short else None,
            "usage": {
                "input_tokens": tokens.read,
                "output_tokens": tokens.written,
                "total_tokens": tokens.read + tokens.written,
                "input_tokens_details": cached,
                "output_tokens_details": {"reasoning_tokens": 0},
            },
            **about(answer),
        }
