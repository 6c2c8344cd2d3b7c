"""Masks a history for a cloud, so that what was sent once is sent the same way in every later request.

Each request's new items are masked together, with all that is known by then. Where each request ended is
stored, without text, so a restart masks the same batches again and arrives at the same bytes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from pipeline.gateway.fair_share import FairShare
from pipeline.gateway.history import History, JudgedItem
from pipeline.gateway.prefixes import Prefixes
from pipeline.gateway.vault import CallerVault
from pipeline.gateway.verdicts import Question, Records, Verdicts, digest_of
from pipeline.gateway.view import ToHide, View
from pipeline.guard import placeholders
from pipeline.guard.scanner import Scanner
from pipeline.guard.verdict import Kind, Level, Verdict
from pipeline.messages import Text, Thinking, ToolResult
from pipeline.policy.decision import Facts, MaskedVerdict, decide
from pipeline.policy.fields import Item, layout_of, written
from pipeline.policy.hand_over import missed_at_first, with_repeated_amounts
from pipeline.policy.judging import JudgedPart
from pipeline.prompts import instruction
from pipeline.store.known_parts import KnownParts

_SENT = b"sent "


class CannotLeave(Exception):
    """An item other than a tool's result stays private when it is masked."""

    def __init__(self, masked: MaskedVerdict) -> None:
        super().__init__("still private")
        self.masked = masked


@dataclass(frozen=True)
class Masking:
    verdicts: Verdicts
    known: KnownParts
    scanner: Scanner
    share: FairShare
    _local: Prefixes[View] = field(default_factory=Prefixes)
    _sent: Prefixes[View] = field(default_factory=Prefixes)

    async def for_local_model(self, history: History, secret: bytes | None) -> View:
        """With only the sealed values hidden."""
        done, before = self._local.longest(history.chain)
        view = before.copy() if before else View(CallerVault(secret), for_cloud=False)
        await self._extend(history, view, len(history.items))
        if all(each.verdict.doubt != "judge_failed" for each in history.items[done:]):
            self._local.put(history.chain, view, history.characters)
        return view

    async def for_cloud(self, history: History, secret: bytes | None) -> View:
        """Hands over every private item. Raises CannotLeave."""
        done, before = self._sent.longest(history.chain)
        if await self.known.get(history.chat, (_SENT + digest for digest in history.chain[done:])):
            view = await self._replayed(history, secret)
        else:
            view = before.copy() if before else View(CallerVault(secret), for_cloud=True)
        await self._extend(history, view, len(history.items))
        return view

    def note_sent(self, history: History, view: View, cleared: set[str]) -> Records:
        """Fixes the masked form, if all of it has passed the egress gate as it stands."""
        start = view.sent_length
        if not cleared or not cleared.issuperset(texts := _written(view.items[start:])):
            return {}
        _mark_sent(view, texts)
        self._sent.put(history.chain, view, history.characters)
        if start == len(view.items):
            return {}
        return {_SENT + history.chain[-1]: (start, digest_of(*texts).hex())}

    async def _replayed(self, history: History, secret: bytes | None) -> View:
        names = [_SENT + digest for digest in history.chain]
        stored = await self.known.get(history.chat, names)
        batches = {end: stored[name] for end, name in enumerate(names, 1) if name in stored}
        ends = [max(batches, default=0)]
        while ends[-1] in batches:
            ends.append(batches[ends[-1]][0])
        # A batch whose record has expired is masked afresh, and so is all that follows it.
        ends = ends[-2::-1] if ends[-1] == 0 else []
        while True:
            view = View(CallerVault(secret), for_cloud=True)
            for count, end in enumerate(ends):
                await self._extend(history, view, end)
                texts = _written(view.items[view.sent_length :])
                if digest_of(*texts).hex() != batches[end][1]:
                    ends = ends[:count]
                    break
                _mark_sent(view, texts)
            else:
                return view

    async def _extend(self, history: History, view: View, end: int) -> None:
        batch = history.items[len(view.items) : end]
        view.handed_over |= view.for_cloud and not all(each.verdict.may_leave for each in batch)
        if view.handed_over:
            items = await self._handed_over(history, view, batch)
        else:
            items = await self._hidden(history, view, [ToHide(each, each.verdict.findings) for each in batch])
        view.extend(batch, items, self.scanner)
        for each in batch if view.for_cloud else ():
            if each.relayed and each.relayed.from_cloud:
                view.sent.update(map(written, each.relayed.thinking))

    async def _handed_over(
        self, history: History, view: View, batch: Sequence[JudgedItem]
    ) -> list[Item | None]:
        """From the first private item on, all is masked at the most sensitive threshold, amounts too."""
        private = [
            at for at, each in enumerate(batch) if not (each.verdict.may_leave or each.is_masked_answer)
        ]
        # Skips the slow second reading of items that could not leave even when masked.
        withheld = {at for at in private if not _may_go(batch[at], MaskedVerdict())}
        if any(batch[at].role != "tool" for at in withheld):
            raise CannotLeave(MaskedVerdict(hid_something=False))
        private = [at for at in private if at not in withheld]
        to_hide = await self._read_closely(history, view.vault, batch, withheld)
        items = await self._hidden(history, view, to_hide)

        texts = [layout_of(items[at] or Text("")).text for at in private]
        afresh = await self._sensitive(history, list(map(Question, texts)))
        if missed := [each for found in map(missed_at_first, texts, afresh) for each in found]:
            view.vault.learn(missed)
            items = await self._hidden(history, view, to_hide)
        for at, text, verdict in zip(private, texts, afresh, strict=True):
            kinds = (placeholders.kind_of(match) for match in placeholders.ANY_STYLE.finditer(text))
            hid_something = any(kind is not Kind.AMOUNT for kind in kinds)
            masked = MaskedVerdict(verdict.level, verdict.reasons, hid_something)
            if not _may_go(batch[at], masked):
                if batch[at].role != "tool":
                    raise CannotLeave(replace(masked, hid_something=False))
                withheld.add(at)
        view.withheld += len(withheld)
        return [_withheld(item) if at in withheld else item for at, item in enumerate(items)]

    async def _read_closely(
        self, history: History, vault: CallerVault, batch: Sequence[JudgedItem], withheld: set[int]
    ) -> list[ToHide]:
        """A tool's definition keeps its figures, and is read closely only if it is private itself."""
        places = [
            at
            for at, each in enumerate(batch)
            if each.item and not (at in withheld or each.is_masked_answer or isinstance(each.item, Thinking))
            if each.role != "tools" or not each.verdict.may_leave
        ]
        verdicts = await self._sensitive(history, [batch[at].question for at in places])
        read = [
            [JudgedPart(Text(batch[at].question.text), each)]
            for at, each in zip(places, verdicts, strict=True)
        ]
        characters = sum(len(batch[at].question.text) for at in places)
        extend = partial(with_repeated_amounts, read, vault.amounts().values())
        read = await self.share.run(history.chat, characters, extend)
        to_hide = [
            ToHide(each, each.verdict.findings, each.verdict.amounts if each.is_masked_answer else ())
            for each in batch
        ]
        for at, (close,) in zip(places, read, strict=True):
            names = (replace(each, level=Level.B) for each in close.verdict.findings)
            amounts = () if batch[at].role == "tools" else close.verdict.amounts
            to_hide[at] = ToHide(batch[at], (*batch[at].verdict.findings, *names), amounts)
        return to_hide

    async def _sensitive(self, history: History, questions: Sequence[Question]) -> list[Verdict]:
        verdicts = await self.verdicts.of(history.chat, history.version, questions, sensitive=True)
        if any(verdict.doubt == "judge_failed" for verdict in verdicts):
            raise CannotLeave(MaskedVerdict(failed=True))
        return verdicts

    async def _hidden(self, history: History, view: View, batch: list[ToHide]) -> list[Item | None]:
        characters = sum(len(each.judged.question.text) for each in batch)
        return await self.share.run(history.chat, characters, partial(view.hidden, batch, self.scanner))


def _may_go(item: JudgedItem, masked: MaskedVerdict) -> bool:
    verdict = item.verdict
    return decide(Facts("mask", verdict.level, verdict.doubt, verdict.reasons, masked=masked)).zone == "cloud"


def _withheld(item: Item | None) -> Item:
    line = instruction("withheld")
    return replace(item, text=line) if isinstance(item, ToolResult) else Text(line)


def _written(items: Sequence[Item | None]) -> list[str]:
    """Without reasoning, which only its author is sent."""
    return [written(item) for item in items if item and not isinstance(item, Thinking)]


def _mark_sent(view: View, texts: list[str]) -> None:
    thinking = (item for item in view.items[view.sent_length :] if isinstance(item, Thinking))
    view.sent.update(texts, map(written, thinking))
    view.sent_length = len(view.items)
