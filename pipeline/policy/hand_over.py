"""Masks private messages for a hand-over, and judges what is left of them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from pipeline.guard import placeholders
from pipeline.guard.amounts import find_amounts
from pipeline.guard.guard import Guard
from pipeline.guard.normalise import fold
from pipeline.guard.spans import SpanSet
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import Finding, Kind, Level, Verdict
from pipeline.messages import Message
from pipeline.policy.decision import MaskedVerdict
from pipeline.policy.judging import (
    JudgedMessage,
    JudgedPart,
    admit,
    judge_message,
    summarise,
    text_of,
    with_text,
)
from pipeline.store.turns import Offer
from pipeline.text import off_loop_if_long

_NUMBER = re.compile(r"\d+(?:[,.]\d+)*(?: ?[%％])?")
_NO_CENTS = re.compile(r"\.00?(?!\d)")
# A shorter bare number is more often a day or a count than the same amount again.
_DISTINCT_FROM_LENGTH = 3
_LONGEST_READ_TWICE = 10_000
LONGEST_WORDS_TO_HIDE = 500
LONGEST_PHRASE = 40
"""A longer one counts as words to hide only in a reply to the preview."""
BETWEEN_MESSAGES = "\n\n———\n\n"
# The commas of 1,250,000 part nothing.
_BETWEEN_PHRASES = re.compile(r"[;\n，；、]|(?<!\d),|,(?!\d{3}(?!\d))")
# "Please hide Leeds" and 把台中遮掉 name one word each.
_REQUEST_TO_HIDE = re.compile(
    r"^(?:(?:please|pls|also|and) )*(?:hide|mask|redact):? |^[請请]?(?:把(?=.*[遮藏])|遮[掉住蔽]?|[隱隐]藏)|"
    "也?要?(?:遮[掉住蔽]?|[隱隐]藏)$",
    re.IGNORECASE,
)
_AROUND_A_PHRASE = " \t\"'“”‘’「」『』。"


class MaskingFailed(Exception):
    """The judge failed, so the text may still hold names."""


async def without_false_names(guard: Guard, judged: JudgedMessage, previous: str) -> JudgedMessage:
    """Drops what the encoder marked in a level A text, if a hand-over's closer reading does not suspect it.

    Once in the vault, it would be masked for good. The judge keeps its reading for the hand-over to come.
    """
    message = Message("user", [each.part for each in judged])
    if all(each.verdict.level < Level.A for each in judged) or len(message.content) > _LONGEST_READ_TWICE:
        return judged

    def checked(first: Verdict, closer: Verdict) -> Verdict:
        if closer.level < Level.A or closer.doubt:
            return first
        suspected = SpanSet((each.start, each.end) for each in closer.findings)
        kept = (f for f in first.findings if f.source != "encoder" or suspected.overlaps(f.start, f.end))
        return replace(first, findings=tuple(kept))

    readings = zip(judged, await judge_message(guard, message, previous, sensitive=True), strict=True)
    return [JudgedPart(first.part, checked(first.verdict, closer.verdict)) for first, closer in readings]


async def mask_messages(
    guard: Guard, vault: Vault, messages: Sequence[Message], previous: str, *, amounts: bool
) -> list[Message]:
    """Hides all that might be private, in messages as they were typed. The last continues `previous`."""
    contexts = [""] * (len(messages) - 1) + [previous]
    judged = [
        [_as_names(each) for each in await judge_message(guard, message, context, sensitive=True)]
        for message, context in zip(messages, contexts, strict=True)
    ]
    if any(each.verdict.doubt == "judge_failed" for message in judged for each in message):
        raise MaskingFailed
    if amounts:
        judged = with_repeated_amounts(judged, vault.amounts().values())
    admitted = await admit(vault, judged, amounts=amounts)
    return [
        await mask_known(vault, Message(message.role, parts))
        for message, parts in zip(messages, admitted, strict=True)
    ]


async def mask_and_rejudge(
    guard: Guard, vault: Vault, messages: Sequence[Message], previous: str, *, amounts: bool
) -> tuple[list[Message], MaskedVerdict]:
    """The messages as they would leave, and what a fresh reading of them finds."""
    try:
        masked = await mask_messages(guard, vault, messages, previous, amounts=amounts)
    except MaskingFailed:
        return [], MaskedVerdict(failed=True)
    verdicts = []
    for text in (text_of(part) for message in masked for part in message.parts):
        verdicts.append(await guard.judge(text, sensitive=True))
        vault.learn(missed_at_first(text, verdicts[-1]))
    masked = [await mask_known(vault, message) for message in masked]
    summary = summarise(verdicts)
    return masked, MaskedVerdict(
        summary.level,
        summary.reasons,
        hid_something=any(kind != Kind.AMOUNT for kind in count_placeholders(masked)),
        failed=summary.doubt == "judge_failed",
    )


def missed_at_first(masked: str, verdict: Verdict) -> list[Finding]:
    """With its neighbours hidden, a name can stand out that the first reading missed."""
    hidden = SpanSet(match.span() for match in placeholders.ANY_STYLE.finditer(masked))
    return [
        replace(each, level=Level.B) for each in verdict.findings if not hidden.overlaps(each.start, each.end)
    ]


async def hide_known_figures(vault: Vault, message: Message, known: Collection[str]) -> Message:
    """Hides each repeat of a `known` amount, and leaves other figures for the cloud to work with."""
    figures = {figure for value in known for figure in _figures_in(value)}

    def repeats(text: str) -> Verdict:
        # With its currency or scale, even a short figure is the same amount again.
        amounts = tuple(each for each in find_amounts(text) if _figures_in(each.value) & figures)
        return Verdict(Level.C, amounts=amounts)

    judged = [JudgedPart(part, await off_loop_if_long(repeats, text_of(part))) for part in message.parts]
    [parts] = await admit(vault, with_repeated_amounts([judged], known), amounts=True)
    return Message(message.role, parts)


async def mask_known(vault: Vault, message: Message) -> Message:
    """Hides every value that the vault knows, of any level."""
    snapshot = vault.copy()
    texts = [
        await off_loop_if_long(lambda text: snapshot.mask(text, up_to=Level.A), text_of(part))
        for part in message.parts
    ]
    return Message(message.role, map(with_text, message.parts, texts))


def count_placeholders(messages: Iterable[Message]) -> dict[str, int]:
    """How many distinct values of each kind are hidden."""
    found = (match for message in messages for match in placeholders.ANY_STYLE.finditer(message.content))
    kinds = {placeholders.canonical(match): placeholders.kind_of(match).value for match in found}
    return dict(Counter(kinds.values()))


def preview_of(offer: Offer) -> str:
    """All of the private text that would leave, in its order."""
    texts = [text for turn in offer.earlier.values() for text in (turn.question.content, turn.answer) if text]
    return BETWEEN_MESSAGES.join([*texts, offer.question.question.content])


def words_to_hide(reply: str, preview: str, *, one_by_one: bool) -> tuple[list[str], list[str]]:
    """The phrases of a reply that stand in the preview, and those that do not.

    With `one_by_one`, the words of a phrase count apart. Almost any sentence has its words in a long text.
    """
    found, missing = list[str](), list[str]()
    if not _occurs(reply, preview):
        reply = _REQUEST_TO_HIDE.sub("", reply.strip()) or reply
    for phrase in filter(None, (each.strip(_AROUND_A_PHRASE) for each in _BETWEEN_PHRASES.split(reply))):
        if _occurs(phrase, preview):
            found.append(phrase)
            continue
        for word in phrase.split() if one_by_one else [phrase]:
            (found if _occurs(word, preview) else missing).append(word)
    return found, missing


def are_only_phrases(found: list[str], missing: list[str]) -> bool:
    """Whether a message that is no reply to the preview still names words to hide."""
    return bool(found) and not missing and max(map(len, found)) <= LONGEST_PHRASE


def between_placeholders(phrases: Iterable[str], preview: str, vault: Vault) -> list[str]:
    """The pieces still in view of each phrase that runs over a placeholder, and so is not found whole."""
    hidden = {vault.restore(match[0]) for match in placeholders.ANY_STYLE.finditer(preview)}
    if not hidden:
        return []
    values = re.compile("|".join(map(re.escape, sorted(hidden, key=len, reverse=True))), re.IGNORECASE)
    return [
        piece.strip()
        for phrase in phrases
        if not _occurs(phrase, preview)
        for piece in values.split(phrase)
        if any(map(str.isalnum, piece))
    ]


def hide_words(vault: Vault, words: Iterable[str]) -> None:
    """They stay hidden for the rest of the conversation."""
    for word in words:
        vault.admit(word, [Finding(0, len(word), word, Kind.TERM, Level.B, "asker")])


def _occurs(phrase: str, text: str) -> bool:
    trial = Vault()
    hide_words(trial, [phrase])
    return bool(trial.find(text))


def _as_names(judged: JudgedPart) -> JudgedPart:
    """A string that only the sensitive reading marks is masked, but makes no later message level A."""
    findings = tuple(replace(each, level=Level.B) for each in judged.verdict.findings)
    return JudgedPart(judged.part, replace(judged.verdict, findings=findings))


def with_repeated_amounts(messages: list[JudgedMessage], known: Iterable[str]) -> list[JudgedMessage]:
    """A figure that is hidden in one place must not show in another."""
    values = list(known)
    values += [amount.value for message in messages for each in message for amount in each.verdict.amounts]
    figures = {_figure(match) for value in values for match in _NUMBER.finditer(value)}
    figures = {figure for figure in figures if len(figure) >= _DISTINCT_FROM_LENGTH or "%" in figure}

    def extended(each: JudgedPart) -> Verdict:
        marked = SpanSet(
            (found.start, found.end) for found in (*each.verdict.amounts, *each.verdict.findings)
        )
        repeats = (
            Finding(*match.span(), match[0], Kind.AMOUNT, Level.C, "vault")
            for match in _NUMBER.finditer(text_of(each.part))
            if _figure(match) in figures and not marked.overlaps(*match.span())
        )
        return replace(each.verdict, amounts=(*each.verdict.amounts, *repeats))

    return [[JudgedPart(each.part, extended(each)) for each in message] for message in messages]


def _figures_in(amount: str) -> set[str]:
    """An amount in words or in Chinese numerals stands for itself."""
    return set(map(_figure, _NUMBER.finditer(amount))) or {fold(amount).rstrip("元块")}


def _figure(number: re.Match[str]) -> str:
    return _NO_CENTS.sub("", number[0]).replace(",", "").replace(" ", "").replace("％", "%")
