"""Asks a local model which tool to call: natively where it can, else as schema-bound JSON."""

import json
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

from pipeline.messages import Message, ToolCall, ToolOffer
from pipeline.policy.job import Job
from pipeline.routing.call import Call, Completion, NoAnswer
from pipeline.routing.dispatcher import WorkerDispatcher
from pipeline.tools.schemas import loosened, signature
from pipeline.tools.tool import Json
from pipeline.workers.protocol import ToolsUnsupported

NO_TOOL = "none"
_LONGEST_CALL_TOKENS = 300


@dataclass(frozen=True)
class Menu:
    tools: Sequence[ToolOffer]
    examples: Sequence[Message] = ()
    """For a model without native tool calls."""
    only: Collection[str] = ()
    """Narrows the choice. The prompt stays the same, so that the model server can reuse its cache."""
    may_decline: bool = True
    with_history: bool = True


class Picker:
    def __init__(self, dispatcher: WorkerDispatcher, worker: str | None) -> None:
        self._dispatcher = dispatcher
        self._worker = worker
        self._without_native_calls: set[str] = set()

    async def pick(self, job: Job, menu: Menu, messages: Sequence[Message]) -> ToolCall | None:
        """None if the model wants no tool, or names one that is not on offer. Raises NoAnswer."""
        tools = [replace(tool, parameters=loosened(tool.parameters)) for tool in menu.tools]
        open_to = tuple(tool for tool in tools if not menu.only or tool.name in menu.only)
        call = self._call(prompts()["native"], messages, with_history=menu.with_history)
        if completion := await self._natively(job, replace(call, tools=open_to)):
            picked = next(iter(completion.tool_calls), None)
        else:
            system = f"{listing(tools)}\n{prompts()['as_json']}"
            schema = _call_schema(open_to, may_decline=menu.may_decline)
            asked = (*menu.examples, *messages)
            call = replace(call, system=system, messages=asked, schema=schema)
            picked = parse_call((await self._run(job, call)).text)
        return picked if picked and any(tool.name == picked.name for tool in open_to) else None

    async def fits(self, job: Job, tool: ToolOffer, request: str) -> bool:
        """Whether the model holds that this one tool does what is asked. Raises NoAnswer."""
        prompt = prompts()["fits"]
        messages = []
        for each in prompt["examples"]:
            answer = json.dumps({"fits": each["fits"]})
            messages += [Message("user", prompt["question"].format(**each)), Message("assistant", answer)]
        question = prompt["question"].format(tool=f"{tool.name}: {tool.description}", request=request)
        schema = {"type": "object", "properties": {"fits": {"type": "boolean"}}, "required": ["fits"]}
        call = self._call(prompt["system"], [*messages, Message("user", question)], with_history=False)
        return "true" in (await self._run(job, replace(call, schema=schema))).text

    async def _run(self, job: Job, call: Call) -> Completion:
        try:
            return await self._dispatcher.run(job, call)
        except NoAnswer:
            job.keep_local("tools")  # So the refusal says that it is a local model which is missing.
            raise

    def _call(self, system: str, messages: Sequence[Message], *, with_history: bool) -> Call:
        return Call(
            "pick_tool",
            system,
            tuple(messages),
            with_history=with_history,
            local_only=True,
            prefer=self._worker,
            temperature=0,
            max_tokens=_LONGEST_CALL_TOKENS,
        )

    async def _natively(self, job: Job, call: Call) -> Completion | None:
        first = self._dispatcher.usable(job, call)[:1]
        if first and first[0].profile.name in self._without_native_calls:
            return None
        try:
            return await self._run(job, call)
        except ToolsUnsupported:
            self._without_native_calls.add(job.trace.steps[-1].worker)
            return None


def listing(tools: Sequence[ToolOffer]) -> str:
    return "\n".join([prompts()["listing"], *map(signature, tools)])


def parse_call(text: str) -> ToolCall | None:
    """A server may ignore the schema, so this takes the first JSON object and trusts nothing in it."""
    try:
        answer, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    except ValueError:
        return None
    name, arguments = answer.get("tool"), answer.get("arguments", {})
    return ToolCall(name, arguments) if isinstance(name, str) and isinstance(arguments, dict) else None


def _call_schema(tools: Sequence[ToolOffer], *, may_decline: bool) -> Json:
    def one_of(**properties: object) -> Json:
        return {"type": "object", "properties": properties, "required": list(properties)}

    calls = [one_of(tool={"const": tool.name}, arguments=tool.parameters) for tool in tools]
    return {"anyOf": [*calls, one_of(tool={"const": NO_TOOL})] if may_decline else calls}


@cache
def prompts() -> dict[str, Any]:
    return tomllib.loads((files("config") / "prompts" / "tools.toml").read_text(encoding="utf-8"))
