"""Anthropic's Messages API."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

from pipeline.workers.answer import AnswerReader, total
from pipeline.workers.endpoint import Endpoint, Json, ended_early, without_nones
from pipeline.workers.protocol import Chunk, Prompt, ToolsUnsupported
from pipeline.workers.worker import Profile

PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def anthropic_headers(key: str | None) -> dict[str, str]:
    return without_nones({"anthropic-version": "2023-06-01", "x-api-key": key})


@dataclass(frozen=True)
class AnthropicBackend:
    endpoint: Endpoint
    profile: Profile

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        if prompt.tools:
            raise ToolsUnsupported("this kind of worker is offered no tools")
        reader = AnswerReader(prompt, self.profile.model, self.endpoint.quirks)
        reason, usage, thinking = None, dict[str, Any](), False
        async with self.endpoint.events("/v1/messages", self._request(prompt)) as events:
            async for event in events:
                delta = event.get("delta") or {}
                match event.get("type"):
                    case "message_start":
                        # Its count of output is only that of the first token.
                        usage = (event["message"].get("usage") or {}) | {"output_tokens": None}
                    case "content_block_start":
                        thinking = event["content_block"].get("type") in ("thinking", "redacted_thinking")
                    case "content_block_delta" if "text" in delta:
                        thinking = False
                        for chunk in reader.text(delta["text"]):
                            yield chunk
                    case "message_delta":
                        reason = delta.get("stop_reason") or reason
                        usage |= without_nones(event.get("usage") or {})
                    case "message_stop":
                        break
                # Where the vendor hides the reasoning, its pings are the only sign of life.
                if thinking or delta.get("thinking"):
                    yield reader.reasoning(str(delta.get("thinking") or ""))
            else:
                raise ended_early()
        for chunk in reader.end(reason, total(*map(usage.get, PROMPT_COUNTS)), usage.get("output_tokens")):
            yield chunk

    async def check(self) -> None:
        await self.endpoint.fetch("/v1/models")

    def _request(self, prompt: Prompt) -> Json:
        # A schema is asked for, not bound: the API's structured output rejects much of JSON Schema.
        system = [message.content for message in prompt.with_schema_as_text() if message.role == "system"]
        effort = self.profile.reasoning_effort
        turns = [
            {"role": "assistant" if message.role == "assistant" else "user", "content": message.content}
            for message in prompt.messages
            if message.role != "system" and message.content.strip()  # It rejects a blank turn.
        ]
        return without_nones(
            {
                "model": self.profile.model,
                "system": "\n\n".join(system) or None,
                "messages": turns,
                "stream": True,
                "output_config": effort and {"effort": effort},
                "max_tokens": prompt.max_tokens or self.profile.max_output_tokens,
                # Its scale ends at 1, where OpenAI's, which callers know, ends at 2.
                "temperature": prompt.temperature and min(prompt.temperature, 1),
            }
        )
