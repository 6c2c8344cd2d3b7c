"""Ollama's own chat API."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass

from pipeline.messages import Message, ToolCall
from pipeline.workers.answer import AnswerReader, total
from pipeline.workers.endpoint import Endpoint, Json, ended_early, without_nones
from pipeline.workers.openai import function_offer, with_one_system_message
from pipeline.workers.protocol import Chunk, Prompt, ToolsUnsupported
from pipeline.workers.worker import SAMPLING, Profile


@dataclass(frozen=True)
class OllamaBackend:
    endpoint: Endpoint
    profile: Profile

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        if prompt.tools and prompt.options.tool_choice != "auto":
            raise ToolsUnsupported("Ollama has no tool_choice")
        reader = AnswerReader(prompt, self.profile.model, self.endpoint.quirks)
        async with self.endpoint.events("/api/chat", self._request(prompt)) as events:
            async for event in events:
                message = event.get("message", {})
                if thinking := message.get("thinking"):
                    yield reader.unsigned_thinking(thinking)
                for chunk in reader.text(message.get("content") or ""):
                    yield chunk
                for call in message.get("tool_calls") or ():
                    function = call["function"]
                    yield ToolCall(function["name"], dict(function["arguments"] or {}), call.get("id", ""))
                if event.get("done"):
                    break
            else:
                raise ended_early()
        # A request with no messages only loads the model, and ends with `load`.
        reason = event.get("done_reason", "stop") if prompt.messages else "stop"
        seconds = total(event.get("prompt_eval_duration")) / 1e9
        rest, used = reader.end(
            reason, event.get("prompt_eval_count"), event.get("eval_count"), read_seconds=seconds
        )
        for chunk in (*rest, used):
            yield chunk

    async def check(self) -> None:
        await self.endpoint.fetch("/api/show", {"model": self.profile.model})

    def _request(self, prompt: Prompt) -> Json:
        options = {
            "num_ctx": self.profile.context_tokens,
            "num_predict": prompt.max_tokens or self.profile.max_output_tokens,
            "temperature": prompt.temperature,
            "stop": list(prompt.options.stop) or None,
            **{name: prompt.options.tuning.get(name) for name in (*SAMPLING, "top_k")},
        }
        # The model never sees a schema that binds it, and a caller's prompt may not describe it.
        messages = prompt.with_schema_as_text() if prompt.options.json_format else prompt.messages
        return without_nones(
            {
                "model": self.profile.model,
                "messages": [
                    each for message in with_one_system_message(messages) for each in _messages(message)
                ],
                "stream": True,
                "think": prompt.options.wants_reasoning,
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
        return [{"role": "tool", "content": each.as_text, "tool_name": each.call.name} for each in results]
    if pictures := message.pictures:
        return [{"role": message.role, "content": message.content, "images": pictures}]
    calls = [
        {"function": {"name": call.name, "arguments": dict(call.arguments)}} for call in message.tool_calls
    ]
    return [without_nones({"role": message.role, "content": message.content, "tool_calls": calls or None})]
