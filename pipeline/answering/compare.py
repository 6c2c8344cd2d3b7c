"""Has several workers answer, and an arbiter decide."""

from dataclasses import replace

from pydantic import BaseModel, Field

from config.routing import CompareSettings
from pipeline.answering.parallel import in_parallel
from pipeline.answering.single import Answerer, question_call
from pipeline.messages import Message
from pipeline.policy.job import Draft, Job
from pipeline.prompts import instruction
from pipeline.routing.call import Call, Completion, NoAnswer
from pipeline.routing.dispatcher import WorkerDispatcher


class Ruling(BaseModel, extra="ignore", json_schema_extra={"additionalProperties": False}):
    winner: int = Field(ge=1)
    agree: bool
    confidence: float = Field(ge=0, le=1)
    notes: str
    final_answer: str = Field(min_length=1)


def _parse(text: str, candidates: int) -> Ruling:
    # Agent CLIs take no schema, and wrap their JSON in prose or a fence.
    ruling = Ruling.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    if ruling.winner > candidates:
        raise ValueError("no such candidate")
    return ruling


class Arbitration:
    def __init__(self, dispatcher: WorkerDispatcher, answerer: Answerer, settings: CompareSettings) -> None:
        self._dispatcher = dispatcher
        self._answerer = answerer
        self._settings = settings

    async def respond(self, job: Job) -> Draft | None:
        """None when fewer than two allowed workers can read the question."""
        call = question_call(job, "candidate")
        choices = [choice for choice in self._dispatcher.usable(job, call) if choice.fits]
        if len(choices) < 2:
            return None
        self._answerer.ask_first_if_long(job, choices[0], calls=2)
        names = [choice.profile.name for choice in choices]
        candidates: dict[str, Completion] = {}
        # A worker that fails gives its seat to the next one.
        while names and (seats := self._settings.candidates - len(candidates)):
            asked, names = names[:seats], names[seats:]
            work = {name: self._dispatcher.run(job, replace(call, only=name)) for name in asked}
            candidates |= await in_parallel(job, work)
        if not candidates:
            raise NoAnswer
        try:
            if len(candidates) > 1:
                return await self._rule(job, list(candidates.values()))
        except NoAnswer:
            pass
        job.notice("reply.not_compared")
        first = next(iter(candidates.values()))
        return Draft(first.text, first.worker)

    async def _rule(self, job: Job, candidates: list[Completion]) -> Draft:
        # Numbered, not named, so that an arbiter cannot favour its own answer.
        shown = [
            f"Candidate {number}:\n{await self._dispatcher.adopt(job, candidate)}"
            for number, candidate in enumerate(candidates, 1)
        ]
        call = Call(
            "arbiter",
            f"{job.system}\n{instruction('arbiter')}",
            (Message("user", "\n\n".join([f"Request:\n{job.question}", *shown])),),
            prefer=self._settings.arbiter,
            schema=Ruling.model_json_schema(),
            accept=lambda text: _parse(text, len(candidates)),
        )
        decision = await self._dispatcher.run(job, call)
        ruling = _parse(decision.text, len(candidates))
        names = [candidate.worker.name for candidate in candidates]
        job.trace.arbitration = {
            "candidates": names,
            "arbiter": decision.worker.name,
            "winner": names[ruling.winner - 1],
            "confidence": ruling.confidence,
            "agree": ruling.agree,
        }
        confidence = f"{ruling.confidence:.0%}"
        job.notice(
            "reply.compared", workers=", ".join(names), winner=names[ruling.winner - 1], confidence=confidence
        )
        if not ruling.agree:
            job.notice("reply.disagreed", notes=ruling.notes)
        if ruling.confidence < self._settings.low_confidence:
            job.notice("reply.low_confidence", notes=ruling.notes if ruling.agree else "")
        return Draft(ruling.final_answer, decision.worker)
