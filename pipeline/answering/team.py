"""Fans a request out by facet, and merges what comes back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pipeline.answering.parallel import in_parallel
from pipeline.answering.single import Answerer, question_call
from pipeline.messages import Message
from pipeline.policy.job import Draft, Job
from pipeline.prompts import instruction
from pipeline.routing.call import Call, NoAnswer
from pipeline.routing.dispatcher import WorkerDispatcher

_BUILT_IN_FACETS = ("security", "testing", "performance", "documentation")


class Team:
    def __init__(self, dispatcher: WorkerDispatcher, answerer: Answerer, facets: Sequence[str]) -> None:
        self._dispatcher = dispatcher
        self._answerer = answerer
        self._facets = facets

    async def respond(self, job: Job) -> Draft:
        calls = self._assign(job)
        for choice in self._dispatcher.usable(job, question_call(job))[:1]:
            self._answerer.ask_first_if_long(job, choice, calls=len(calls) + 1)
        job.may_take_long = True
        notes = await in_parallel(
            job, {name: self._answerer.answer(job, call) for name, call in calls.items()}
        )
        if not notes:
            raise NoAnswer
        if missing := [name for name in calls if name not in notes]:
            job.notice("reply.facets_failed", facets=", ".join(missing))
        sections = [f"## {name}\n{await self._dispatcher.adopt(job, note)}" for name, note in notes.items()]
        material = "\n\n".join(sections)
        merge = Message("user", f"Request:\n{job.question}\n\nNotes:\n{material}")
        try:
            merged = await self._answerer.answer(
                job, replace(question_call(job, "merge", instruction("merge")), messages=(merge,), shown=True)
            )
        except NoAnswer:
            job.notice("reply.not_merged")
            return Draft(material, next(iter(notes.values())).worker)
        return Draft(merged.text, merged.worker)

    def _assign(self, job: Job) -> dict[str, Call]:
        """Each facet's call, under the name that the user reads."""
        calls = {}
        vendors: Counter[str] = Counter()
        workers: Counter[str] = Counter()
        for facet in self._facets:
            call = replace(
                question_call(job, f"facet:{facet}", instruction("facet", facet=facet)), facet=facet
            )
            if job.verdict.cross_tool and not job.request.worker:
                profiles = [choice.profile for choice in self._dispatcher.usable(job, call) if choice.fits]
                if spread := [profile for profile in profiles if profile.zone == "cloud"] or profiles:
                    least_used = min(spread, key=lambda each: (vendors[each.vendor], workers[each.name]))
                    vendors[least_used.vendor] += 1
                    workers[least_used.name] += 1
                    call = replace(call, prefer=least_used.name)
            calls[job.say(f"reply.facet_{facet}") if facet in _BUILT_IN_FACETS else facet] = call
        return calls
