"""OpenAI's chat completions, as llama.cpp, vLLM and most vendors also speak them."""

import json
from collections import defaultdict
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace

import httpx

from pipeline.messages import Message, ToolCall
from pipeline.workers.endpoint import Endpoint, Json, ended_early, without_nones
from pipeline.workers.protocol import Chunk, Prompt, ToolOffer, Usage, WorkerError, estimate_usage
from pipeline.workers.thinking import ThoughtFilter
from pipeline.workers.worker import Profile

_CUT_SHORT = ("length", "model_length", "content_filter")
# A server that gives up still ends its stream in good order.
_GAVE_UP = ("abort", "error")


@dataclass(frozen=True)
class OpenAIBackend:
    endpoint: Endpoint
    profile: Profile

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        thoughts, answer = ThoughtFilter(), _Answer()
        async with self.endpoint.events("/chat/completions", self._request(prompt)) as events:
            async for event in events:
                if event.get("done"):
                    break
                if text := thoughts.feed(answer.add(event)):
                    yield text
            else:
                if answer.finish_reason is None:
                    raise ended_early()
            if answer.finish_reason in _GAVE_UP:
                raise WorkerError("the server failed in mid-answer")
            if text := thoughts.flush():
                yield text
            ending: list[Chunk] = [*answer.calls(), answer.usage(prompt)]
        for chunk in ending:
            yield chunk

    async def check(self) -> None:
        await self.endpoint.fetch("/models")

    def _request(self, prompt: Prompt) -> Json:
        request: Json = {
            "model": self.profile.model,
            "messages": [each for message in prompt.messages for each in _messages(message)],
            "stream": True,
            "stream_options": {"include_usage": True},
            token_limit_field(self.endpoint.url): prompt.max_tokens or self.profile.max_output_tokens,
            "temperature": prompt.temperature,
            "tools": [function_offer(tool) for tool in prompt.tools] or None,
        }
        if prompt.schema:
            schema = {"name": "answer", "schema": dict(prompt.schema)}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self.profile.zone == "local":
            # Self-hosted engines know this field; vendors reject it.
            request["chat_template_kwargs"] = {"enable_thinking": False}
        return without_nones(request)


def token_limit_field(url: str) -> str:
    """OpenAI's reasoning models refuse the old name, and many other servers know no other."""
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


class _Answer:
    """Gathers what arrives in pieces."""

    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self._texts: list[str] = []
        self._calls: defaultdict[int, _PartialCall] = defaultdict(_PartialCall)
        self._usage: Json = {}

    def add(self, event: Json) -> str:
        """Returns the event's text."""
        self._usage = event.get("usage") or self._usage
        choice = (event.get("choices") or [{}])[0]
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        delta = choice.get("delta") or {}
        for piece in delta.get("tool_calls") or ():
            call, function = self._calls[piece.get("index", 0)], piece.get("function") or {}
            call.id = piece.get("id") or call.id
            call.name = function.get("name") or call.name
            call.arguments += function.get("arguments") or ""
        text = delta.get("content") or delta.get("refusal") or ""
        if not isinstance(text, str):
            raise TypeError
        self._texts.append(text)
        return text

    def calls(self) -> list[ToolCall]:
        calls = self._calls.values()
        return [ToolCall(call.name, dict(json.loads(call.arguments or "{}")), call.id) for call in calls]

    def usage(self, prompt: Prompt) -> Usage:
        if self._usage:
            usage = Usage(int(self._usage["prompt_tokens"]), int(self._usage["completion_tokens"]))
        else:
            usage = estimate_usage(prompt, "".join(self._texts))
        return replace(usage, cut_short=self.finish_reason in _CUT_SHORT)
