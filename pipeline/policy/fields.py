"""For each thing that a prompt can hold: what the guard reads of it, and how the ledger writes it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pipeline.guard.scanner import Scanner
from pipeline.messages import (
    CacheMark,
    File,
    Part,
    Quote,
    Text,
    Thinking,
    ToolCall,
    ToolOffer,
    ToolResult,
    render,
)
from pipeline.policy import structured_text
from pipeline.policy.judging import text_of, with_text
from pipeline.policy.structured_text import Layout

_OPAQUE = re.compile(r"[A-Za-z0-9_.:+/=|-]*")


@dataclass(frozen=True)
class AnswerSchema:
    name: str | None
    schema: Mapping[str, Any]


@dataclass(frozen=True)
class StopSequence:
    text: str


Item = Part | ToolOffer | AnswerSchema | StopSequence


def layout_of(item: Item) -> Layout:
    """It rebuilds as an item of the same kind. Ids and signatures are not in it: see `is_opaque`."""
    layout: Layout
    match item:
        case ToolCall(name, arguments):
            layout = structured_text.of_json(dict(arguments), names=[name])
        case ToolOffer(name, description, parameters):
            described = {"description": description, "properties": dict(parameters)}
            layout = structured_text.of_json(described, is_schema=True, names=[name])
        case AnswerSchema(name, schema):
            layout = structured_text.of_json(dict(schema), is_schema=True, names=[name] if name else [])
        case ToolResult(_, text):
            layout = structured_text.of_tool_result(text)
        case Thinking(text) | StopSequence(text):
            layout = structured_text.of_text(text)
        case _:
            layout = structured_text.of_text(text_of(item))

    def rebuild(texts: Sequence[str]) -> Item:
        built = layout.rebuild(texts)
        match item:
            case ToolCall():
                return replace(item, name=built[0][0], arguments=built[1])
            case ToolOffer():
                (name,), described = built
                return replace(
                    item, name=name, description=described["description"], parameters=described["properties"]
                )
            case AnswerSchema():
                return AnswerSchema(next(iter(built[0]), None), built[1])
            case ToolResult() | Thinking() | StopSequence():
                return replace(item, text=built)
        return with_text(item, built)

    return Layout(layout.text, layout.fields, rebuild)


def written(item: Item) -> str:
    """Every field that a worker is sent, as one text. A tool's cache mark is left to the caller."""
    match item:
        case Text(text):
            return text
        case ToolCall(name, arguments, id):
            return f"Call {id}: {name} {as_json(arguments)}"
        case ToolResult(call, text, failed):
            return f"{'Error' if failed else 'Result'} of call {call.id}:\n{text}"
        case ToolOffer(name, description, parameters, strict):
            return f"{name}{' (strict)' if strict else ''}: {description}\n{as_json(parameters)}"
        case AnswerSchema(name, schema):
            return f"{name}: {as_json(schema)}" if name else as_json(schema)
        case StopSequence(text):
            return f"Stop at: {text}"
        case Thinking(text, signature):
            return f"Thinking:\n{text}\nSignature: {signature}"
        case CacheMark(ttl):
            return f"(cached up to here{f', for {ttl}' if ttl else ''})"
        case File() | Quote():
            return render(item)
    return ""


def as_json(value: Mapping[str, Any]) -> str:
    return json.dumps(dict(value), ensure_ascii=False)


def is_opaque(token: str, scanner: Scanner) -> bool:
    """Whether an id or a signature holds nothing that a rule knows. Looking random is no fault in one."""
    return bool(_OPAQUE.fullmatch(token)) and all(
        each.source == "random_key" for each in scanner.rescan(token)
    )
