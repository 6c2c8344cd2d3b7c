"""Plans how a judged request is answered, and has it done."""

import math
from dataclasses import dataclass, replace

from config.settings import Settings
from pipeline.answering.compare import Arbitration
from pipeline.answering.general_question import GeneralQuestions
from pipeline.answering.hand_over import HandOvers
from pipeline.answering.pictures import look_at, pictures_of
from pipeline.answering.single import Answerer, AskFirst, question_call
from pipeline.answering.table_query import TableQueries
from pipeline.answering.team import Team
from pipeline.guard.normalise import fold
from pipeline.policy.context import ContextBuilder
from pipeline.policy.job import Draft, Job
from pipeline.request import Button, Refusal
from pipeline.routing.dispatcher import WorkerDispatcher
from pipeline.tools.agent import ToolAgent


@dataclass(frozen=True)
class Planner:
    settings: Settings
    dispatcher: WorkerDispatcher
    answerer: Answerer
    team: Team
    arbitration: Arbitration
    general_questions: GeneralQuestions
    hand_overs: HandOvers
    context: ContextBuilder
    tools: ToolAgent
    table_queries: TableQueries

    async def answer(self, job: Job) -> Draft:
        """Raises Refusal or NoAnswer."""
        self.require_known_worker(job)
        try:
            return await self._planned(job)
        except AskFirst as long_job:
            text = job.say("reply.ask_first", minutes=math.ceil(long_job.seconds / 60))
            return Draft(text, buttons=(Button("proceed", job.trace.id),), in_history=False)
        finally:
            if job.local_because == "final_scan":
                await self.context.close_what_was_blocked(job)

    def require_known_worker(self, job: Job) -> None:
        if (name := job.request.worker) is not None and name not in self.dispatcher.pools:
            raise Refusal("unknown_worker", workers=", ".join(self.dispatcher.pools))

    def note_a_closed_choice(self, job: Job) -> None:
        if job.local_because and (name := job.request.worker) and self._is_cloud(name):
            job.notice("reply.worker_not_allowed", worker=name)

    def wants_several_workers(self, job: Job) -> bool:
        return self._wants_team(job) or self._wants_comparison(job)

    async def _planned(self, job: Job) -> Draft:
        request = job.request
        if request.mode == "escalate":
            return await self.general_questions.respond(job)
        if job.decision.zone == "mask" and not self._a_cloud_could_answer(job):
            # The asker would approve a text for nothing, and the local model would get it masked.
            await self.context.apply(job, replace(job.facts, answer_locally=job.decision.reason))
        if _may_use_tools(job) and (acted := await self.tools.respond(job)):
            return acted
        if (pictures := pictures_of(job)) and (workers := self.settings.vision_workers):
            return await look_at(job, pictures, self.dispatcher, workers)
        if computed := await self.table_queries.respond(job):
            return computed
        if preview := await self.hand_overs.settle(job):
            return preview
        self.note_a_closed_choice(job)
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

    def _a_cloud_could_answer(self, job: Job) -> bool:
        picked = job.request.worker
        return self._is_cloud(picked) if picked else any(map(self._is_cloud, self.dispatcher.pools))

    def _is_cloud(self, worker: str) -> bool:
        return self.dispatcher.pools[worker].profile.zone == "cloud"


def _may_use_tools(job: Job) -> bool:
    """A message that was offered to the cloud has been found to need none."""
    was_offered = job.repeat is not None and job.repeat.action in ("send", "hide", "figures", "keep")
    return job.request.history is None and job.request.mode in ("auto", "do") and not was_offered
