"""Where a draft would go if it were sent now, and which of its parts are private. Stores nothing."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from typing import Literal

from pipeline.guard.background import Background
from pipeline.guard.guard import Guard
from pipeline.guard.scanner import Scanner
from pipeline.guard.spans import apply_edits, merge
from pipeline.guard.verdict import Finding, Level, Reason
from pipeline.messages import ReadFile
from pipeline.policy.context import earlier_turns, turns_to_build_on
from pipeline.policy.continued_turn import continued_turn
from pipeline.policy.decision import Decision, Facts, MaskedVerdict, decide
from pipeline.policy.hand_over import LONGEST_WORDS_TO_HIDE, are_only_phrases, preview_of, words_to_hide
from pipeline.policy.judging import own_words, previous_text, with_findings
from pipeline.store.conversations import Conversation, Conversations
from pipeline.store.policy import ChatPolicy, ClosedReason, allows
from pipeline.text import off_loop_if_long

_LONGEST_JUDGED = 6_000
_LONGEST_MARKED = 50_000
_LONGEST_ALWAYS_READ_WHOLE = 500
_AROUND_A_CHANGE = 150
# The next key ends the check, so a long draft is read whole only once its writer rests.
_REST_SECONDS = 0.5
Destination = Literal["cloud", "masked", "hand_over", "ask", "local", "hide"]


@dataclass(frozen=True, repr=False)
class UnsentMessage:
    text: str
    user: str
    thread: str
    policy: ChatPolicy
    edits_last: bool = False
    is_plain: bool = True
    """It has no command such as /team, so it may name words to hide."""
    changed: tuple[int, int] | None = None
    """The part that the judge has not read in an earlier check. None for all of it."""


@dataclass(frozen=True, repr=False)
class Forecast:
    marks: list[Finding]
    """In order, with offsets into the draft."""
    destination: Destination | None = None
    """None until it is known. `hide`: the draft names words to hide in the open preview."""
    reason: str | None = None
    """Why it stays local."""
    judged: Literal["nothing", "change", "all"] = "nothing"


@dataclass(frozen=True)
class Forecaster:
    scanner: Scanner
    guard: Guard | None
    """None where the only judge is a language model, which drafts must not take from answers."""
    conversations: Conversations
    background: Background

    async def follow(self, draft: UnsentMessage) -> AsyncGenerator[Forecast, None]:
        """Ever better forecasts: by the rules, by the judge on what changed, by the judge on it all."""
        conversation, first = await self.background.run(lambda: self._by_rules(draft))
        yield first
        if (guard := self.guard) is None or first.destination == "hide":
            return
        if passage := _passage_around_change(draft):
            found = await self.background.run(lambda: _found_in(guard, draft.text, passage), heavy=True)
            yield replace(first, marks=merge(draft.text, [*first.marks, *found]), judged="change")
        if len(draft.text) > _LONGEST_JUDGED:
            return
        await asyncio.sleep(_REST_SECONDS if passage else 0)
        facts, marks = await self.background.run(lambda: _judge_whole(guard, draft, conversation), heavy=True)
        # A hand-over's own readings are the slowest. This assumes that they find a name, and no new reason.
        masked = MaskedVerdict()
        if decide(facts).zone == "mask" and Reason.BUSINESS in facts.reasons:
            yield Forecast(marks, judged="all")
            masked = await self.background.run(lambda: _judge_masked(guard, draft.text, marks), heavy=True)
        forecast = _forecast(marks, decide(replace(facts, masked=masked)), draft.policy)
        if forecast.destination == "local" and not first.destination and _may_query(draft, conversation):
            forecast = Forecast(marks, judged="all")
        yield forecast

    async def _by_rules(self, draft: UnsentMessage) -> tuple[Conversation, Forecast]:
        """Also the conversation, with only the turns that the draft would follow."""
        conversation = await self.conversations.current(draft.policy.chat, draft.thread)
        conversation.turns = turns_to_build_on(conversation, draft.user)
        if draft.edits_last and conversation.turns:
            conversation.stays_local |= conversation.turns.pop().own_local_only
        marks = await off_loop_if_long(
            lambda head: merge(head, [*self.scanner.scan(head), *conversation.vault.find(head)]),
            draft.text[:_LONGEST_MARKED],
        )
        if await _names_words_to_hide(draft, conversation):
            return conversation, Forecast(marks, "hide")
        closure = _closure(draft, conversation)
        return conversation, Forecast(marks, "local" if closure else None, closure)


def _closure(draft: UnsentMessage, conversation: Conversation) -> ClosedReason | Literal["context"] | None:
    return draft.policy.closed_to(Level.C) or ("context" if conversation.stays_local else None)


def _may_query(draft: UnsentMessage, conversation: Conversation) -> bool:
    """A question about an earlier table may be handed over with its titles, so nothing is promised."""
    parts = (part for turn in conversation.turns for part in turn.typed.parts)
    return allows(draft.policy.switch, "ask") and any(
        isinstance(each, ReadFile) and each.tables for each in parts
    )


async def _names_words_to_hide(draft: UnsentMessage, conversation: Conversation) -> bool:
    last = conversation.turns[-1] if conversation.turns and draft.is_plain and not draft.edits_last else None
    if not (last and last.offer) or len(draft.text) > LONGEST_WORDS_TO_HIDE:
        return False
    preview = conversation.vault.restore(preview_of(last.offer))
    words, missing = await asyncio.to_thread(words_to_hide, draft.text, preview, one_by_one=False)
    return are_only_phrases(words, missing) and draft.text.strip() != own_words(last.typed)


def _passage_around_change(draft: UnsentMessage) -> slice | None:
    """None where reading the whole costs little more."""
    if draft.changed is None or (length := len(draft.text)) <= _LONGEST_ALWAYS_READ_WHOLE:
        return None
    start = max(draft.changed[0] - _AROUND_A_CHANGE, 0)
    end = min(draft.changed[1] + _AROUND_A_CHANGE, length)
    return slice(start, end) if 0 < end - start <= min(length, _LONGEST_JUDGED) / 2 else None


async def _found_in(guard: Guard, text: str, passage: slice) -> list[Finding]:
    """Without what touches a cut, which may be half a word."""
    found = (await guard.judge(text[passage])).findings
    moved = (replace(each, start=passage.start + each.start, end=passage.start + each.end) for each in found)
    cuts = {passage.start, passage.stop} - {0, len(text)}
    return [each for each in moved if cuts.isdisjoint((each.start, each.end))]


async def _judge_whole(
    guard: Guard, draft: UnsentMessage, conversation: Conversation
) -> tuple[Facts, list[Finding]]:
    text, turns = draft.text, conversation.turns
    verdict = await guard.judge(text, previous_text([turn.typed for turn in turns]))
    vault = conversation.vault.copy()
    vault.learn(verdict.findings)
    verdict = with_findings(verdict, await off_loop_if_long(vault.find, text))
    leaned_on = continued_turn(text, turns, leans=verdict.leans)
    facts = Facts(
        draft.policy.switch,
        verdict.level,
        verdict.doubt,
        verdict.reasons,
        earlier_turns(turns, draft.user),
        leaned_on.trace if leaned_on else None,
        _closure(draft, conversation),
    )
    zone, continued = decide(facts).zone, leaned_on and leaned_on.masked
    hides_amounts = zone == "mask" or (zone == "cloud" and continued and continued.hides_amounts)
    return facts, merge(text, [*verdict.findings, *(verdict.amounts if hides_amounts else ())])


async def _judge_masked(guard: Guard, text: str, marks: list[Finding]) -> MaskedVerdict:
    masked = apply_edits(text, [(each.start, each.end, f"[{each.kind.upper()}_1]") for each in marks])
    verdict = await guard.judge(masked)
    return MaskedVerdict(verdict.level, verdict.reasons, failed=verdict.doubt == "judge_failed")


def _forecast(marks: list[Finding], decision: Decision, policy: ChatPolicy) -> Forecast:
    if decision.zone == "local":
        return Forecast(marks, "local", policy.closed_to(Level.C) or decision.reason, "all")
    if decision.zone != "cloud":
        return Forecast(marks, "ask", judged="all")
    return Forecast(
        marks, "hand_over" if decision.needs == "mask" else "masked" if marks else "cloud", judged="all"
    )
