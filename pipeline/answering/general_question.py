"""/escalate: the local model writes a general question, and only that, once confirmed, may leave."""

import time
from dataclasses import replace

from pipeline.answering.single import question_call
from pipeline.guard.guard import Guard
from pipeline.guard.verdict import Level
from pipeline.job import Draft, Job
from pipeline.prompts import instruction, language_instruction, language_of_question
from pipeline.replies import Replies
from pipeline.request import Button, Refusal
from pipeline.routing.dispatcher import Dispatcher
from pipeline.store.conversations import Turn
from pipeline.store.policy import Policy

_CONSENT_SECONDS = 15 * 60
_LONGEST_PROPOSAL = 2000


class Escalation:
    def __init__(self, guard: Guard, dispatcher: Dispatcher, replies: Replies, policy: Policy) -> None:
        self._guard = guard
        self._dispatcher = dispatcher
        self._replies = replies
        self._policy = policy

    async def propose(self, job: Job) -> Draft:
        if (await self._policy.of(job.request.chat)).closed_to(Level.C):
            raise Refusal("escalate_no_cloud")
        call = question_call(job, "generalise")
        language = language_of_question(job.question, job.request.language)
        system = f"{instruction('generalise')} {language_instruction(language)}"
        completion = await self._dispatcher.run(
            job, replace(call, system=system, local_only=True, temperature=0.2, max_tokens=300)
        )
        general = completion.text.strip()
        verdict = await self._guard.judge(general)
        # The asker must read the very text that leaves, so the relay gate may not change it either.
        if (
            verdict.level is not Level.C
            or not verdict.may_leave
            or len(general) > _LONGEST_PROPOSAL
            or "```" in general
            or job.vault.find(general)
            or await self._replies.relay(job, general) != general
        ):
            raise Refusal("escalate_not_general")
        job.turn.proposal = general
        text = job.say("reply.escalate_ask", text=general)
        return Draft(text, completion.worker, (Button("escalate", job.trace.id),), in_history=False)


def take_proposal(turn: Turn) -> str:
    """The text that the asker has now confirmed."""
    proposal, turn.proposal = turn.proposal, None
    if proposal is None or time.time() - turn.at > _CONSENT_SECONDS:
        raise Refusal("stale_button")
    return proposal
