"""Judges a caller's history item by item. Only what follows the last request's items is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from config.routing import LimitSettings
from pipeline.gateway.fair_share import FairShare
from pipeline.gateway.outline import Entry, Outline
from pipeline.gateway.prefixes import Prefixes
from pipeline.gateway.relayed import RelayedAnswers, RelayedPart
from pipeline.gateway.uploads import Uploads
from pipeline.gateway.verdicts import Question, Verdicts, digest_of
from pipeline.guard.cleaning import clean
from pipeline.guard.guard import Guard
from pipeline.guard.verdict import Level, Reason, Verdict
from pipeline.messages import File, Message, ReadFile, Text, Thinking, Upload
from pipeline.policy.fields import Item, is_opaque, layout_of
from pipeline.policy.judging import PREVIOUS_MESSAGES, previous_text, why_unjudgeable, with_how_it_was_read
from pipeline.request import Refusal

_HASHING_IS_FASTER_BY = 100
"""Than masking."""
_HARMLESS = Verdict(Level.C)


@dataclass(frozen=True, repr=False, slots=True)
class JudgedItem:
    item: Item | None
    """Cleaned. None for reasoning that no worker can be sent."""
    role: str
    verdict: Verdict
    question: Question
    """What the guard read."""
    relayed: RelayedPart | None = None
    read: ReadFile | None = None
    """For an upload: all that reading it found."""

    @property
    def is_masked_answer(self) -> bool:
        return self.relayed is not None and self.relayed.saw_masked


@dataclass(frozen=True, repr=False)
class History:
    chat: str
    version: bytes
    """Of the guard."""
    items: tuple[JudgedItem, ...]
    chain: Sequence[bytes]
    characters: int


class Histories:
    def __init__(
        self,
        verdicts: Verdicts,
        answers: RelayedAnswers,
        uploads: Uploads,
        guard: Guard,
        share: FairShare,
        limits: LimitSettings,
    ) -> None:
        self._verdicts = verdicts
        self._answers = answers
        self._uploads = uploads
        self._guard = guard
        self._scanner = guard.scanner
        self._share = share
        self._limits = limits
        self._judged = Prefixes[tuple[JudgedItem, ...]]()

    async def judge(self, chat: str, version: bytes, outline: Outline) -> History:
        self._check_length(outline.characters)
        hashing = partial(outline.chain, digest_of(chat, after=version))
        chain = await self._share.run(chat, outline.characters // _HASHING_IS_FASTER_BY, hashing)
        done, items = self._judged.longest(chain)
        items = items or ()
        if entries := outline.entries[done:]:
            items += await self._judge_new(chat, version, entries, items)
        characters = sum(len(each.question.text) for each in items)
        if entries and all(each.verdict.doubt != "judge_failed" for each in items[done:]):
            self._judged.put(chain, items, characters)
        return History(chat, version, items, chain, characters)

    async def _judge_new(
        self, chat: str, version: bytes, entries: Sequence[Entry], before: Sequence[JudgedItem]
    ) -> tuple[JudgedItem, ...]:
        answers = iter(
            await self._answers.find(chat, [item for item, role, _ in entries if role == "assistant"])
        )
        relayed = [next(answers) if role == "assistant" else None for _, role, _ in entries]
        items, characters = list[Item](), sum(len(each.question.text) for each in before)
        for item, role, message in entries:
            if type(item) is Upload:
                # One that a tool gave, or that an earlier turn held, must not end the conversation.
                is_asked_about = role == "user" and message == entries[-1].message
                item = await self._uploads.read(chat, item, may_refuse=is_asked_about)
            items.append(item)
            self._check_length(characters := characters + _length(item))
        said = [each.item for each in before if each.role == "user"][-PREVIOUS_MESSAGES:]
        prepare = partial(self._prepared, items, [role for _, role, _ in entries], relayed, said)
        prepared = await self._share.run(chat, sum(map(_length, items)), prepare)
        asked = [each.question for each in prepared if _needs_the_judge(each)]
        verdicts = iter(await self._verdicts.of(chat, version, asked))
        judged = (
            _with_verdict(each, next(verdicts)) if _needs_the_judge(each) else each for each in prepared
        )
        return tuple([await self._as_it_was_read(each) for each in judged])

    async def _as_it_was_read(self, each: JudgedItem) -> JudgedItem:
        if not each.read:
            return each
        verdict = await with_how_it_was_read(self._guard, each.read, each.verdict)
        if each.role == "tool" and why_unjudgeable([each.read]):
            verdict = replace(verdict, level=Level.A, reasons=frozenset(Reason))
        return replace(each, verdict=verdict)

    def _prepared(
        self, items: list[Item], roles: list[str], answers: list[RelayedPart | None], said: list[Item | None]
    ) -> list[JudgedItem]:
        """Cleans each item, and gives their verdicts to those that need no judge."""
        prepared = []
        for item, role, relayed in zip(items, roles, answers, strict=True):
            if isinstance(item, Thinking):
                prepared.append(self._thinking(item, relayed))
                continue
            read = None
            if isinstance(item, ReadFile):
                read = replace(item, name=clean(item.name), text=clean(item.text))
                item = File(read.name, read.text)
            layout = layout_of(item)
            if (cleaned := list(map(clean, layout.values))) != layout.values:
                layout = layout_of(item := layout.rebuild(cleaned))
            previous = ""
            if role == "user":
                recent = (each for each in said[-PREVIOUS_MESSAGES:] if isinstance(each, Text | File))
                previous = previous_text([Message("user", [each]) for each in recent])
                said.append(item)
            verdict = _HARMLESS
            if relayed and relayed.saw_masked:
                verdict = relayed.verdict_without_judge(layout.text, self._scanner.rescan(layout.text))
            prepared.append(JudgedItem(item, role, verdict, Question(layout.text, previous), relayed, read))
        return prepared

    def _thinking(self, block: Thinking, relayed: RelayedPart | None) -> JudgedItem:
        """A block that Sluice relayed goes back unread. Any other goes only whole, signed and harmless."""
        if relayed:
            verdict = Verdict(relayed.level, reasons=relayed.reasons) if relayed.from_cloud else _HARMLESS
            return JudgedItem(relayed.thinking[0], "assistant", verdict, Question(block.text), relayed)
        is_usable = (
            block.signature and clean(block.text) == block.text and is_opaque(block.signature, self._scanner)
        )
        return JudgedItem(block if is_usable else None, "assistant", _HARMLESS, Question(block.text))

    def _check_length(self, length: int) -> None:
        if length > (limit := self._limits.history_characters):
            raise Refusal("too_long", length=f"{length:,}", limit=f"{limit:,}")


def _length(item: Item) -> int:
    return len(getattr(item, "text", None) or str(getattr(item, "arguments", "")))


def _needs_the_judge(each: JudgedItem) -> bool:
    is_known_thinking = isinstance(each.item, Thinking) and each.relayed
    return each.item is not None and not each.is_masked_answer and not is_known_thinking


def _with_verdict(each: JudgedItem, verdict: Verdict) -> JudgedItem:
    if isinstance(each.item, Thinking):
        return each if verdict.level is Level.C and verdict.may_leave else replace(each, item=None)
    return replace(
        each, verdict=each.relayed.raised(verdict, each.question.text) if each.relayed else verdict
    )
