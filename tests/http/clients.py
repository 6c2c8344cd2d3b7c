"""The three protocols behind one face, each through its vendor's real package and with its own history."""

import json
from dataclasses import dataclass, field
from typing import Any

import httpx2
from anthropic import AsyncAnthropic
from openai import AsyncOpenAI
from openai.lib.streaming.chat import ChatCompletionStreamState

from pipeline.messages import ToolCall

STRING = {"type": "string"}
TOOLS = {
    "read_file": {"type": "object", "properties": {"path": STRING}, "required": ["path"]},
    "write_file": {"type": "object", "properties": {"path": STRING, "text": STRING}},
}


@dataclass
class Said:
    text: str
    calls: list[ToolCall]
    ending: str
    raw: Any


@dataclass
class Client:
    url: str
    key: str
    stream: bool = False
    system: str | None = None
    tools: dict[str, dict] = field(default_factory=dict)
    history: list = field(default_factory=list)

    async def ask(self, text: str, /, **fields) -> Said:
        self.history.append({"role": "user", "content": text})
        return await self.send(**fields)

    async def give(self, results: dict[str, str], **fields) -> Said:
        """`results` are by the id of their call."""
        self.history += self.results(results)
        return await self.send(**fields)

    def openai(self) -> AsyncOpenAI:
        return AsyncOpenAI(
            base_url=f"{self.url}/v1", api_key=self.key, max_retries=0, http_client=self.http()
        )

    def anthropic(self) -> AsyncAnthropic:
        return AsyncAnthropic(base_url=self.url, api_key=self.key, max_retries=0, http_client=self.http())

    def http(self):
        # Loading the system's certificates would take longer than the request.
        return httpx2.AsyncClient(verify=False, trust_env=False, timeout=280)


class ChatClient(Client):
    def results(self, results):
        return [{"role": "tool", "tool_call_id": id, "content": text} for id, text in results.items()]

    async def send(self, **fields) -> Said:
        system = [{"role": "system", "content": self.system}] if self.system else []
        offers = [{"name": name, "parameters": schema} for name, schema in self.tools.items()]
        tools = {"tools": [{"type": "function", "function": each} for each in offers]} if offers else {}
        body = {"model": "auto", "messages": [*system, *self.history], **tools, **fields}
        async with self.openai() as client:
            if self.stream:
                state = ChatCompletionStreamState()
                async for chunk in await client.chat.completions.create(**body, stream=True):
                    state.handle_chunk(chunk)
                done = state.current_completion_snapshot
            else:
                done = await client.chat.completions.create(**body)
        message = done.choices[0].message
        self.history.append(message.model_dump(exclude_none=True))
        calls = [
            ToolCall(each.function.name, json.loads(each.function.arguments), each.id)
            for each in message.tool_calls or ()
        ]
        return Said(message.content or "", calls, done.choices[0].finish_reason, done)


class ResponsesClient(Client):
    def results(self, results):
        return [
            {"type": "function_call_output", "call_id": id, "output": text} for id, text in results.items()
        ]

    async def send(self, **fields) -> Said:
        tools = [
            {"type": "function", "name": name, "parameters": schema} for name, schema in self.tools.items()
        ]
        body = {"model": "auto", "input": self.history, "instructions": self.system, "tools": tools, **fields}
        if "max_tokens" in body:
            body["max_output_tokens"] = body.pop("max_tokens")
        async with self.openai() as client:
            if self.stream:
                async with client.responses.stream(**body) as stream:
                    events = [event async for event in stream]
                done = events[-1].response
                pieces = (event.delta for event in events if event.type == "response.output_text.delta")
                assert "".join(pieces) == done.output_text
            else:
                done = await client.responses.create(**body)
        self.history += [item.model_dump(exclude_none=True) for item in done.output]
        calls = [
            ToolCall(item.name, json.loads(item.arguments), item.call_id)
            for item in done.output
            if item.type == "function_call"
        ]
        return Said(done.output_text, calls, done.status, done)


class MessagesClient(Client):
    def results(self, results):
        blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in results.items()]
        return [{"role": "user", "content": blocks}]

    async def send(self, **fields) -> Said:
        tools = [{"name": name, "input_schema": schema} for name, schema in self.tools.items()]
        system = {"system": self.system} if self.system else {}
        body = {
            "model": "auto",
            "max_tokens": 2000,
            "messages": self.history,
            "tools": tools,
            **system,
            **fields,
        }
        async with self.anthropic() as client:
            if self.stream:
                async with client.messages.stream(**body) as stream:
                    done = await stream.get_final_message()
            else:
                done = await client.messages.create(**body)
        content = [block.model_dump(exclude_none=True) for block in done.content]
        self.history.append({"role": "assistant", "content": content})
        calls = [ToolCall(each.name, each.input, each.id) for each in done.content if each.type == "tool_use"]
        text = "".join(each.text for each in done.content if each.type == "text")
        return Said(text, calls, done.stop_reason, done)


CLIENTS = {"chat": ChatClient, "responses": ResponsesClient, "messages": MessagesClient}
