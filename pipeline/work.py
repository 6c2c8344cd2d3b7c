"""Plans how a judged request is answered, and has it done."""

import math
from dataclasses import dataclass, replace

from config.settings import Settings
from pipeline.answering.compare import Arbitration
from pipeline.answering.general_question import Escalation
from pipeline.answering.single import Answerer, AskFirst, question_call
from pipeline.answering.team import Team
from pipeline.guard.normalise import fold
from pipeline.job import Draft, Job
from pipeline.request import Button, Refusal
from pipeline.routing.dispatcher import Dispatcher
from pipeline.tools.agent import ToolAgent


@dataclass(frozen=True)
class Work:
    settings: Settings
    dispatcher: Dispatcher
    answerer: Answerer
    team: Team
    arbitration: Arbitration
    escalation: Escalation
    tools: ToolAgent

    async def do(self, job: Job) -> Draft:
        """Raises Refusal or NoAnswer."""
        self._check_chosen_worker(job)
        try:
            return await self._planned(job)
        except AskFirst as long_job:
            text = job.say("reply.ask_first", minutes=math.ceil(long_job.seconds / 60))
            return Draft(text, buttons=(Button("proceed", job.trace.id),), in_history=False)

    async def _planned(self, job: Job) -> Draft:
        request = job.request
        if request.mode == "escalate":
            if not self.settings.escalate:
                raise Refusal("escalate_off")
            return await self.escalation.propose(job)
        if (
            request.history is None
            and request.mode in ("auto", "do")
            and (acted := await self.tools.respond(job))
        ):
            return acted
        if self._wants_team(job):
            job.trace.mode = "team"
            return await self.team.respond(job)
        if self._wants_comparison(job):
            if compared := await self.arbitration.respond(job):
                job.trace.mode = "compare"
                return compared
            if request.mode == "compare":
                job.notice("reply.nobody_to_compare")
        completion = await self.answerer.answer(job, replace(question_call(job), shown=True))
        return Draft(completion.text, completion.worker)

    def _wants_team(self, job: Job) -> bool:
        if job.request.mode != "auto":
            return job.request.mode == "team"
        if not (self.settings.team.automatic and job.verdict.need_team):
            return False
        # Five calls to a local model are a long wait, so there a team must be asked for.
        return any(each.profile.zone == "cloud" for each in self.dispatcher.usable(job, question_call(job)))

    def _wants_comparison(self, job: Job) -> bool:
        topics = self.settings.compare.topics
        asked = fold(job.request.text) if topics else ""
        return (
            job.request.mode == "compare"
            or job.request.constraints.priority == "high"
            or any(fold(topic) in asked for topic in topics)
        )

    def _check_chosen_worker(self, job: Job) -> None:
        if (name := job.request.worker) is None:
            return
        if name not in self.dispatcher.pools:
            raise Refusal("unknown_worker", workers=", ".join(self.dispatcher.pools))
        if job.local_because and self.dispatcher.pools[name].profile.zone == "cloud":
            job.notice("reply.worker_not_allowed", worker=name)
