"""Ollama's own chat API."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass

from pipeline.messages import Message, ToolCall
from pipeline.workers.endpoint import Endpoint, Json, ended_early, without_nones
from pipeline.workers.openai import function_offer
from pipeline.workers.protocol import Chunk, Prompt, Usage
from pipeline.workers.thinking import ThoughtFilter
from pipeline.workers.worker import Profile


@dataclass(frozen=True)
class OllamaBackend:
    endpoint: Endpoint
    profile: Profile

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        thoughts = ThoughtFilter()
        async with self.endpoint.events("/api/chat", self._request(prompt)) as events:
            async for event in events:
                message = event.get("message", {})
                if text := thoughts.feed(message.get("content") or ""):
                    yield text
                for call in message.get("tool_calls") or ():
                    function = call["function"]
                    yield ToolCall(function["name"], dict(function["arguments"] or {}), call.get("id", ""))
                if event.get("done"):
                    usage = _usage(event)
                    break
            else:
                raise ended_early()
        if text := thoughts.flush():
            yield text
        yield usage

    async def check(self) -> None:
        await self.endpoint.fetch("/api/show", {"model": self.profile.model})

    def _request(self, prompt: Prompt) -> Json:
        options = {
            "num_ctx": self.profile.context_tokens,
            "num_predict": prompt.max_tokens or self.profile.max_output_tokens,
            "temperature": prompt.temperature,
        }
        return without_nones(
            {
                "model": self.profile.model,
                "messages": [each for message in prompt.messages for each in _messages(message)],
                "stream": True,
                "think": False,
                # Left on, these two silently drop the start of a long prompt.
                "truncate": False,
                "shift": False,
                "options": without_nones(options),
                "format": dict(prompt.schema) if prompt.schema else None,
                "tools": [function_offer(tool) for tool in prompt.tools] or None,
            }
        )


def _messages(message: Message) -> list[Json]:
    if results := message.tool_results:
        return [{"role": "tool", "content": each.text, "tool_name": each.call.name} for each in results]
    calls = [
        {"function": {"name": call.name, "arguments": dict(call.arguments)}} for call in message.tool_calls
    ]
    return [without_nones({"role": message.role, "content": message.content, "tool_calls": calls or None})]


def _usage(last: Json) -> Usage:
    cut_short = last.get("done_reason") == "length"
    return Usage(int(last.get("prompt_eval_count", 0)), int(last.get("eval_count", 0)), cut_short)
