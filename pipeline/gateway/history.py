"""Judges a caller's history item by item. Only what follows the last request's items is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import blake2b

from config.routing import LimitSettings
from config.texts import say
from pipeline.files.reader import FileReader
from pipeline.gateway.closed_turns import holds_closed_turn
from pipeline.gateway.fair_share import FairShare
from pipeline.gateway.outline import Outline, OutlineEntry
from pipeline.gateway.prefixes import Prefixes
from pipeline.gateway.relayed import RelayedPart, recognise
from pipeline.gateway.verdicts import Question, Verdicts, digest_of
from pipeline.guard.cleaning import clean
from pipeline.guard.guard import Guard
from pipeline.guard.verdict import Level, Reason, Verdict
from pipeline.messages import File, Message, ReadFile, Text, Thinking, ToolCall, ToolResult, Upload
from pipeline.policy.fields import Item, is_opaque, layout_of
from pipeline.policy.judging import PREVIOUS_MESSAGES, previous_text, why_unjudgeable, with_how_it_was_read
from pipeline.request import Attachment, Refusal
from pipeline.store.known_parts import KnownParts

_HASHING_IS_FASTER_BY = 100
"""Hashing a text is about this many times faster than masking it."""
_LONGEST_BARE_VALUE = 200
_HARMLESS = Verdict(Level.C)
_STORED_OF_A_FILE = ("text", "recognised_from", "unclear", "abridged", "picture")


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
    items: tuple[JudgedItem, ...] = ()
    chain: Sequence[bytes] = ()
    characters: int = 0
    has_closed_turn: bool = False
    """Some of it was typed behind a closed switch."""


@dataclass(frozen=True)
class Histories:
    verdicts: Verdicts
    known: KnownParts
    files: FileReader
    guard: Guard
    share: FairShare
    limits: LimitSettings
    _judged: Prefixes[History] = field(default_factory=Prefixes)

    async def judge(self, chat: str, version: bytes, outline: Outline) -> History:
        self._check_length(outline.characters)
        hashing = partial(outline.chain, digest_of(chat, after=version))
        chain = await self.share.run(chat, outline.characters // _HASHING_IS_FASTER_BY, hashing)
        done, before = self._judged.longest(chain)
        before = before or History(chat, version)
        if not (entries := outline.entries[done:]):
            return before
        new = await self._judge_new(before, entries)
        characters = before.characters + sum(len(each.question.text) for each in new)
        is_closed = before.has_closed_turn or await holds_closed_turn(self.known, chat, outline.entries, done)
        history = History(chat, version, before.items + new, chain, characters, is_closed)
        if all(each.verdict.doubt != "judge_failed" for each in new):
            self._judged.put(chain, history, characters)
        return history

    async def _judge_new(self, before: History, entries: Sequence[OutlineEntry]) -> tuple[JudgedItem, ...]:
        chat, answered = before.chat, [item for item, role, _ in entries if role == "assistant"]
        answers = iter(await recognise(self.known, chat, answered))
        relayed = [next(answers) if role == "assistant" else None for _, role, _ in entries]
        items, characters = list[Item](), before.characters
        for item, role, message in entries:
            if type(item) is Upload:
                # One that a tool gave, or that an earlier turn held, must not end the conversation.
                is_asked_about = role == "user" and message == entries[-1].message
                item = await self._read(chat, item, may_refuse=is_asked_about)
            items.append(item)
            self._check_length(characters := characters + _length(item))
        said = [each.item for each in before.items if each.role == "user"][-PREVIOUS_MESSAGES:]
        earlier = (*(each.item for each in before.items), *items)
        calls = {each.id: each for each in earlier if isinstance(each, ToolCall)}
        prepare = partial(self._prepared, items, [role for _, role, _ in entries], relayed, said, calls)
        prepared = await self.share.run(chat, sum(map(_length, items)), prepare)
        asked = [each.question for each in prepared if _needs_the_judge(each)]
        verdicts = iter(await self.verdicts.of(chat, before.version, asked))
        judged = (
            _with_verdict(each, next(verdicts)) if _needs_the_judge(each) else each for each in prepared
        )
        return tuple([await self._as_it_was_read(each) for each in judged])

    async def _read(self, chat: str, upload: Upload, *, may_refuse: bool) -> ReadFile:
        """Once for each file. Unless it may refuse, an unreadable one becomes a line that says why."""
        name = digest_of("upload", upload.name, after=blake2b(upload.data).digest())
        file_name = " ".join(upload.name.split())
        if (fields := (await self.known.get(chat, [name])).get(name)) is None:
            try:
                async with self.share.turn(chat, is_long=True):
                    file = await self.files.read(Attachment(file_name, upload.data))
            except Refusal as refusal:
                if may_refuse:
                    raise
                return ReadFile(file_name, say("en", refusal.reason, **refusal.values))
            fields = {each: getattr(file, each) for each in _STORED_OF_A_FILE}
            await self.known.put(chat, {name: fields})
        return ReadFile(file_name, **fields)

    async def _as_it_was_read(self, each: JudgedItem) -> JudgedItem:
        if not each.read:
            return each
        verdict = await with_how_it_was_read(self.guard, each.read, each.verdict)
        if each.role == "tool" and why_unjudgeable([each.read]):
            verdict = replace(verdict, level=Level.A, reasons=frozenset(Reason))
        return replace(each, verdict=verdict)

    def _prepared(
        self,
        items: list[Item],
        roles: list[str],
        answers: list[RelayedPart | None],
        said: list[Item | None],
        calls: dict[str, ToolCall],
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
            elif isinstance(item, ToolResult) and len(layout.text) <= _LONGEST_BARE_VALUE:
                # Only the call, such as `printenv DB_PASSWORD`, says what a bare value is.
                arguments = calls.get(item.call.id, item.call).arguments.values()
                previous = next((each for each in arguments if isinstance(each, str)), "")
            verdict = _HARMLESS
            if relayed and relayed.saw_masked:
                verdict = relayed.verdict_without_judge(layout.text, self.guard.scanner.rescan(layout.text))
            prepared.append(JudgedItem(item, role, verdict, Question(layout.text, previous), relayed, read))
        return prepared

    def _thinking(self, block: Thinking, relayed: RelayedPart | None) -> JudgedItem:
        """A block that Sluice relayed goes back unread. Any other goes only whole, signed and harmless."""
        if relayed:
            verdict = Verdict(relayed.level, reasons=relayed.reasons) if relayed.from_cloud else _HARMLESS
            return JudgedItem(relayed.thinking[0], "assistant", verdict, Question(block.text), relayed)
        is_usable = (
            block.signature
            and clean(block.text) == block.text
            and is_opaque(block.signature, self.guard.scanner)
        )
        return JudgedItem(block if is_usable else None, "assistant", _HARMLESS, Question(block.text))

    def _check_length(self, length: int) -> None:
        if length > (limit := self.limits.history_characters):
            raise Refusal("too_long", length=f"{length:,}", limit=f"{limit:,}")


def _length(item: Item) -> int:
    return len(getattr(item, "text", None) or str(getattr(item, "arguments", "")))


def _needs_the_judge(each: JudgedItem) -> bool:
    is_known_thinking = isinstance(each.item, Thinking) and each.relayed
    return each.item is not None and not each.is_masked_answer and not is_known_thinking


def _with_verdict(each: JudgedItem, verdict: Verdict) -> JudgedItem:
    if isinstance(each.item, Thinking):
        return each if verdict.level is Level.C and verdict.may_leave else replace(each, item=None)
    if each.relayed:
        verdict = each.relayed.raised(verdict, each.question.text)
    return replace(each, verdict=verdict)
