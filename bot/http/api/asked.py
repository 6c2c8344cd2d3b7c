"""What a request asks for, whichever protocol it came in, and the fields that the protocols share."""

import re
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic_core import from_json

from bot.http.api.fields import Fields
from bot.http.api.models import AUTO
from pipeline.messages import CacheMark, Message, Part, Text, ToolCall, ToolOffer, ToolResult, Upload
from pipeline.options import NO_OPTIONS, Options

MOST_TOOLS = 1000
MOST_STOP_SEQUENCES = 16
MOST_TOKENS = 10_000_000
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
VERBOSITIES = ("low", "medium", "high")
# They name the caller or steer the vendor's storage and billing.
OPENAI_DROPPED = frozenset({
    "user", "safety_identifier", "metadata", "client_metadata", "store", "service_tier",
    "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention",
})  # fmt: skip
_TOOL_NAME = re.compile(r"[A-Za-z0-9_.:-]{1,128}")
_DATA_URL = re.compile(r"data:([\w.+/-]{1,100})(?:;[\w=-]{1,40}){0,3};base64,")
_MOST_MESSAGES = 10_000
_MOST_UPLOADS = 100


@dataclass(repr=False)
class ApiRequest:
    model: str = AUTO
    stream: bool = False
    temperature: float | None = None
    max_tokens: int | None = None
    messages: list[Message] = field(default_factory=list)
    tools: dict[str, ToolOffer] = field(default_factory=dict)
    schema: dict[str, Any] | None = None
    options: Options = NO_OPTIONS
    _tool_of_call: dict[str, str] = field(default_factory=dict)
    _uploads: int = 0

    def read_common(self, body: Fields) -> None:
        self.model, self.stream = body.take("model", str, AUTO), body.take("stream", bool, False)
        if len(self.model) > 256:
            raise body.invalid("model", "it is too long for a model's name")
        self.temperature = body.number("temperature", 0, 2)
        self.tune(top_k=body.integer("top_k", 0) or None)
        if (top_p := body.number("top_p", 0, 1)) != 1:
            self.tune(top_p=top_p)
        self.set(cache=cache_mark(body))

    def set(self, **options: Any) -> None:
        self.options = replace(self.options, **options)

    def tune(self, **settings: object) -> None:
        given = {name: each for name, each in settings.items() if each is not None}
        self.set(tuning={**self.options.tuning, **given})

    def read_history(self, body: Fields, name: str, read_item: Callable[[Fields, Self], None]) -> None:
        """Most of a long history is plain turns that alternate, which every protocol writes the same way."""
        for place, given in enumerate(body.values(name, _MOST_MESSAGES)):
            role = "assistant" if self.messages and self.messages[-1].role == "user" else "user"
            is_plain = type(given) is dict and len(given) == 2 and type(given.get("content")) is str
            if is_plain and given.get("role") == role:
                self.messages.append(Message(given["role"], given["content"]))
            else:
                read_item(Fields(given, f"{name}[{place}]"), self)

    def say(self, role: Any, parts: list[Part], *, joining: bool = False) -> None:
        """With `joining`, they go on with the last message if it has that role."""
        if joining and self.messages and self.messages[-1].role == role:
            parts = [*self.messages.pop().parts, *parts]
        if parts:
            self.messages.append(Message(role, parts))

    def offer(self, fields: Fields, tool: ToolOffer) -> None:
        if not _TOOL_NAME.fullmatch(tool.name):
            raise fields.invalid("name", "it must be up to 128 ASCII letters, digits, - and _")
        if len(self.tools) >= MOST_TOOLS:
            raise fields.invalid("name", f"there may be at most {MOST_TOOLS:,} tools")
        parameters = tool.parameters or {"type": "object", "properties": {}}
        self.tools[tool.name] = replace(tool, parameters=parameters)

    def call(self, id: str, name: str, arguments: dict[str, Any]) -> ToolCall:
        self._tool_of_call[id] = name
        return ToolCall(name, arguments, id)

    def result(self, fields: Fields, id_field: str, parts: list[Part], *, failed: bool = False) -> list[Part]:
        """The texts become one result, which the files and cache marks follow."""
        if (name := self._tool_of_call.get(id := fields.require(id_field, str))) is None:
            raise fields.invalid(id_field, "no earlier tool call has this id")
        text = "\n".join(part.text for part in parts if isinstance(part, Text))
        others = (part for part in parts if not isinstance(part, Text))
        return [ToolResult(ToolCall(name, {}, id), text, failed), *others]

    def upload(
        self, fields: Fields, name: str, file_name: str | None, encoded: str, media_type: str = ""
    ) -> Upload:
        """`encoded` is Base64, or a data URL. Sluice fetches no address, which could carry anything out."""
        if header := _DATA_URL.match(encoded):
            media_type, encoded = header[1], encoded[header.end() :]
        try:
            data = b64decode("".join(encoded.split()), validate=True)
        except ValueError:
            raise fields.unsupported(name, "Sluice fetches nothing. Send the file, in Base64") from None
        self._uploads += 1
        if self._uploads > _MOST_UPLOADS:
            raise fields.invalid(name, f"a request may hold at most {_MOST_UPLOADS} files and pictures")
        kind, _, subtype = media_type.partition("/")
        suffix = f".{subtype}" if subtype.isalpha() and kind != "text" else ".txt" if kind == "text" else ""
        return Upload((file_name or ("picture" if kind == "image" else "document") + suffix)[:255], data)

    def read_tool_choice(self, body: Fields, word: str, tool: str | None) -> None:
        if word == "required" and not (self.tools if tool is None else tool in self.tools):
            raise body.invalid("tool_choice", "it asks for a tool that is not on offer")
        if self.tools:
            self.set(tool_choice=word, required_tool=tool)

    def read_openai_tool_choice(self, body: Fields, name_in: Callable[[Fields], str]) -> None:
        if body.holds("tool_choice", dict):
            self.read_tool_choice(body, "required", name_in(body.object("tool_choice")))
        else:
            self.read_tool_choice(body, body.word("tool_choice", ("auto", "none", "required"), "auto"), None)
        if body.take("parallel_tool_calls", bool) is False and self.tools:
            self.set(parallel_tool_calls=False)

    def read_format(self, format: Fields, described: Fields) -> None:
        """OpenAI's. `described` holds the schema's fields, which only Chat Completions nests."""
        match format.word("type", ("text", "json_object", "json_schema"), "text"):
            case "json_object":
                self.schema = {"type": "object"}
                self.set(json_format="object")
            case "json_schema":
                self.schema = described.take("schema", dict) or {"type": "object"}
                if description := described.take("description", str):
                    self.schema = {"description": description} | self.schema
                name, is_strict = described.take("name", str), described.take("strict", bool)
                self.set(json_format="strict" if is_strict else "schema", schema_name=name)
        format.done()
        described.done()

    def require_a_question(self, body: Fields, name: str) -> None:
        if self.messages and all(each.role == "system" for each in self.messages):
            # OpenAI answers a system prompt alone, which other servers refuse.
            self.messages[-1] = Message("user", self.messages[-1].parts)
        last = next((each for each in reversed(self.messages) if each.role != "system"), None)
        has_content = last and (last.content.strip() or Upload in map(type, last.parts))
        if not last or not (last.role == "tool" or (last.role == "user" and has_content)):
            raise body.invalid(name, "the last turn must be the user's, with text, or a tool's result")


def cache_mark(fields: Fields) -> CacheMark | None:
    if not fields.holds("cache_control", dict) or not (control := fields.object("cache_control")):
        return None
    control.word("type", ("ephemeral",), "ephemeral")
    ttl = control.optional_word("ttl", ("5m", "1h"))
    control.done(dropped=("scope",))
    return CacheMark(ttl)


def marked(fields: Fields, *parts: Part) -> list[Part]:
    mark = cache_mark(fields)
    return [*parts, mark] if mark else list(parts)


def arguments_in(fields: Fields) -> dict[str, Any]:
    try:
        arguments = from_json(fields.take("arguments", str) or "{}", allow_inf_nan=False)
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        raise fields.invalid("arguments", "it must be a JSON object, written as a string")
    return arguments


def function_in(fields: Fields, name: str) -> ToolOffer:
    description, parameters = fields.take("description", str, ""), fields.take("parameters", dict, {})
    return ToolOffer(name, description, parameters, fields.take("strict", bool, False))
