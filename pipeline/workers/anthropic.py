"""Anthropic's Messages API."""

import json
from collections.abc import AsyncGenerator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pipeline.messages import CacheMark, Message, Part, Thinking, ToolCall, ToolOffer, ToolResult, render
from pipeline.options import Options
from pipeline.workers.answer import AnswerReader, total
from pipeline.workers.endpoint import Endpoint, Json, ended_early, without_nones
from pipeline.workers.protocol import Chunk, Prompt
from pipeline.workers.worker import Profile

PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_LOWEST_EFFORT = {"none": "low", "minimal": "low"}


def anthropic_headers(key: str | None) -> dict[str, str]:
    return without_nones({"anthropic-version": "2023-06-01", "x-api-key": key})


@dataclass(frozen=True)
class AnthropicBackend:
    endpoint: Endpoint
    profile: Profile

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        reader = AnswerReader(prompt, self.profile.model, self.endpoint.quirks)
        ending, usage, block, calls = Json(), Json(), Json(), list[Json]()
        request, headers = self._request(prompt), prompt.options.anthropic_headers
        async with self.endpoint.events("/v1/messages", request, headers) as events:
            async for event in events:
                delta = event.get("delta") or {}
                match event.get("type"):
                    case "message_start":
                        # Its count of output is only that of the first token.
                        usage = (event["message"].get("usage") or {}) | {"output_tokens": None}
                    case "content_block_start":
                        block = dict(event["content_block"])
                        calls += [block] if block.get("type") == "tool_use" else []
                    case "content_block_delta" if "text" in delta:
                        block = {}
                        for chunk in reader.text(delta["text"]):
                            yield chunk
                    case "content_block_delta":
                        for name in delta.keys() & {"thinking", "signature", "partial_json"}:
                            block[name] = (block.get(name) or "") + delta[name]
                    case "content_block_stop":
                        if thinking := _thinking_in(block):
                            yield thinking
                        block = {}
                    case "message_delta":
                        ending |= without_nones(delta)
                        usage |= without_nones(event.get("usage") or {})
                    case "message_stop":
                        break
                # Where the vendor hides the reasoning, its pings are the only sign of life.
                if block.get("type") in ("thinking", "redacted_thinking") or delta.get("thinking"):
                    yield reader.reasoning(str(delta.get("thinking") or ""))
                elif block.get("type") == "tool_use":
                    yield reader.arguments(delta.get("partial_json") or "")
            else:
                raise ended_early()
            read = total(*map(usage.get, PROMPT_COUNTS))
            rest, used = reader.end(ending.get("stop_reason"), read, usage.get("output_tokens"))
            # The arguments of a call that was cut at the limit are not JSON.
            whole = [] if used.cut_short else list(map(_tool_call, calls))
            used = replace(
                used,
                stop_sequence=ending.get("stop_sequence"),
                cache_read=int(total(usage.get("cache_read_input_tokens"))),
                cache_written=int(total(usage.get("cache_creation_input_tokens"))),
            )
        for chunk in (*rest, *whole, used):
            yield chunk

    async def check(self) -> None:
        await self.endpoint.fetch("/v1/models")

    def _request(self, prompt: Prompt) -> Json:
        options, tuning = prompt.options, prompt.options.tuning
        # Any other schema is asked for, not bound: the API's structured output rejects much of JSON Schema.
        binds = prompt.schema and options.json_format == "strict"
        messages = prompt.messages if binds else prompt.with_schema_as_text()
        system = messages[0].parts if messages and messages[0].role == "system" else ()
        # With cache marks all is sent as blocks, so that moving a mark changes nothing else.
        is_marked = any(isinstance(part, CacheMark) for message in messages for part in message.parts)
        limit = prompt.max_tokens or self.profile.max_output_tokens
        effort = tuning.get("reasoning_effort") or self.profile.reasoning_effort
        output = {
            "effort": effort and _LOWEST_EFFORT.get(effort, effort),
            "format": {"type": "json_schema", "schema": prompt.schema} if binds else None,
        }
        return without_nones(
            {
                "model": self.profile.model,
                "system": (_blocks(system) if is_marked else Message("system", system).content) or None,
                "messages": _turns(messages[bool(system) :], as_blocks=is_marked),
                "stream": True,
                "output_config": without_nones(output) or None,
                "max_tokens": limit,
                # Its scale ends at 1, where OpenAI's, which callers know, ends at 2.
                "temperature": prompt.temperature and min(prompt.temperature, 1),
                "tools": list(map(_tool, prompt.tools)) or None,
                "tool_choice": _tool_choice(options) if prompt.tools else None,
                "stop_sequences": list(options.stop) or None,
                "cache_control": options.cache and _cache_control(options.cache),
                "thinking": _within(tuning.get("thinking"), limit),
                **{name: tuning.get(name) for name in ("top_p", "top_k", "context_management")},
            }
        )


def _turns(messages: Sequence[Message], *, as_blocks: bool) -> list[Json]:
    """Roles must alternate, and a blank turn is rejected. A later system message stays in its place."""
    turns: list[tuple[str, list[Json]]] = []
    for message in messages:
        role, blocks = "assistant" if message.role == "assistant" else "user", _blocks(message.parts)
        if turns and turns[-1][0] == role:
            turns[-1][1].extend(blocks)
        elif blocks:
            turns.append((role, blocks))
    return [{"role": role, "content": blocks if as_blocks else _content(blocks)} for role, blocks in turns]


def _blocks(parts: Iterable[Part]) -> list[Json]:
    blocks: list[Json] = []
    for part in parts:
        if isinstance(part, CacheMark) and blocks:
            blocks[-1]["cache_control"] = _cache_control(part)
        elif block := _block(part):
            blocks.append(block)
    return blocks


def _block(part: Part) -> Json | None:
    match part:
        case ToolCall(name, arguments, id):
            return {"type": "tool_use", "id": id or name, "name": name, "input": dict(arguments)}
        case ToolResult(call, text, failed):
            result = {"type": "tool_result", "tool_use_id": call.id or call.name, "content": text or None}
            return without_nones(result | {"is_error": failed or None})
        case Thinking(_, data, redacted=True):
            return {"type": "redacted_thinking", "data": data}
        case Thinking(text, signature):
            return {"type": "thinking", "thinking": text, "signature": signature}
    return {"type": "text", "text": text} if (text := render(part)).strip() else None


def _content(blocks: list[Json]) -> str | list[Json]:
    is_plain = len(blocks) == 1 and blocks[0].keys() == {"type", "text"}
    return blocks[0]["text"] if is_plain else blocks


def _tool(tool: ToolOffer) -> Json:
    return without_nones(
        {
            "name": tool.name,
            "description": tool.description or None,
            "input_schema": {"type": "object", **tool.parameters},
            "strict": tool.strict or None,
            "cache_control": tool.cache and _cache_control(tool.cache),
        }
    )


def _tool_choice(options: Options) -> Json | None:
    choice: dict[str, Any] = {"type": "any" if options.tool_choice == "required" else options.tool_choice}
    if options.required_tool:
        choice = {"type": "tool", "name": options.required_tool}
    if not options.parallel_tool_calls and options.tool_choice != "none":
        choice["disable_parallel_tool_use"] = True
    return None if choice == {"type": "auto"} else choice


def _cache_control(mark: CacheMark) -> Json:
    return without_nones({"type": "ephemeral", "ttl": mark.ttl})


def _within(thinking: Json | None, limit: int) -> Json | None:
    """A budget for thinking must be below the token limit, which the worker's settings may have lowered."""
    if thinking and thinking.get("budget_tokens", 0) >= limit:
        return thinking | {"budget_tokens": limit * 3 // 4}
    return thinking


def _thinking_in(block: Json) -> Thinking | None:
    if block.get("type") == "redacted_thinking":
        return Thinking("", str(block.get("data") or ""), redacted=True)
    if block.get("type") == "thinking":
        return Thinking(str(block.get("thinking") or ""), str(block.get("signature") or ""))
    return None


def _tool_call(block: Json) -> ToolCall:
    arguments = json.loads(block["partial_json"]) if block.get("partial_json") else block.get("input") or {}
    return ToolCall(str(block["name"]), dict(arguments), str(block["id"]))
