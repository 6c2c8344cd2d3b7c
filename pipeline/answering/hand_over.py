"""The hand-over: a private message goes to a cloud with its names and amounts masked."""

import time
from dataclasses import replace
from functools import partial

from pipeline.guard import placeholders
from pipeline.guard.amounts import find_amounts
from pipeline.guard.guard import Guard
from pipeline.guard.verdict import Kind, Level, Reason
from pipeline.messages import Message
from pipeline.policy.context import ContextBuilder, history_turns
from pipeline.policy.decision import Facts, MaskedVerdict, decide
from pipeline.policy.hand_over import (
    MaskingFailed,
    between_placeholders,
    count_placeholders,
    hide_known_figures,
    hide_words,
    mask_and_rejudge,
    mask_known,
    mask_messages,
    preview_of,
)
from pipeline.policy.job import Draft, Job
from pipeline.request import Button, ButtonKind
from pipeline.store.conversations import Conversations
from pipeline.store.turns import MaskedTurn, Offer, Turn


class HandOvers:
    def __init__(self, guard: Guard, context: ContextBuilder, conversations: Conversations) -> None:
        self._guard = guard
        self._context = context
        self._conversations = conversations

    async def settle(self, job: Job) -> Draft | None:
        """A preview for the asker. Or None, and the job is ready for the workers that it may use."""
        if job.decision.zone == "local" or job.turn.local_only:
            return None
        if (repeat := job.repeat) and repeat.offer and _covers(repeat.offer, job):
            if repeat.action == "hide":
                return offer_preview(job, await with_words_hidden(job, repeat.offer, repeat.words))
            job.trace.hand_over = "approved"
            await self._send(job, repeat.offer, replace(job.facts, approved=True))
            return None
        if repeat and repeat.action == "hide":
            hide_words(job.vault, repeat.words)
        if job.decision.zone == "cloud":
            await self._mask_follow_up(job)
            return None
        return await self._offer(job)

    async def _offer(self, job: Job) -> Draft | None:
        hides_amounts = not (job.repeat and job.repeat.action == "figures")
        earlier = [turn for turn in job.conversation.turns if turn.trace in job.decision.handed_over]
        messages: list[Message] = []
        for turn in earlier:
            messages += [turn.typed, Message("assistant", job.vault.restore(turn.answer or ""))]
        masked, verdict = await mask_and_rejudge(
            self._guard, job.vault, [*messages, job.turn.typed], job.previous, amounts=hides_amounts
        )
        facts = replace(job.facts, masked=verdict)
        if (zone := decide(facts).zone) == "local":
            await self._context.apply(job, facts)
            return None
        exchanges = zip(earlier, masked[::2], masked[1::2], strict=False)
        offer = Offer(
            MaskedTurn(masked[-1], hides_amounts=hides_amounts),
            {
                turn.trace: MaskedTurn(asked, said.content or None, hides_amounts)
                for turn, asked, said in exchanges
            },
            job.request.received_at,
            warning_for(verdict),
        )
        if zone == "ask":
            return offer_preview(job, offer)
        job.trace.hand_over = "automatic"
        await self._send(job, offer, facts)
        return None

    async def _send(self, job: Job, offer: Offer, facts: Facts) -> None:
        """From here on, the cloud knows these turns exactly as the offer has them."""
        for turn in job.conversation.turns:
            if (masked := offer.earlier.get(turn.trace)) and not turn.masked:
                turn.masked = masked
                await self._conversations.amend(turn.trace, partial(_set_masked, masked))
        job.turn.masked = offer.question
        job.trace.findings = count_placeholders([Message("user", preview_of(offer))])
        await self._context.apply(job, facts)

    async def _mask_follow_up(self, job: Job) -> None:
        """After a hand-over, even a harmless "make it 15%" is masked as the hand-over was."""
        sent_with = {turn.trace: turn for turn in history_turns(job)}
        leaned_on = sent_with.get(job.turn.leans_on or "")
        # It may reach past a harmless question to the asker's own hand-over.
        candidates = [turn for turn in sent_with.values() if turn is leaned_on or turn.user == job.turn.user]
        handed_over = [turn.masked for turn in candidates if turn.masked and turn.masked.handed_over]
        if not (leaned_on and handed_over):
            await self._keep_figures_hidden(job)
            return
        if leaned_on.masked and leaned_on.masked.handed_over:
            amounts, continues_it = leaned_on.masked.hides_amounts, True
        else:
            # A sum that the cloud saw in view is continued in view.
            seen = leaned_on.masked.question if leaned_on.masked else leaned_on.question
            amounts = continues_it = handed_over[-1].hides_amounts and not find_amounts(seen.content)
        try:
            [masked] = await mask_messages(
                self._guard, job.vault, [job.turn.typed], job.previous, amounts=amounts
            )
        except MaskingFailed:
            await self._context.apply(job, replace(job.facts, doubt="judge_failed"))
            return
        if not amounts:
            masked = await hide_known_figures(job.vault, masked, _amounts_hidden_in_history(job))
        job.trace.hand_over = "follow_up"
        job.turn.masked = MaskedTurn(masked, hides_amounts=amounts, handed_over=continues_it)
        job.trace.findings = count_placeholders([masked])
        await self._context.apply(job, job.facts)

    async def _keep_figures_hidden(self, job: Job) -> None:
        """A figure in view, sent beside the hand-over that hid it, would fill in its placeholder."""
        if not _amounts_hidden_in_history(job):
            return
        question = await hide_known_figures(job.vault, job.turn.typed, job.vault.amounts().values())
        if count := count_placeholders([question]).get(Kind.AMOUNT):
            job.turn.masked = MaskedTurn(question, hides_amounts=True, handed_over=False)
            job.trace.findings = {**job.trace.findings, Kind.AMOUNT.value: count}
            await self._context.apply(job, job.facts)


def _amounts_hidden_in_history(job: Job) -> list[str]:
    masked = (turn.masked for turn in history_turns(job) if turn.masked)
    sent = "\n".join(f"{each.question.content}\n{each.answer or ''}" for each in masked)
    hidden = set(map(placeholders.canonical, placeholders.ANY_STYLE.finditer(sent)))
    return [value for placeholder, value in job.vault.amounts().items() if placeholder in hidden]


def _covers(offer: Offer, job: Job) -> bool:
    """Whether it shows all that would leave. A turn that the message leans on may have been asked again."""
    return not offer.table_query and offer.earlier.keys() >= set(job.decision.handed_over)


def offer_preview(job: Job, offer: Offer) -> Draft:
    """Stores the offer with the turn, and asks for approval."""
    job.turn.offer = replace(offer, shown_at=time.time())
    preview = preview_of(offer)
    kinds: list[ButtonKind] = ["send"] if offer.general else ["send", "keep"]
    if offer.question.hides_amounts and Kind.AMOUNT in count_placeholders([Message("user", preview)]):
        kinds.append("figures")
    if offer.warning:
        job.notice(f"reply.offer_{offer.warning}")
    job.notice("reply.offer_hide")
    heading = "general" if offer.general else "with_earlier" if offer.earlier else "alone"
    heading = "table_query" if offer.table_query else heading
    buttons = tuple(Button(kind, job.trace.id) for kind in kinds)
    return Draft(job.say(f"reply.offer_{heading}"), buttons=buttons, in_history=False, preview=preview)


async def with_words_hidden(job: Job, offer: Offer, words: tuple[str, ...]) -> Offer:
    hide_words(job.vault, [*words, *between_placeholders(words, preview_of(offer), job.vault)])

    async def masked(turn: MaskedTurn) -> MaskedTurn:
        answer = turn.answer and (await mask_known(job.vault, Message("assistant", turn.answer))).content
        return replace(turn, question=await mask_known(job.vault, turn.question), answer=answer)

    earlier = {trace: await masked(turn) for trace, turn in offer.earlier.items()}
    return replace(
        offer, question=await masked(offer.question), earlier=earlier, made_at=job.request.received_at
    )


def _set_masked(masked: MaskedTurn, turn: Turn) -> None:
    turn.masked = masked


def warning_for(verdict: MaskedVerdict) -> str | None:
    """What the asker should be told before approving the masked text."""
    if Reason.PERSONAL in verdict.reasons:
        return "personal"
    if Reason.BUSINESS in verdict.reasons or (verdict.level is Level.A and not verdict.reasons):
        return "business"
    return None if verdict.hid_something else "no_names"
