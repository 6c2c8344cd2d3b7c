"""OpenAI's chat completions, as llama.cpp, vLLM and most vendors also speak them."""

import json
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass
from typing import Any

import httpx

from pipeline.messages import Message, ToolCall, ToolOffer
from pipeline.workers.answer import AnswerReader, total
from pipeline.workers.endpoint import Endpoint, Json, ended_early, without_nones
from pipeline.workers.protocol import Chunk, Prompt, Usage
from pipeline.workers.worker import Profile


@dataclass(frozen=True)
class OpenAIBackend:
    endpoint: Endpoint
    profile: Profile

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        reader = AnswerReader(prompt, self.profile.model, self.endpoint.quirks)
        calls: defaultdict[int, _PartialCall] = defaultdict(_PartialCall)
        reason, usage = None, dict[str, Any]()
        async with self.endpoint.events("/chat/completions", self._request(prompt)) as events:
            async for event in events:
                if event.get("done"):
                    break
                choice = (event.get("choices") or [{}])[0]
                reason, usage = choice.get("finish_reason") or reason, event.get("usage") or usage
                for chunk in _read_delta(choice.get("delta") or {}, reader, calls):
                    yield chunk
            if reason is None:
                raise ended_early()
            *rest, used = _ending(reader, reason, usage)
            # The arguments of a call that was cut at the limit are not JSON.
            whole = (
                []
                if isinstance(used, Usage) and used.cut_short
                else [call.whole() for call in calls.values()]
            )
        for chunk in (*rest, *whole, used):
            yield chunk

    async def check(self) -> None:
        await self.endpoint.fetch("/models")

    def _request(self, prompt: Prompt) -> Json:
        unbound = "response_format" in self.endpoint.quirks.refused_fields
        messages = prompt.with_schema_as_text() if unbound else prompt.messages
        request: Json = {
            "model": self.profile.model,
            "messages": [each for message in messages for each in _messages(message)],
            "stream": True,
            "stream_options": {"include_usage": True},
            token_limit_field(self.endpoint.url): prompt.max_tokens or self.profile.max_output_tokens,
            "temperature": prompt.temperature,
            "reasoning_effort": self.profile.reasoning_effort,
            "tools": [function_offer(tool) for tool in prompt.tools] or None,
        }
        if prompt.schema:
            schema = {"name": "answer", "schema": dict(prompt.schema)}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self.profile.zone == "local" and not self.profile.reasoning_effort:
            # Self-hosted engines know this field; vendors reject it.
            request["chat_template_kwargs"] = {"enable_thinking": False}
        return without_nones(request)


def token_limit_field(url: str) -> str:
    """A first guess. The endpoint changes to the other name if the server refuses this one."""
    at_openai = httpx.URL(url).host.endswith((".openai.com", ".azure.com"))
    return "max_completion_tokens" if at_openai else "max_tokens"


def function_offer(tool: ToolOffer) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)}
    return {"type": "function", "function": function}


def _messages(message: Message) -> list[Json]:
    if results := message.tool_results:
        return [
            {"role": "tool", "content": each.text, "tool_call_id": each.call.id or each.call.name}
            for each in results
        ]
    if pictures := message.pictures:
        images = [
            {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{x}"}} for x in pictures
        ]
        return [{"role": message.role, "content": [*images, {"type": "text", "text": message.content}]}]
    calls = [_tool_call(call) for call in message.tool_calls]
    return [without_nones({"role": message.role, "content": message.content, "tool_calls": calls or None})]


def _tool_call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": json.dumps(dict(call.arguments), ensure_ascii=False)}
    return {"id": call.id or call.name, "type": "function", "function": function}


@dataclass
class _PartialCall:
    id: str = ""
    name: str = ""
    arguments: str = ""

    def whole(self) -> ToolCall:
        return ToolCall(self.name, dict(json.loads(self.arguments or "{}")), self.id)


def _read_delta(delta: Json, reader: AnswerReader, calls: defaultdict[int, _PartialCall]) -> Iterator[Chunk]:
    if reasoning := delta.get("reasoning_content") or delta.get("reasoning"):
        yield reader.reasoning(str(reasoning))
    for piece in delta.get("tool_calls") or ():
        call, function = calls[piece.get("index", 0)], piece.get("function") or {}
        call.id = piece.get("id") or call.id
        call.name = function.get("name") or call.name
        call.arguments += function.get("arguments") or ""
    yield from reader.text(delta.get("content") or delta.get("refusal") or "")


def _ending(reader: AnswerReader, reason: str, usage: Json) -> list[Chunk]:
    read, shown = total(usage.get("prompt_tokens")), total(usage.get("completion_tokens"))
    # Gemini counts its reasoning in the total alone.
    written = max(shown, total(usage.get("total_tokens")) - read) if read > 0 else shown
    details = usage.get("completion_tokens_details") or {}
    return reader.end(
        reason, read, written, reasoned=written > shown > 0 or total(details.get("reasoning_tokens")) > 0
    )
