"""Has a local model put results into words, and discards words that claim a deed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.job import Job
from pipeline.messages import Message
from pipeline.routing.call import Call, Completion
from pipeline.routing.dispatcher import Dispatcher
from pipeline.tools.prompts import prompts
from pipeline.tools.times.reading import plain

_DEEDS = (
    "added|approved|arranged|assigned|booked|cancell?ed|changed|closed|created|deleted|e?mailed|filed|made|"
    "moved|notified|opened|ordered|placed|raised|removed|reserved|restarted|(?:re)?scheduled|sent|set|"
    "submitted|told|updated"
)
_CLAIM = re.compile(
    rf"\b(?:i|we)(?:'ve| have)?(?: (?:just|now|also|already|successfully|gone ahead and))* (?:{_DEEDS})\b"
    rf"|\b(?:been|is now|are now|successfully) (?:{_DEEDS})\b|^done\b|\ball set\b"
    r"|(?:已经?|成功)(?:[帮为替][你您]|建立|创建|新增|添加|预[约订定]|安排|取消|删除|发送|寄出|送出|通知|更新|修改|重启|提交)"
    r"|[帮为替][你您].{0,20}[好完]了",
    re.ASCII,
)
_LONGEST_REPLY_TOKENS = 400


@dataclass(frozen=True)
class Writer:
    dispatcher: Dispatcher
    worker: str | None

    async def write(self, job: Job, messages: Sequence[Message]) -> Completion | None:
        """None if the model says that it changed something. It is only ever asked when nothing was."""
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
        return None if _CLAIM.search(plain(completion.text)) else completion
