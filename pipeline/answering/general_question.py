"""For facts that masking cannot hide: a cloud answers a general question, and the local model applies it."""

from dataclasses import dataclass, replace

from pipeline.answering.hand_over import offer_preview, with_words_hidden
from pipeline.answering.single import Answerer, question_call
from pipeline.guard import placeholders
from pipeline.guard.guard import Guard
from pipeline.guard.normalise import fold
from pipeline.guard.verdict import Level
from pipeline.messages import Message, Text
from pipeline.policy.context import ContextBuilder
from pipeline.policy.decision import Facts
from pipeline.policy.hand_over import MaskingFailed, mask_messages
from pipeline.policy.job import Draft, Job
from pipeline.policy.replies import Replies
from pipeline.prompts import (
    general_examples,
    general_word,
    instruction,
    language_instruction,
    language_of_question,
)
from pipeline.request import Refusal
from pipeline.routing.call import Call, NoAnswer
from pipeline.routing.dispatcher import WorkerDispatcher
from pipeline.store.policy import Policy, allows
from pipeline.store.turns import MaskedTurn, Offer, Turn
from pipeline.text import ends_of

_LONGEST_QUESTION = 2000
_QUESTION_TOKENS = 150
# A small model often keeps a detail at its first try.
_TEMPERATURES = (0.1, 0.6, 0.9)
_ENDS_OF_A_LONG_TEXT = 1500
# About five English words, or eight Chinese characters.
_COPIED_BYTES = 24


@dataclass(frozen=True)
class GeneralQuestions:
    guard: Guard
    context: ContextBuilder
    dispatcher: WorkerDispatcher
    answerer: Answerer
    replies: Replies
    policy: Policy
    below_ask: bool
    """Whether they are available while the switch is stricter than `ask`."""

    async def respond(self, job: Job) -> Draft:
        policy = await self.policy.of(job.request.chat)
        if not self.below_ask and not allows(policy.switch, "ask"):
            raise Refusal("escalate_off")
        if policy.closed_to(Level.C):
            raise Refusal("escalate_no_cloud")
        if not (repeat := job.repeat) or not repeat.offer:
            question = MaskedTurn(Message("user", await self._write(job)))
            return offer_preview(job, Offer(question, {}, job.request.received_at, general=True))
        if repeat.action == "hide":
            return offer_preview(job, await with_words_hidden(job, repeat.offer, repeat.words))
        return await self._apply(job, await self._ask_the_cloud(job, repeat.offer.question.question))

    async def _write(self, job: Job) -> str:
        """The local model gets the text without its names and amounts, so it cannot copy one."""
        turns = [*reversed(job.leaned_on(job.turn.leans_on)), job.turn]
        must_stay = [turn.typed.content for turn in turns if turn.own_local_only]
        try:
            typed = [turn.typed for turn in turns]
            masked = await mask_messages(self.guard, job.vault, typed, "", amounts=True)
        except MaskingFailed:
            raise Refusal("escalate_not_general") from None
        language = language_of_question(job.question, job.request.language)
        text = "\n\n".join(message.content for message in masked)
        text = placeholders.ANY_STYLE.sub(
            lambda match: general_word(placeholders.kind_of(match), language), text
        )
        text = ends_of(text, _ENDS_OF_A_LONG_TEXT)
        call = Call(
            "generalise",
            f"{instruction('generalise')} {language_instruction(language)}",
            (*general_examples(language), Message("user", instruction("generalise_this", text=text))),
            with_history=False,
            local_only=True,
            max_tokens=_QUESTION_TOKENS,
        )
        for temperature in _TEMPERATURES:
            general = (await self.dispatcher.run(job, replace(call, temperature=temperature))).text.strip()
            if not any(_copies(general, text) for text in must_stay) and await self._is_general(job, general):
                return general
        raise Refusal("escalate_not_general")

    async def _is_general(self, job: Job, text: str) -> bool:
        if len(text) > _LONGEST_QUESTION or job.vault.find(text):
            return False
        verdict = await self.guard.judge(text)
        # The asker must read the very text that leaves, so the relay gate may not change it either.
        return verdict.level is Level.C and verdict.may_leave and await self.replies.relay(job, text) == text

    async def _ask_the_cloud(self, job: Job, question: Message) -> Draft:
        """A request of its own: no history, and a decision on this text alone."""
        verdict, policy = await self.guard.judge(question.content), await self.policy.of(job.request.chat)
        turn = Turn(job.trace.id, job.turn.user, question, question, verdict.level, verdict.level, "auto", [])
        general = replace(job, turn=turn, verdict=verdict, repeat=None, trace=replace(job.trace, findings={}))
        closure = policy.closed_to(Level.C, job.request.received_at)
        job.trace.hand_over = general.trace.hand_over = "general"
        await self.context.apply(
            general, Facts(policy.switch, verdict.level, verdict.doubt, never_leaves=closure)
        )
        if general.local_because:
            raise Refusal("escalate_not_general")
        completion = await self.answerer.answer(general, question_call(general, "general"))
        job.committed_usd = general.committed_usd
        return Draft(await self.dispatcher.adopt(general, completion), completion.worker)

    async def _apply(self, job: Job, advice: Draft) -> Draft:
        message = Message("user", [Text(instruction("advice", text=advice.text)), *job.message.parts])
        call = replace(question_call(job, "apply", instruction("apply")), messages=(message,), shown=True)
        job.may_take_long = True
        # Shown its first answer to the same message, a small model repeats it and ignores the advice.
        job.history = [exchange for exchange in job.history if exchange[0] != job.message]
        try:
            applied = await self.answerer.answer(job, call)
        except NoAnswer:
            job.notice("reply.not_applied")
            return advice
        job.notice("reply.applied")
        return Draft(applied.text, applied.worker, files=(("general-answer.md", advice.text),))


def _copies(question: str, text: str) -> bool:
    """Whether the question repeats a run of the text, or all of a short one."""
    written, source = (" ".join(fold(each).split()).encode(errors="replace") for each in (question, text))
    length = min(_COPIED_BYTES, len(source))
    return any(written[at : at + length] in source for at in range(len(written) - length + 1))
