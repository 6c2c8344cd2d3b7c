"""OpenAI's chat completions, as llama.cpp, vLLM and most vendors also speak them."""

import json
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass, replace

import httpx

from pipeline.messages import Message, Text, Thinking, ToolCall, ToolOffer
from pipeline.options import Options
from pipeline.workers.answer import AnswerReader, total
from pipeline.workers.endpoint import Endpoint, Json, ended_early, without_nones
from pipeline.workers.protocol import Chunk, Prompt, Usage
from pipeline.workers.worker import SAMPLING, Profile


@dataclass(frozen=True)
class OpenAIBackend:
    endpoint: Endpoint
    profile: Profile

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        reader = AnswerReader(prompt, self.profile.model, self.endpoint.quirks)
        calls: list[_PartialCall] = []
        reason, usage = None, Json()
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
            rest, used = _ending(reader, reason, usage)
            # The arguments of a call that was cut at the limit are not JSON.
            whole = [] if used.cut_short else [each for call in calls for each in call.whole()]
        for chunk in (*rest, *whole, used):
            yield chunk

    async def check(self) -> None:
        await self.endpoint.fetch("/models")

    def _request(self, prompt: Prompt) -> Json:
        options, is_local = prompt.options, self.profile.zone == "local"
        unbound = "response_format" in self.endpoint.quirks.refused_fields
        messages = prompt.with_schema_as_text() if unbound else prompt.messages
        if is_local:
            messages = with_one_system_message(messages)
        request: Json = {
            "model": self.profile.model,
            "messages": [each for message in messages for each in _messages(message)],
            "stream": True,
            "stream_options": {"include_usage": True},
            token_limit_field(self.endpoint.url): prompt.max_tokens or self.profile.max_output_tokens,
            "temperature": prompt.temperature,
            "reasoning_effort": options.tuning.get("reasoning_effort") or self.profile.reasoning_effort,
            "stop": list(options.stop) or None,
            "response_format": _response_format(prompt),
            **{name: options.tuning.get(name) for name in (*SAMPLING, "top_k", "verbosity")},
        }
        if prompt.tools:
            request["tools"] = list(map(function_offer, prompt.tools))
            request["tool_choice"] = _tool_choice(options)
            request["parallel_tool_calls"] = None if options.parallel_tool_calls else False
        if is_local and not self.profile.reasoning_effort:
            # Self-hosted engines know this field; vendors reject it.
            request["chat_template_kwargs"] = {"enable_thinking": options.wants_reasoning}
        return without_nones(request)


def token_limit_field(url: str) -> str:
    """A first guess. The endpoint changes to the other name if the server refuses this one."""
    at_openai = httpx.URL(url).host.endswith((".openai.com", ".azure.com"))
    return "max_completion_tokens" if at_openai else "max_tokens"


def function_offer(tool: ToolOffer) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)}
    return {"type": "function", "function": function | ({"strict": True} if tool.strict else {})}


def with_one_system_message(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Some chat templates fail on a system message that is not the first, so it becomes the user's."""
    return tuple(
        Message("user", each.parts) if place and each.role == "system" else each
        for place, each in enumerate(messages)
    )


def _response_format(prompt: Prompt) -> Json | None:
    options = prompt.options
    if not prompt.schema:
        return None
    if options.json_format == "object":
        return {"type": "json_object"}
    schema: Json = {"name": options.schema_name or "answer", "schema": dict(prompt.schema)}
    strict = {"strict": True} if options.json_format == "strict" else {}
    return {"type": "json_schema", "json_schema": schema | strict}


def _tool_choice(options: Options) -> Json | str | None:
    if options.required_tool:
        return {"type": "function", "function": {"name": options.required_tool}}
    return None if options.tool_choice == "auto" else options.tool_choice


def _messages(message: Message) -> list[Json]:
    if len(message.parts) == 1 and type(part := message.parts[0]) is Text:
        return [{"role": message.role, "content": part.text}]  # Nearly every message of a long history.
    if message.role == "tool":
        return [
            {
                "role": "tool",
                "content": each.as_text,
                "tool_call_id": each.call.id or each.call.name,
            }
            for each in message.tool_results
        ]
    if pictures := message.pictures:
        images = [
            {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{x}"}} for x in pictures
        ]
        return [{"role": message.role, "content": [*images, {"type": "text", "text": message.content}]}]
    written: Json = {"role": message.role, "content": message.content}
    if message.role == "assistant" and (calls := list(map(_tool_call, message.tool_calls))):
        written["tool_calls"] = calls
        # DeepSeek and Gemini refuse the result of a call that comes back without its reasoning.
        for part in message.parts:
            if isinstance(part, Thinking) and part.signature:
                calls[0]["extra_content"] = {"google": {"thought_signature": part.signature}}
            elif isinstance(part, Thinking):
                written["reasoning_content"] = part.text
    return [written]


def _tool_call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": json.dumps(dict(call.arguments), ensure_ascii=False)}
    return {"id": call.id or call.name, "type": "function", "function": function}


@dataclass
class _PartialCall:
    index: object
    id: str = ""
    name: str = ""
    arguments: str = ""
    signature: str = ""

    def whole(self) -> Iterator[Chunk]:
        if self.signature:
            yield Thinking("", self.signature)
        yield ToolCall(self.name, dict(json.loads(self.arguments.strip() or "{}") or {}), self.id)


def _call_for(piece: Json, calls: list[_PartialCall]) -> _PartialCall:
    """Some servers give every call the same index, or none. A name with another id then begins the next."""
    index, id = piece.get("index"), piece.get("id")
    call = next((each for each in reversed(calls) if index in (None, each.index)), None)
    if call is None or (call.name and id and id != call.id and (piece.get("function") or {}).get("name")):
        calls.append(call := _PartialCall(index))
    return call


def _read_delta(delta: Json, reader: AnswerReader, calls: list[_PartialCall]) -> Iterator[Chunk]:
    if reasoning := delta.get("reasoning_content") or delta.get("reasoning"):
        yield reader.unsigned_thinking(str(reasoning))
    for piece in delta.get("tool_calls") or ():
        call = _call_for(piece, calls)
        function, google = piece.get("function") or {}, (piece.get("extra_content") or {}).get("google") or {}
        call.id = piece.get("id") or call.id
        call.name = function.get("name") or call.name
        call.arguments += function.get("arguments") or ""
        call.signature = google.get("thought_signature") or call.signature
        yield reader.arguments(function.get("arguments") or "")
    yield from reader.text(delta.get("content") or delta.get("refusal") or "")


def _ending(reader: AnswerReader, reason: str, usage: Json) -> tuple[list[Chunk], Usage]:
    read, shown = total(usage.get("prompt_tokens")), total(usage.get("completion_tokens"))
    # Gemini counts its reasoning in the total alone.
    written = max(shown, total(usage.get("total_tokens")) - read) if read > 0 else shown
    details = usage.get("completion_tokens_details") or {}
    rest, used = reader.end(
        reason, read, written, reasoned=written > shown > 0 or total(details.get("reasoning_tokens")) > 0
    )
    cached = total((usage.get("prompt_tokens_details") or {}).get("cached_tokens"))
    return rest, replace(used, cache_read=int(cached))
