"""Gives a job the history and the system prompt that its decision allows."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from config.settings import Settings
from pipeline.guard.guard import Guard
from pipeline.guard.verdict import SEALED_KINDS, Level
from pipeline.messages import Message
from pipeline.policy.decision import EarlierTurn, Facts, decide
from pipeline.policy.egress import EgressBlocked, masked_for_cloud
from pipeline.policy.hand_over import mask_known
from pipeline.policy.instructions import Instructions
from pipeline.policy.job import Job
from pipeline.policy.judging import own_words
from pipeline.prompts import instruction, language_of_question, system_prompt
from pipeline.store.conversations import Conversation, Conversations
from pipeline.store.policy import allows, switch_needed_for
from pipeline.store.turns import MaskedTurn, Turn


def turns_to_build_on(conversation: Conversation, asker: str) -> list[Turn]:
    """Without those that were asked again, or are for another member alone."""
    successors = {turn.trace: turn.replaced_by for turn in conversation.turns if turn.replaced_by}
    for turn in conversation.turns:
        while turn.leans_on in successors:
            turn.leans_on = successors[turn.leans_on]
    return [
        turn
        for turn in conversation.turns
        if not turn.replaced_by and (not turn.private or turn.user == asker)
    ]


def earlier_turns(turns: Iterable[Turn], asker: str) -> tuple[EarlierTurn, ...]:
    return tuple(
        EarlierTurn(
            turn.trace,
            turn.level,
            turn.sensitive,
            turn.local_only,
            approved=turn.masked is not None,
            own=turn.user == asker,
            answered=turn.answer is not None,
            leans_on=turn.leans_on,
        )
        for turn in turns
    )


class ContextBuilder:
    def __init__(self, guard: Guard, conversations: Conversations, settings: Settings) -> None:
        self._guard = guard
        self._conversations = conversations
        self.instructions = Instructions(guard, settings.instructions)
        self._zone = settings.tools.zone

    async def apply(self, job: Job, facts: Facts) -> None:
        """Decides on these facts, and sets all of the job that follows from the decision."""
        decision, turn = decide(facts), job.turn
        job.facts, job.decision, job.local_because = facts, decision, decision.reason
        turn.level, turn.local_only = decision.level, decision.local_only
        # Whoever asks for a general question holds the facts private, whatever the judge says of them.
        turn.sensitive = decision.sensitive or turn.mode == "escalate"
        job.trace.level = turn.level.name
        if decision.zone == "cloud" and decision.sensitive and not turn.masked:
            # Its answer may repeat a placeholder of the hand-over that goes with it.
            turn.masked = MaskedTurn(turn.question, handed_over=False)
        elif decision.zone == "local":
            # An earlier decision may have set it. This answer will be written from the private turns too.
            turn.masked = None
        turns = history_turns(job)
        turn.private = any(each.private for each in turns)
        job.history = [await _exchange(job, each) for each in turns]
        job.system = "\n\n".join(filter(None, [self._own_prompt(job), await self._company_lines(job)]))

    async def close_what_was_blocked(self, job: Job) -> None:
        """After a block by the final scan, so that the next message does not meet the same turn again."""
        for turn in history_turns(job):
            try:
                for message in await _exchange(job, turn):
                    await masked_for_cloud(message.content, job.vault, self._guard.scanner)
            except EgressBlocked:
                await self._conversations.amend(turn.trace, lambda each: setattr(each, "local_only", True))

    async def notices(self) -> list[str]:
        """For the operator, at start."""
        if (await self.instructions.verdict()).may_leave:
            return []
        return ["The judge finds `instructions` private, so only local models get them. See `sluice check`."]

    def _own_prompt(self, job: Job) -> str:
        request, masked = job.request, job.turn.masked
        language = language_of_question(own_words(job.turn.typed) or job.question, request.language)
        has_placeholders = any(kind in SEALED_KINDS for kind in job.trace.findings) or (
            not job.local_because and (job.turn.level > Level.C or masked is not None)
        )
        today = datetime.fromtimestamp(request.received_at, self._zone).date()
        hides_amounts = bool(masked and masked.hides_amounts)
        return system_prompt(job.task, language, today, placeholders=has_placeholders, amounts=hides_amounts)

    async def _company_lines(self, job: Job) -> str:
        if not (text := self.instructions.text):
            return ""
        verdict, decision = await self.instructions.verdict(), job.decision
        if decision.zone == "local":
            job.turn.local_only |= not verdict.may_leave and not job.turn.sensitive
        elif not await self.instructions.may_leave(job.facts.switch):
            return ""
        elif not allows(decision.needs, needs := switch_needed_for(verdict.level)):
            job.decision = replace(decision, needs=needs)
        return (job.vault if verdict.may_leave else job.vault.copy()).admit(text, verdict.findings)


def history_turns(job: Job) -> list[Turn]:
    return [turn for turn in job.conversation.turns if turn.trace in job.decision.history]


async def _exchange(job: Job, turn: Turn) -> tuple[Message, Message]:
    question, answer = turn.question, turn.answer
    outward = job.decision.zone == "cloud"
    if outward and turn.masked:
        question, answer = await mask_known(job.vault, turn.masked.question), turn.masked.answer
    elif outward and turn.sensitive:
        raise ValueError("a private turn may leave only in its masked form")
    reply = Message("assistant", answer or instruction("unanswered"))
    if outward and job.vault.level is Level.A:
        # Either may hold a name that the conversation has since come to know as level A.
        return await mask_known(job.vault, question), await mask_known(job.vault, reply)
    return question, reply
