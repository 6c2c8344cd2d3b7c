"""Anthropic's Messages: its request, its reply, and its count of tokens."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response

from bot.http.api.asked import (
    EFFORTS,
    MOST_STOP_SEQUENCES,
    MOST_TOKENS,
    MOST_TOOLS,
    ApiRequest,
    cache_mark,
    marked,
)
from bot.http.api.callers import Caller
from bot.http.api.fields import Fields, read_json
from bot.http.api.models import AUTO
from bot.http.api.replies import Json, about, arguments_of, event, tokens_of
from bot.http.errors import HttpError
from config.settings import Settings
from pipeline.events import Answer
from pipeline.messages import (
    File,
    Message,
    Part,
    Text,
    Thinking,
    ToolCall,
    ToolOffer,
    Upload,
    estimate_prompt,
)
from pipeline.request import Request

_CONTENT = ("text", "image", "document")
_BLOCKS = {
    "system": ("text",),
    "user": (*_CONTENT, "tool_result"),
    "assistant": ("text", "tool_use", "thinking", "redacted_thinking"),
    "tool": (*_CONTENT, "tool_reference"),
}
_USUAL_VERSION = "2023-06-01"
_DATE = r"20\d\d-?\d\d-?\d\d"
_BETA = rf"[a-z][a-z0-9-]{{0,60}}-{_DATE}"
_HEADERS = {
    "anthropic-version": re.compile(_DATE),
    "anthropic-beta": re.compile(rf"{_BETA}(?:,{_BETA}){{0,49}}"),
}
_CLEARING = re.compile(r"clear_(?:thinking|tool_uses)_\d{8}")
# Claude Code begins its system prompt with a hash of each request, after which nothing could be cached.
_BILLING_LINE = re.compile(r"\Ax-anthropic-billing-header:(?: *\w+=[\w.-]*;)*\s*")
# A file's text is known only once it has been read.
_TOKENS_A_FILE = 1000


def read_messages(body: Fields, headers: Mapping[str, str]) -> ApiRequest:
    asked = ApiRequest()
    asked.read_common(body)
    asked.max_tokens = body.integer("max_tokens", 1, MOST_TOKENS)
    asked.set(stop=body.strings("stop_sequences", MOST_STOP_SEQUENCES), anthropic_headers=_forwarded(headers))
    asked.tune(thinking=_thinking_setting(body), context_management=_context_management(body))
    _read_tools(body, asked)
    _read_output(body, asked)
    asked.say("system", list(map(_without_billing_line, _content(body, "system", "system", asked))))
    asked.read_history(body, "messages", _read_message)
    body.done(dropped=("metadata", "service_tier", "speed"))
    asked.require_a_question(body, "messages")
    return asked


async def count_tokens(settings: Settings, http: HttpRequest, _: Caller) -> Response:
    """An estimate, made here: asking the vendor would send it the text."""
    asked = read_messages(Fields(await read_json(http, settings)), http.headers)
    files = sum(isinstance(part, Upload) for message in asked.messages for part in message.parts)
    schema = [Message("system", json.dumps(asked.schema))] if asked.schema else []
    tokens = estimate_prompt([*asked.messages, *schema], asked.tools.values())
    return JSONResponse({"input_tokens": tokens + files * _TOKENS_A_FILE})


def _forwarded(headers: Mapping[str, str]) -> dict[str, str]:
    given = {name: value for name in _HEADERS if (value := headers.get(name, "").replace(" ", ""))}
    for name, value in given.items():
        if not _HEADERS[name].fullmatch(value):
            raise HttpError(400, "invalid_value", f"{name}: this header is not in the vendor's form.", name)
    return {name: value for name, value in given.items() if value != _USUAL_VERSION}


def _thinking_setting(body: Fields) -> Json | None:
    if not (thinking := body.object("thinking")):
        return None
    setting: Json = {"type": thinking.word("type", ("enabled", "adaptive", "between_tools", "disabled"))}
    if budget := thinking.integer("budget_tokens", 1, MOST_TOKENS):
        setting["budget_tokens"] = budget
    if display := thinking.optional_word("display", ("summarized", "omitted", "updates")):
        setting["display"] = display
    thinking.done()
    return setting


def _context_management(body: Fields) -> Json | None:
    """Only clearing. A summary that the vendor writes could be neither restored nor judged."""
    management, edits = body.object("context_management"), []
    for given in management.objects("edits", 10):
        if not _CLEARING.fullmatch(kind := given.require("type", str)):
            raise given.unsupported("type", "only the edits that clear thinking or tool uses are relayed")
        edit: Json = {"type": kind}
        if given.holds("keep", str):
            edit["keep"] = given.word("keep", ("all",))
        for name in ("keep", "trigger", "clear_at_least"):
            if amount := given.object(name):
                units = ("all", "thinking_turns", "tool_uses", "input_tokens")
                edit[name] = {"type": amount.word("type", units)}
                if (value := amount.integer("value", 0, MOST_TOKENS)) is not None:
                    edit[name]["value"] = value
        if given.holds("clear_tool_inputs", bool):
            edit["clear_tool_inputs"] = given.take("clear_tool_inputs", bool)
        given.done()
        edits.append(edit)
    management.done()
    return {"edits": edits} if edits else None


def _read_tools(body: Fields, asked: ApiRequest) -> None:
    for tool in body.objects("tools", MOST_TOOLS):
        tool.kind(("custom",), "custom")
        name, description = tool.require("name", str), tool.take("description", str, "")
        if examples := tool.take("input_examples", list):
            description += f"\n\nExamples of its input: {json.dumps(examples, ensure_ascii=False)}"
        schema, is_strict = tool.take("input_schema", dict, {}), tool.take("strict", bool, False)
        asked.offer(tool, ToolOffer(name, description, schema, is_strict, cache_mark(tool)))
        tool.done(dropped=("eager_input_streaming", "defer_loading"), idle={"allowed_callers": (["direct"],)})
    choice = body.object("tool_choice")
    kind = choice.word("type", ("auto", "none", "any", "tool"), "auto")
    name_of_tool = choice.require("name", str) if kind == "tool" else None
    asked.read_tool_choice(body, "required" if kind in ("any", "tool") else kind, name_of_tool)
    if choice.take("disable_parallel_tool_use", bool) and asked.tools:
        asked.set(parallel_tool_calls=False)
    choice.done()


def _read_output(body: Fields, asked: ApiRequest) -> None:
    output = body.object("output_config")
    asked.tune(reasoning_effort=output.optional_word("effort", EFFORTS))
    if format := output.object("format") or body.object("output_format"):
        format.word("type", ("json_schema",))
        asked.schema = format.require("schema", dict)
        asked.set(json_format="strict")
        format.done()
    output.done()


def _without_billing_line(part: Part) -> Part:
    return Text(_BILLING_LINE.sub("", part.text)) if isinstance(part, Text) else part


def _read_message(message: Fields, asked: ApiRequest) -> None:
    role = message.word("role", ("user", "assistant", "system"))
    asked.say(role, _content(message, "content", role, asked))
    message.done()


def _content(holder: Fields, name: str, role: str, asked: ApiRequest) -> list[Part]:
    """A user's message may begin with results, which become a message of their own before it."""
    if holder.holds(name, str):
        return [Text(holder.require(name, str))]
    parts: list[Part] = []
    for block in holder.objects(name):
        if (kind := block.kind(_BLOCKS[role])) == "tool_result":
            given, failed = _content(block, "content", "tool", asked), block.take("is_error", bool, False)
            asked.say("tool", marked(block, *asked.result(block, "tool_use_id", given, failed=failed)))
        else:
            parts += marked(block, _part(block, kind, asked))
        block.done(dropped=("caller", "parsed_output"), idle={"citations": ({"enabled": False},)})
    return parts


def _part(block: Fields, kind: str, asked: ApiRequest) -> Part:
    match kind:
        case "text":
            return Text(block.take("text", str, ""))
        case "tool_reference":
            return Text(f"The tool {block.require('tool_name', str)} is available.")
        case "tool_use":
            arguments = block.take("input", dict, {})
            return asked.call(block.require("id", str), block.require("name", str), arguments)
        case "thinking":
            return Thinking(block.take("thinking", str, ""), block.take("signature", str, ""))
        case "redacted_thinking":
            return Thinking("", block.require("data", str), redacted=True)
    source, title = block.object("source"), block.take("title", str)
    is_text, media_type = source.kind(("base64", "text")) == "text", source.take("media_type", str, "")
    data = source.require("data", str)
    source.done()
    if is_text:
        return File(" ".join((title or "document").split()), data)
    return asked.upload(source, "data", title and f"{title}.{media_type.partition('/')[2]}", data, media_type)


class MessagesWriter:
    def __init__(self, asked: ApiRequest, request: Request) -> None:
        self._wants_thinking = asked.options.wants_reasoning
        self._id = f"msg_{request.trace}"
        self._index = 0
        self._is_in_text = False

    def whole(self, answer: Answer) -> Json:
        content = [_thinking(block) for block in answer.thinking if self._shows(block)]
        content += [{"type": "text", "text": answer.text}] if answer.text.strip() else []
        content += [_tool_use(call) | {"input": call.arguments} for call in answer.tool_calls]
        message = self._message(answer.trace.worker or AUTO, content, _usage(answer))
        return message | _ending(answer) | about(answer)

    def begin(self) -> Iterator[str]:
        yield _event(
            "message_start", message=self._message(AUTO, [], {"input_tokens": 0, "output_tokens": 0})
        )

    def thinking(self, block: Thinking) -> Iterator[str]:
        if block.redacted:
            yield from self._block(_thinking(block))
        elif self._shows(block):
            yield from self._block(
                _thinking(Thinking("")),
                {"type": "thinking_delta", "thinking": block.text},
                {"type": "signature_delta", "signature": block.signature},
            )

    def text(self, piece: str) -> Iterator[str]:
        if not self._is_in_text:
            self._is_in_text = True
            yield _event("content_block_start", index=self._index, content_block={"type": "text", "text": ""})
        yield _event("content_block_delta", index=self._index, delta={"type": "text_delta", "text": piece})

    def tool_call(self, call: ToolCall) -> Iterator[str]:
        return self._block(_tool_use(call), {"type": "input_json_delta", "partial_json": arguments_of(call)})

    def end(self, answer: Answer) -> Iterator[str]:
        yield from self._close_text()
        yield _event("message_delta", delta=_ending(answer), usage=_usage(answer), **about(answer))
        yield _event("message_stop")

    def failure(self, error: HttpError) -> Iterator[str]:
        yield event(error.anthropic_body(), "error")

    def ping(self) -> str:
        return _event("ping")

    def _shows(self, block: Thinking) -> bool:
        """Another vendor's reasoning is shown only to a caller that expects some."""
        return bool(block.signature) or self._wants_thinking

    def _block(self, start: Json, *deltas: Json) -> Iterator[str]:
        yield from self._close_text()
        yield _event("content_block_start", index=self._index, content_block=start)
        for delta in deltas:
            yield _event("content_block_delta", index=self._index, delta=delta)
        yield self._stop()

    def _close_text(self) -> Iterator[str]:
        if self._is_in_text:
            self._is_in_text = False
            yield self._stop()

    def _stop(self) -> str:
        self._index += 1
        return _event("content_block_stop", index=self._index - 1)

    def _message(self, model: str, content: list[Json], usage: Json) -> Json:
        head = {"id": self._id, "type": "message", "role": "assistant", "model": model}
        return head | {"content": content, "stop_reason": None, "stop_sequence": None, "usage": usage}


def _event(kind: str, /, **fields: Any) -> str:
    return event({"type": kind, **fields}, kind)


def _thinking(block: Thinking) -> Json:
    if block.redacted:
        return {"type": "redacted_thinking", "data": block.signature}
    return {"type": "thinking", "thinking": block.text, "signature": block.signature}


def _tool_use(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}


def _ending(answer: Answer) -> Json:
    reason = "tool_use" if answer.tool_calls else "stop_sequence" if answer.stop_sequence else "end_turn"
    reason = "max_tokens" if answer.cut_short else reason
    return {"stop_reason": reason, "stop_sequence": answer.stop_sequence}


def _usage(answer: Answer) -> Json:
    tokens = tokens_of(answer)
    return {
        "input_tokens": tokens.read - tokens.cache_read - tokens.cache_written,
        "output_tokens": tokens.written,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": tokens.cache_written,
    }
