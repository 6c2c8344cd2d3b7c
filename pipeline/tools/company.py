"""Answers a request with a company's own tools. A model words the results; code says what ran."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pipeline.guard.scanner import Scanner
from pipeline.messages import Message
from pipeline.policy.job import Draft, Job
from pipeline.routing.call import Call, Completion
from pipeline.routing.dispatcher import WorkerDispatcher
from pipeline.tools.loop import MissingArgument, ToolAction, ToolLoop, ToolRun
from pipeline.tools.output import as_lines, literal, redact_markdown, shortened
from pipeline.tools.picker import prompts
from pipeline.tools.schemas import without_null
from pipeline.tools.times.reading import normalise
from pipeline.tools.tool import NoReply, Report, Tool, ToolFailed, Unreachable
from pipeline.tools.toolbox import Ranking, Toolbox

_ACTIONS = (
    "added|approved|arranged|assigned|booked|cancell?ed|changed|closed|created|deleted|e?mailed|filed|made|"
    "moved|notified|opened|ordered|placed|raised|removed|reserved|restarted|(?:re)?scheduled|sent|set|"
    "submitted|told|updated"
)
_CLAIMS_AN_ACTION = re.compile(
    rf"\b(?:i|we)(?:'ve| have)?(?: (?:just|now|also|already|successfully|gone ahead and))* (?:{_ACTIONS})\b"
    rf"|\b(?:been|is now|are now|successfully) (?:{_ACTIONS})\b|^done\b|\ball set\b"
    r"|(?:已经?|成功)(?:[帮为替][你您]|建立|创建|新增|添加|预[约订定]|安排|取消|删除|发送|寄出|送出|通知|更新|修改|重启|提交)"
    r"|[帮为替][你您].{0,20}[好完]了",
    re.ASCII,
)
_LONGEST_REPLY_TOKENS = 400


@dataclass(frozen=True)
class Writer:
    dispatcher: WorkerDispatcher
    worker: str | None

    async def write(self, job: Job, messages: Sequence[Message]) -> Completion | None:
        """None if the model claims to have changed something. It is only called after read-only tools."""
        call = Call(
            "tool_reply",
            f"{job.system} {prompts()['writer']}",
            tuple(messages),
            local_only=True,
            prefer=self.worker,
            temperature=0.2,
            max_tokens=_LONGEST_REPLY_TOKENS,
        )
        completion = await self.dispatcher.run(job, call)
        return None if _CLAIMS_AN_ACTION.search(normalise(completion.text)) else completion


@dataclass(frozen=True)
class CompanyTools:
    toolbox: Toolbox
    ranking: Ranking
    loop: ToolLoop
    writer: Writer
    scanner: Scanner

    async def respond(
        self, job: Job, now: datetime, waiting: MissingArgument | None = None
    ) -> tuple[Draft, ToolAction | MissingArgument | None] | None:
        """A draft and what it waits for, or None if no tool fits."""
        request = waiting.request if waiting else job.request.text or job.question
        insist = waiting is not None or job.request.mode == "do"
        tools = await self.ranking.best(request, await self.toolbox.tools(), insist=insist)
        by_name = {tool.offer.name: tool for tool in tools}
        if not tools or (waiting and waiting.tool not in by_name):
            return None
        run = await self.loop.run(job, tools, now, waiting)
        if run.next is None:
            return (await self._answer(job, run), None) if run.exchanges else None
        text = _question_for(job, by_name[run.next.tool], run.next)
        private = isinstance(run.next, ToolAction)
        return Draft(await redact_markdown(self.scanner, job, text), private=private), run.next

    async def carry_out(self, job: Job, action: ToolAction) -> Report:
        name = literal(action.tool)
        try:
            if (tool := await self.toolbox.named(action.tool)) is None:
                raise Unreachable
            result = await tool.run(action.arguments, job.request.user)
        except Unreachable:
            return Report(job.say("tools.not_reached", tool=name))
        except NoReply:
            return self.after_interruption(job, action)
        except ToolFailed as failure:
            return Report(job.say("tools.failed", tool=name, result=as_lines(str(failure))))
        return Report(job.say("tools.ran", tool=name, result=as_lines(result)).strip())

    def after_interruption(self, job: Job, action: ToolAction) -> Report:
        return Report(job.say("tools.outcome_unknown", tool=literal(action.tool)))

    async def _answer(self, job: Job, run: ToolRun) -> Draft:
        found = [each for each in run.exchanges if each.outcome == "ok"]
        if not found:
            last = run.exchanges[-1]
            text = job.say("tools.failed", tool=literal(last.call.name), result=as_lines(last.result))
            return Draft(shortened(await redact_markdown(self.scanner, job, text)), private=True)
        names = ", ".join(dict.fromkeys(literal(each.call.name) for each in found))
        if written := await self.writer.write(job, run.messages):
            text = written.text.strip()
        else:
            lines = "\n".join(as_lines(each.result) for each in found) or job.say("tools.nothing_found")
            text = shortened(await redact_markdown(self.scanner, job, lines))
        sources = await redact_markdown(self.scanner, job, job.say("tools.looked_up", tools=names))
        return Draft(f"{text}\n\n{sources}", written.worker if written else None, private=True)


def _question_for(job: Job, tool: Tool, waiting: ToolAction | MissingArgument) -> str:
    name = literal(tool.offer.name)
    if isinstance(waiting, ToolAction):
        purpose = literal(tool.offer.description.strip().partition("\n")[0])
        arguments = as_lines(waiting.arguments)
        return job.say("tools.confirm_tool", tool=name, purpose=purpose, arguments=arguments).strip()
    hint = without_null(tool.offer.parameters.get("properties", {}).get(waiting.name)).get("description")
    value = waiting.name.replace("_", " ") + (f" ({hint.rstrip('.')})" if hint else "")
    return job.say("tools.ask_value", tool=name, value=literal(value))
