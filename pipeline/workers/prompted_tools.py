"""Tool calls from a local model that has none of its own, or whose server cannot be made to call one."""

import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from pipeline.messages import Message, Reasoning, Text, ToolCall, ToolOffer
from pipeline.prompts import instruction
from pipeline.workers.protocol import Backend, Chunk, Prompt, ToolsUnsupported, Usage, WorkerError

Json = dict[str, Any]


async def stream_with_tools(backend: Backend, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
    """The model's own tool calls where it has them. Otherwise it writes a call as JSON, bound by a schema."""
    if prompt.tools and prompt.options.tool_choice != "none":
        try:
            async with aclosing(backend.stream(prompt)) as chunks:
                async for chunk in chunks:
                    yield chunk
            return
        except ToolsUnsupported:
            stream = _prompted(backend, prompt)
    else:
        stream = backend.stream(replace(prompt, messages=tuple(_as_text(prompt.messages)), tools=()))
    async with aclosing(stream):
        async for chunk in stream:
            yield chunk


async def _prompted(backend: Backend, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
    options = prompt.options
    tools = [tool for tool in prompt.tools if options.required_tool in (None, tool.name)]
    forms = [_call_form(tool, number) for number, tool in enumerate(tools)]
    if options.tool_choice != "required":
        answer = _moved(prompt.schema, f"#/anyOf/{len(forms)}/properties/answer") or {"type": "string"}
        forms.append(_object(answer=answer))
    listing = "\n".join(
        _json({"tool": tool.name, "description": tool.description, "arguments": tool.parameters})
        for tool in tools
    )
    lines = instruction("tools_required" if options.tool_choice == "required" else "tools", tools=listing)
    system, *rest = _as_text(prompt.messages)
    asked = replace(
        prompt,
        messages=(Message("system", [*system.parts, Text(lines)]), *rest),
        tools=(),
        schema={"anyOf": forms},
        # A stop sequence would cut the JSON. It is applied to the answer inside.
        options=replace(options, stop=(), json_format=None, tool_choice="auto", required_tool=None),
    )
    written = ""
    async with aclosing(backend.stream(asked)) as chunks:
        async for chunk in chunks:
            if isinstance(chunk, str):
                written += chunk
                yield Reasoning("")
                continue
            if isinstance(chunk, Usage) and not chunk.cut_short:
                yield _read(written, prompt, tools)
            yield chunk


def _read(written: str, prompt: Prompt, tools: list[ToolOffer]) -> Chunk:
    try:
        reply = json.loads(written)
    except ValueError:
        reply = None
    match reply:
        case {"tool": name, "arguments": dict(arguments)} if any(tool.name == name for tool in tools):
            return ToolCall(name, arguments)
        case {"answer": answer} if prompt.options.tool_choice != "required":
            text = answer if isinstance(answer, str) and not prompt.schema else _json(answer)
            return min((text.partition(stop)[0] for stop in prompt.options.stop), key=len, default=text)
        case None if prompt.options.tool_choice != "required":
            return written  # A server that binds no schema lets the model answer in plain words.
    raise WorkerError("the answer was neither a call to an offered tool nor text")


def _as_text(messages: tuple[Message, ...]) -> Iterator[Message]:
    """A chat template with no tools drops their calls and results, so both are written out."""
    for message in messages:
        if results := message.tool_results:
            texts = (instruction("tool_result", tool=each.call.name, text=each.as_text) for each in results)
            yield Message("user", "\n\n".join(texts))
        elif calls := message.tool_calls:
            made = (_json({"tool": call.name, "arguments": call.arguments}) for call in calls)
            yield Message("assistant", "\n".join(filter(None, (message.content, *made))))
        else:
            yield message


def _call_form(tool: ToolOffer, number: int) -> Json:
    arguments = _moved(tool.parameters, f"#/anyOf/{number}/properties/arguments")
    return _object(tool={"const": tool.name}, arguments=arguments or {"type": "object"})


def _object(**properties: object) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _moved(schema: Any, root: str) -> Any:
    """The schema with its references following it to its place inside another."""
    if isinstance(schema, list):
        return [_moved(each, root) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: root + each[1:] if key == "$ref" and str(each).startswith("#") else _moved(each, root)
        for key, each in schema.items()
    }


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
