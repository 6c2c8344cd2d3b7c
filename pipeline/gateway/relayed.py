"""Recognises an answer when its caller sends it back as history, so that it keeps its level."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pipeline.gateway.verdicts import Records, digest_of
from pipeline.guard.verdict import SEALED_KINDS, Finding, Kind, Level, Reason, Verdict
from pipeline.messages import Thinking, ToolCall
from pipeline.policy.fields import Item, written
from pipeline.policy.judging import with_findings
from pipeline.store.known_parts import KnownParts


@dataclass(frozen=True, repr=False)
class RelayedPart:
    level: Level
    """Of the request that it answered."""
    reasons: frozenset[Reason]
    saw_masked: bool
    """Its author saw only what a cloud may see, so all that is private in it is in `values`."""
    values: tuple[tuple[str, Kind, Level], ...] = ()
    thinking: tuple[Thinking, ...] = ()
    """A block of reasoning with its author, or the reasoning that led to a call. Some vendors want that
    back with the call, and some protocols have no field to carry it."""
    from_cloud: bool = False

    def verdict_without_judge(self, text: str, by_the_rules: Iterable[Finding]) -> Verdict:
        """What the rules find was made up by the model: it is masked, and holds nothing back."""
        findings, amounts = self._occurrences(text)
        findings += [_as_public(each) for each in by_the_rules]
        level = max(self.level, Level.B if findings else Level.C)
        return Verdict(level, tuple(findings), reasons=self.reasons, amounts=tuple(amounts))

    def raised(self, verdict: Verdict, text: str) -> Verdict:
        verdict = with_findings(verdict, self._occurrences(text)[0])
        return replace(verdict, level=max(verdict.level, self.level), reasons=verdict.reasons | self.reasons)

    def _occurrences(self, text: str) -> tuple[list[Finding], list[Finding]]:
        """Also inside a word, where a model wrote `[PERSON_1]s`."""
        findings, amounts = list[Finding](), list[Finding]()
        for value, kind, level in self.values:
            is_amount = kind is Kind.AMOUNT
            pattern = rf"(?<!\d){re.escape(value)}(?!\d)" if is_amount else re.escape(value)
            found = (
                Finding(*each.span(), value, kind, level, "vault") for each in re.finditer(pattern, text)
            )
            (amounts if is_amount else findings).extend(
                each if level is Level.A or is_amount else _as_public(each) for each in found
            )
        return findings, amounts


async def recognise(known: KnownParts, chat: str, items: Sequence[Item]) -> list[RelayedPart | None]:
    names = list(map(answer_name, items))
    stored = await known.get(chat, names)
    return [_loaded(stored[name]) if name in stored else None for name in names]


async def records_of(known: KnownParts, chat: str, parts: Sequence[tuple[Item, RelayedPart]]) -> Records:
    """Two conversations can get the same answer. Words that a cloud wrote once are no secret from it."""
    records: Records = {}
    earlier = await recognise(known, chat, [item for item, _ in parts])
    for (item, new), old in zip(parts, earlier, strict=True):
        both = [new, old] if old else [new]
        if public := [each for each in both if each.saw_masked]:
            kept = min(public, key=lambda each: each.level)
        else:
            kept = replace(max(both, key=lambda each: each.level), reasons=new.reasons | (old or new).reasons)
        values = tuple(dict.fromkeys(value for each in public or both for value in each.values))
        thinking = list(map(vars, kept.thinking))
        fields = {"values": values, "reasons": list(kept.reasons), "thinking": thinking}
        records[answer_name(item)] = vars(kept) | fields
    return records


def answer_name(item: Item) -> bytes:
    """Blind to what clients change: spaces around a text, and the order of a call's arguments."""
    match item:
        case ToolCall(name, arguments, id):
            return digest_of("call", id, name, json.dumps(dict(arguments), sort_keys=True))
        case Thinking(text, signature):
            return digest_of("thinking", text, signature)
    return digest_of("answer", written(item).strip())


def _loaded(stored: dict[str, Any]) -> RelayedPart:
    return replace(
        RelayedPart(**stored),
        level=Level(stored["level"]),
        reasons=frozenset(map(Reason, stored["reasons"])),
        values=tuple((value, Kind(kind), Level(level)) for value, kind, level in stored["values"]),
        thinking=tuple(Thinking(**each) for each in stored["thinking"]),
    )


def _as_public(finding: Finding) -> Finding:
    return replace(finding, level=Level.B, kind=Kind.TERM if finding.kind in SEALED_KINDS else finding.kind)
