"""Where a draft would go if it were sent now, and which of its parts are private. Stores nothing."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from pipeline.guard.cleaning import clean
from pipeline.guard.guard import Guard
from pipeline.guard.scanner import Scanner
from pipeline.guard.spans import merge
from pipeline.guard.verdict import Finding, Level, Verdict
from pipeline.messages import Message
from pipeline.policy.context import earlier_turns, reached_back_to, turns_to_build_on
from pipeline.policy.decision import Decision, Facts, decide
from pipeline.policy.hand_over import (
    LONGEST_PHRASE,
    LONGEST_WORDS_TO_HIDE,
    prepare,
    preview_of,
    words_to_hide,
)
from pipeline.policy.judging import own_words, previous_text, with_findings
from pipeline.store.conversations import Conversation
from pipeline.store.policy import ChatPolicy
from pipeline.store.store import Store
from pipeline.text import off_loop_if_long

LONGEST_JUDGED = 6_000
LONGEST_MARKED = 50_000
Destination = Literal["cloud", "masked", "hand_over", "ask", "local", "hide"]


@dataclass(frozen=True, repr=False)
class Forecast:
    marks: list[Finding]
    """In order, with offsets into the draft."""
    destination: Destination | None = None
    """None until the judge has read the draft. `hide`: it names words to hide in the open preview."""
    reason: str | None = None
    """Why it stays local."""
    level: Level | None = None


@dataclass(frozen=True)
class Forecaster:
    scanner: Scanner
    guard: Guard | None
    """None where the only judge is a language model, which drafts must not take from answers."""
    store: Store

    async def follow(
        self, chat: str, thread: str, user: str, text: str, *, edits_last: bool = False, is_plain: bool = True
    ) -> AsyncGenerator[Forecast, None]:
        """Ever better forecasts: the rules' at once, then the judge's, then that of a trial hand-over.

        Only a draft that `is_plain`, with no command such as /team, can name words to hide.
        """
        policy = await self.store.policy.of(chat)
        conversation = await self.store.conversations.current(chat, thread)
        conversation.turns = turns_to_build_on(conversation, user)
        edited = conversation.turns.pop() if edits_last and conversation.turns else None
        stays_local = conversation.stays_local or bool(edited and edited.own_local_only)
        closure = policy.closed_to(Level.C) or ("context" if stays_local else None)
        last = conversation.turns[-1] if conversation.turns else None

        head = text[:LONGEST_MARKED]
        known = await off_loop_if_long(conversation.vault.find, head)
        marks = await off_loop_if_long(lambda head: merge(head, [*self.scanner.scan(head), *known]), head)
        if last and last.offer and is_plain and not edited and len(text) <= LONGEST_WORDS_TO_HIDE:
            words, missing = await asyncio.to_thread(
                words_to_hide, text, conversation.vault.restore(preview_of(last.offer)), one_by_one=False
            )
            are_phrases = words and not missing and max(map(len, words)) <= LONGEST_PHRASE
            if are_phrases and text.strip() != own_words(last.typed):
                yield Forecast(marks, "hide")
                return
        yield Forecast(marks, "local" if closure else None, closure)
        if self.guard is None or len(text) > LONGEST_JUDGED:
            return

        previous = previous_text([turn.typed for turn in conversation.turns])
        verdict = with_findings(await self.guard.judge(text, previous), known)
        leaned_on = (
            reached_back_to(Message("user", text), conversation.turns) if last and verdict.leans else None
        )
        facts = Facts(
            policy.switch,
            verdict.level,
            verdict.doubt,
            verdict.reasons,
            earlier_turns(conversation.turns, user),
            leaned_on.trace if leaned_on else None,
            closure,
        )
        decision = decide(facts)
        if decision.zone != "mask":
            continues = leaned_on.masked if leaned_on and decision.zone == "cloud" else None
            amounts = verdict.amounts if continues and continues.hides_amounts else ()
            yield _forecast(merge(text, [*verdict.findings, *amounts]), decision, verdict, policy)
            return
        yield Forecast(merge(text, [*verdict.findings, *verdict.amounts]), level=verdict.level)
        yield await _handed_over(self.guard, conversation, text, previous, facts, verdict, policy)


async def _handed_over(
    guard: Guard,
    conversation: Conversation,
    text: str,
    previous: str,
    facts: Facts,
    verdict: Verdict,
    policy: ChatPolicy,
) -> Forecast:
    """Masks the draft, and the private turns that would go with it, in a vault that is then dropped."""
    vault, held = conversation.vault, decide(facts).handed_over
    messages = [
        message
        for turn in conversation.turns
        if turn.trace in held
        for message in (turn.typed, Message("assistant", vault.restore(turn.answer or "")))
    ]
    if sum(len(message.content) for message in messages) > LONGEST_JUDGED:
        return Forecast(merge(text, [*verdict.findings, *verdict.amounts]), level=verdict.level)
    vault.learn(verdict.findings)
    _, masked = await prepare(guard, vault, [*messages, Message("user", clean(text))], previous, amounts=True)
    decision = decide(replace(facts, masked=masked))
    hidden: Iterable[Finding] = () if decision.zone == "local" else (*vault.find(text), *verdict.amounts)
    forecast = _forecast(merge(text, [*verdict.findings, *hidden]), decision, verdict, policy)
    return replace(forecast, destination="hand_over") if decision.zone == "cloud" else forecast


def _forecast(marks: list[Finding], decision: Decision, verdict: Verdict, policy: ChatPolicy) -> Forecast:
    if decision.zone == "cloud":
        return Forecast(marks, "masked" if marks else "cloud", level=verdict.level)
    if decision.zone == "local":
        return Forecast(marks, "local", policy.closed_to(Level.C) or decision.reason, verdict.level)
    return Forecast(marks, "ask", level=verdict.level)
