"""The loop over a company's own tools: infer, validate, execute, feed back, answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from pipeline.guard.scanner import Scanner
from pipeline.messages import Message, ToolCall, ToolResult
from pipeline.policy.job import Job
from pipeline.tools.arguments import Evidence, ground, missing_from
from pipeline.tools.output import compact, folded, redact, shortened
from pipeline.tools.picker import Menu, Picker
from pipeline.tools.schemas import problem_with
from pipeline.tools.tool import Json, Tool, ToolFailed
from pipeline.tools.words import content_words

ROUNDS = 4
_RESULTS_KEPT_WHOLE = 2


@dataclass(frozen=True, repr=False)
class ToolAction:
    """A call that waits for its confirmation, with its real values."""

    tool: str
    arguments: Json
    kind: Literal["tool_action"] = "tool_action"


@dataclass(frozen=True, repr=False)
class MissingArgument:
    """A call that waits for a required value."""

    request: str
    tool: str
    name: str
    kind: Literal["gap"] = "gap"
    """Names the type in the database, so it cannot change."""


@dataclass(frozen=True, repr=False)
class Exchange:
    call: ToolCall
    """As the model may see it."""
    seen: str
    """The result, as the model may see it."""
    result: object = None
    outcome: Literal["ok", "failed", "invalid"] = "ok"


@dataclass(repr=False)
class ToolRun:
    request: str
    exchanges: list[Exchange] = field(default_factory=list)
    next: ToolAction | MissingArgument | None = None

    @property
    def messages(self) -> list[Message]:
        messages = [Message("user", self.request)]
        for age, each in zip(range(len(self.exchanges), 0, -1), self.exchanges, strict=True):
            seen = each.seen if age <= _RESULTS_KEPT_WHOLE else folded(each.result, each.seen)
            messages += [Message("assistant", [each.call]), Message("tool", [ToolResult(each.call, seen)])]
        return messages


@dataclass(frozen=True)
class ToolLoop:
    picker: Picker
    scanner: Scanner

    async def run(
        self, job: Job, tools: Sequence[Tool], now: datetime, waiting: MissingArgument | None = None
    ) -> ToolRun:
        """Runs read-only tools until the model has enough, wants to write, or lacks a value."""
        run = ToolRun(f"{waiting.request}\n{waiting.name}: {job.question}" if waiting else job.question)
        by_name = {tool.offer.name: tool for tool in tools}
        for number in range(ROUNDS):
            resumes = waiting is not None and number == 0
            only = [waiting.tool] if waiting and resumes else _tools_allowed_next(run, tools)
            menu = Menu([tool.offer for tool in tools], only=only)
            if (picked := await self.picker.pick(job, menu, run.messages)) is None:
                break
            tool = by_name[picked.name]
            arguments = ground(picked.arguments, tool.offer.parameters, _evidence(job, run, now))
            call = ToolCall(picked.name, arguments, picked.id or f"call_{number}")
            if any(replace(each.call, id=call.id) == call for each in run.exchanges):
                break
            if missing := missing_from(arguments, tool.offer.parameters):
                # After a good result, a further lookup with no arguments is the model's mistake.
                is_stray = tool.read_only and any(each.outcome == "ok" for each in run.exchanges)
                if not is_stray and (resumes or await self._is_wanted(job, run, tool)):
                    run.next = MissingArgument(run.request, call.name, missing[0])
                break
            real = _restored(job, arguments)
            if problem := problem_with(real, tool.offer.parameters):
                run.exchanges.append(await self._exchange(job, call, {"error": problem}, "invalid"))
            elif tool.read_only:
                run.exchanges.append(await self._execute(job, tool, call, real))
            else:
                run.next = ToolAction(call.name, real)
                break
        return run

    async def _is_wanted(self, job: Job, run: ToolRun, tool: Tool) -> bool:
        """A small model calls the nearest tool when none fits, so it is asked again before the user is."""
        name = content_words(tool.offer.name)
        is_named = bool(name) and name <= content_words(run.request)
        return is_named or await self.picker.fits(job, tool.offer, run.request)

    async def _execute(self, job: Job, tool: Tool, call: ToolCall, arguments: Json) -> Exchange:
        try:
            return await self._exchange(job, call, await tool.run(arguments, job.request.user), "ok")
        except ToolFailed as failure:
            return await self._exchange(job, call, {"error": str(failure)}, "failed")

    async def _exchange(
        self, job: Job, call: ToolCall, result: object, outcome: Literal["ok", "failed", "invalid"]
    ) -> Exchange:
        job.raise_to_a("tools")
        return Exchange(call, shortened(await redact(self.scanner, job, compact(result))), result, outcome)


def _tools_allowed_next(run: ToolRun, tools: Sequence[Tool]) -> list[str]:
    """Keeps text inside a result from causing a write.

    After a lookup, a writing tool is offered only if it matches a further word of the request.
    """

    def words(tool: Tool) -> set[str]:
        return content_words(f"{tool.offer.name} {tool.offer.description}")

    called = {each.call.name for each in run.exchanges if each.outcome != "invalid"}
    unexplained = content_words(run.request).difference(*(words(t) for t in tools if t.offer.name in called))
    return [tool.offer.name for tool in tools if not called or tool.read_only or words(tool) & unexplained]


def _evidence(job: Job, run: ToolRun, now: datetime) -> Evidence:
    earlier = [message.content for turn in job.history for message in turn]
    # An error may quote the very value that the model invented.
    results = [each.seen for each in run.exchanges if each.outcome == "ok"]
    return Evidence(run.request, "\n".join([*earlier, *results]), now)


def _restored(job: Job, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _restored(job, each) for name, each in value.items()}
    if isinstance(value, list):
        return [_restored(job, each) for each in value]
    return job.vault.restore(value) if isinstance(value, str) else value
