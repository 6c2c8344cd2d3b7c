"""Judges a message part by part, in its context, and notes what was found in the vault."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pipeline.guard.guard import Guard
from pipeline.guard.near_misses import near_misses
from pipeline.guard.spans import merge
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import SEALED_KINDS, Doubt, Finding, Kind, Level, Reason, Verdict
from pipeline.messages import File, Message, Part, Quote, ReadFile, Text, Transcript, render
from pipeline.text import off_loop_if_long

_SHORT_MESSAGE = 200
_HEAD_OF_FILE = 300
PREVIOUS_MESSAGES = 3
_REASON_OF = {Kind.SECRET: Reason.CREDENTIAL, Kind.ORG: Reason.PARTY}


@dataclass(frozen=True, repr=False)
class JudgedPart:
    part: Part
    verdict: Verdict


JudgedMessage = list[JudgedPart]


@dataclass(frozen=True, repr=False)
class Summary:
    """Of several verdicts."""

    level: Level
    doubt: Doubt | None
    reasons: frozenset[Reason]
    findings: list[tuple[str, str, str]]
    """Kind, source and value of each distinct finding. A sealed value is left out."""

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(kind for kind, *_ in self.findings))


def text_of(part: Part) -> str:
    """What the guard reads. A file's name is as telling as its text."""
    if isinstance(part, File):
        return f"{part.name}\n{part.text}"
    return part.text if isinstance(part, Quote) else render(part)


def with_text(part: Part, text: str) -> Part:
    """The reverse of `text_of`."""
    if isinstance(part, File):
        name, _, body = text.partition("\n")
        return File(name, body)
    return Quote(text) if isinstance(part, Quote) else Text(text)


def own_words(message: Message) -> str:
    return "\n".join(part.text for part in message.parts if isinstance(part, Text))


def previous_text(messages: Sequence[Message]) -> str:
    """The asker's last message. Short ones are joined, since a value can be typed in several pieces."""
    texts: list[str] = []
    for message in reversed(messages[-PREVIOUS_MESSAGES:]):
        text = "\n".join(map(text_of, message.parts))
        if texts and sum(map(len, (text, *texts))) > _SHORT_MESSAGE:
            break
        texts.insert(0, text)
    return "\n".join(texts)


async def judge_message(
    guard: Guard, message: Message, previous: str, *, sensitive: bool = False
) -> JudgedMessage:
    """Own words may continue the previous message or the quote, and a file may continue its caption."""
    quotes = [part.text for part in message.parts if isinstance(part, Quote)]
    judged = []
    for part in message.parts:
        if isinstance(part, Quote):
            contexts = [""]
        elif isinstance(part, File):
            contexts = [own_words(message) or previous]
        else:
            contexts = [previous, *quotes] if previous or not quotes else quotes
        verdicts = [await guard.judge(text_of(part), each, sensitive=sensitive) for each in contexts]
        judged.append(JudgedPart(part, await with_how_it_was_read(guard, part, _strictest(verdicts))))
    return judged


async def with_how_it_was_read(guard: Guard, part: Part, verdict: Verdict) -> Verdict:
    """In recognised text a near miss counts. Rows that were too many to judge leave doubt."""
    if isinstance(part, ReadFile) and part.abridged:
        verdict = replace(verdict, doubt=verdict.doubt or "unsure")
    if not (isinstance(part, Transcript) or (isinstance(part, ReadFile) and part.recognised_from)):
        return verdict
    text = text_of(part)
    missed = await asyncio.to_thread(near_misses, guard.scanner, text, spoken=is_spoken(part))
    kinds = {each.kind for each in missed if each.level is Level.A}
    reasons = {_REASON_OF.get(kind, Reason.IDENTIFIER) for kind in kinds}
    verdict = with_findings(verdict, missed)
    return replace(verdict, findings=tuple(merge(text, verdict.findings)), reasons=verdict.reasons | reasons)


def is_spoken(part: Part) -> bool:
    return isinstance(part, Transcript) or (isinstance(part, ReadFile) and part.recognised_from == "speech")


def why_unjudgeable(parts: Iterable[Part]) -> Literal["unclear", "picture"] | None:
    """Why a message may never leave: the guard cannot tell what it holds."""
    read = [part for part in parts if isinstance(part, ReadFile | Transcript)]
    if any(isinstance(part, ReadFile) and part.picture for part in read):
        return "picture"
    return "unclear" if any(part.unclear for part in read) else None


async def leans_on(guard: Guard, message: Message, earlier: Message) -> bool:
    """For a message whose verdict does not say: "summarise" with a file needs the file, not the past."""
    sample = "\n".join(
        [own_words(message), *(text_of(part) for part in message.parts if not isinstance(part, Text))]
    )
    return (await guard.judge(sample.strip()[:_HEAD_OF_FILE], previous_text([earlier]))).leans


async def with_known_values(vault: Vault, message: JudgedMessage) -> JudgedMessage:
    """A name from an earlier turn is as private here, whether or not a judge saw it again."""
    known = [await off_loop_if_long(vault.find, text_of(each.part)) for each in message]
    return [
        JudgedPart(each.part, with_findings(each.verdict, found))
        for each, found in zip(message, known, strict=True)
    ]


def with_findings(verdict: Verdict, findings: Sequence[Finding]) -> Verdict:
    level = max([verdict.level, *(finding.level for finding in findings)])
    return replace(verdict, level=level, findings=(*verdict.findings, *findings))


async def admit(
    vault: Vault, messages: Sequence[JudgedMessage], *, amounts: bool = False
) -> list[list[Part]]:
    """Notes the findings in the vault. Returns the parts with sealed values hidden, and `amounts` too."""
    everything = [each for message in messages for each in message]
    if len(everything) > 1:
        # A password that is found in one part is then sealed in all of them.
        vault.learn(finding for each in everything for finding in each.verdict.findings)

    async def admitted(each: JudgedPart) -> Part:
        findings, figures = each.verdict.findings, each.verdict.amounts if amounts else ()
        text = await off_loop_if_long(lambda text: vault.admit(text, findings, figures), text_of(each.part))
        return with_text(each.part, text)

    return [[await admitted(each) for each in message] for message in messages]


def summarise(verdicts: Iterable[Verdict]) -> Summary:
    verdicts = list(verdicts)
    distinct: dict[str, Finding] = {}
    for verdict in verdicts:
        for finding in verdict.findings:
            distinct.setdefault(finding.value.casefold(), finding)
    doubts = [verdict.doubt for verdict in verdicts if verdict.doubt]
    return Summary(
        max((verdict.level for verdict in verdicts), default=Level.C),
        "judge_failed" if "judge_failed" in doubts else next(iter(doubts), None),
        frozenset(reason for verdict in verdicts for reason in verdict.reasons),
        [
            (finding.kind.value, finding.source, "…" if finding.kind in SEALED_KINDS else finding.value)
            for finding in distinct.values()
        ],
    )


def _strictest(readings: list[Verdict]) -> Verdict:
    """Of one text, read after different messages. The last reading says what the text asks for."""
    if len(readings) == 1:
        return readings[0]
    summary = summarise(readings)
    findings = tuple(finding for verdict in readings for finding in verdict.findings)
    return replace(
        readings[-1], level=summary.level, doubt=summary.doubt, reasons=summary.reasons, findings=findings
    )
