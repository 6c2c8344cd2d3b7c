"""A caller's history as a worker gets it. It only grows: an item that is in it never changes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from pipeline.gateway.history import JudgedItem
from pipeline.gateway.vault import CallerVault
from pipeline.guard.scanner import Scanner
from pipeline.guard.verdict import Finding, Level
from pipeline.messages import Thinking, ToolCall, ToolOffer, ToolResult
from pipeline.policy.fields import AnswerSchema, Item, is_opaque, layout_of
from pipeline.policy.structured_text import Layout

# A placeholder gives its neighbours new edges, at which the rules may find more.
_MOST_PASSES = 4
_USABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


class ToHide(NamedTuple):
    judged: JudgedItem
    findings: Sequence[Finding]
    amounts: Sequence[Finding] = ()


@dataclass(repr=False)
class View:
    vault: CallerVault
    for_cloud: bool
    items: list[Item | None] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    """The names in the tools and the schema, each with the form in which workers know it."""
    masked_names: set[str] = field(default_factory=set)
    calls: dict[str, ToolCall] = field(default_factory=dict)
    """By the caller's id: a call's name and id as workers know them."""
    thinking: dict[int, tuple[Thinking, ...]] = field(default_factory=dict)
    """The reasoning that led to the call at each place."""
    handed_over: bool = False
    withheld: int = 0
    sent: set[str] = field(default_factory=set)
    """The items that a cloud has had or has written, as the ledger writes them."""
    sent_length: int = 0

    def copy(self) -> Self:
        copied = {name: each.copy() for name, each in vars(self).items() if hasattr(each, "copy")}
        return replace(self, **copied)

    def hidden(self, batch: Sequence[ToHide], scanner: Scanner) -> list[Item | None]:
        """A value that is found in one item is hidden in all of them. Blocks."""
        items = [self._as_it_is(each.judged) for each in batch]
        readings = {
            place: (layout, each.findings, each.amounts)
            for place, each in enumerate(batch)
            if (layout := self._layout(each.judged))
        }
        self.vault.note(readings.values())
        for place, reading in readings.items():
            items[place] = self._hide(batch[place].judged.item, *reading)
        for _ in range(_MOST_PASSES if self.for_cloud else 0):
            before = items
            items = [self._again(item, scanner) if at in readings else item for at, item in enumerate(items)]
            if items == before:
                break
        return items

    def extend(self, batch: Sequence[JudgedItem], items: Sequence[Item | None], scanner: Scanner) -> None:
        for judged, item in zip(batch, items, strict=True):
            if isinstance(item, ToolOffer | AnswerSchema) and judged.item:
                given, masked = layout_of(judged.item), layout_of(item)
                pairs = zip(given.values, masked.values, given.fields, strict=False)
                self.names |= (names := {old: new for old, new, place in pairs if place.is_name})
                self.masked_names.update(names.values())
            elif isinstance(item, ToolCall):
                self.calls[item.id] = ToolCall(item.name, {}, id := self._id(item.id, scanner))
                item = replace(item, id=id)
                relayed = judged.relayed
                if relayed and relayed.thinking and (relayed.from_cloud or not self.for_cloud):
                    self.thinking[len(self.items)] = relayed.thinking
            elif isinstance(item, ToolResult):
                item = replace(item, call=self.calls.get(item.call.id, item.call))
            self.items.append(item)

    def _layout(self, judged: JudgedItem) -> Layout | None:
        if judged.item is None or (isinstance(judged.item, Thinking) and judged.relayed):
            return None
        layout = layout_of(judged.item)
        return layout if judged.role == "assistant" else self.vault.without_typed_placeholders(layout)

    def _as_it_is(self, judged: JudgedItem) -> Item | None:
        return judged.item if judged.relayed and (judged.relayed.from_cloud or not self.for_cloud) else None

    def _hide(
        self, item: Item | None, layout: Layout, findings: Sequence[Finding], amounts: Sequence[Finding]
    ) -> Item | None:
        texts = self.vault.hide(layout, findings, amounts, sealed_only=not self.for_cloud)
        if isinstance(item, Thinking):
            return item if texts == [item.text] else None  # Changed, its signature would fail.
        if isinstance(item, ToolCall) and self.names:
            # A call keeps the names of its tool's definition, whatever has been found since.
            pairs = zip(layout.values, texts, layout.fields, strict=True)
            texts = [self._name(old, new) if place.is_name else new for old, new, place in pairs]
        hidden: Item = layout.rebuild(texts)
        return hidden

    def _again(self, item: Item | None, scanner: Scanner) -> Item | None:
        if item is None:
            return None
        layout = layout_of(item)
        # Outside a hand-over, what is level A is left for the egress gate to refuse.
        findings = [each for each in scanner.rescan(layout.text) if self.handed_over or each.level < Level.A]
        return self._hide(item, layout, findings, ())

    def _id(self, given: str, scanner: Scanner) -> str:
        """An id stays, unless a vendor would refuse it or a client has put something private in it."""
        is_harmless = _USABLE_ID.fullmatch(given) and is_opaque(given, scanner) and not self.vault.find(given)
        return given if is_harmless else f"call_at_{len(self.items)}"

    def _name(self, given: str, masked: str) -> str:
        return given if given in self.masked_names else self.names.get(given, masked)
