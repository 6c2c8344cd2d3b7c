"""Recognises a turn that was typed behind a closed switch, when a caller sends it again as history.

Clients rewrite questions, edit answers and drop old turns, so a question and its answer are each marked.
Another conversation can have the same words, so every turn with an open switch is marked too, as a whole.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from pipeline.gateway.outline import OutlineEntry
from pipeline.gateway.relayed import answer_name
from pipeline.gateway.verdicts import Records, digest_of
from pipeline.messages import Text, Upload
from pipeline.policy.fields import Item, written
from pipeline.store.known_parts import KnownParts
from pipeline.text import estimate_tokens

# A shorter answer, such as "Done.", can stand in any history by chance.
_DISTINCTIVE_TOKENS = 20


async def holds_closed_turn(
    known: KnownParts, chat: str, entries: Sequence[OutlineEntry], start: int
) -> bool:
    """Looks at the entries from `start` on."""
    turns = [
        # The newest, unanswered message is passed over: the present switch applies to it.
        (
            [*_closed_question(question if answer else question[:-1]), *_closed_answer(answer)],
            _open(question, answer),
        )
        for question, answer in _turns(entries, start)
    ]
    marks = await known.get(chat, (name for turn in turns for names in turn for name in names))
    return any(marks.keys() & closed and not marks.keys() & opened for closed, opened in turns)


def mark_for_closed_question(entries: Sequence[OutlineEntry]) -> Records:
    """Only its last part, since agents begin every conversation with the same parts."""
    return dict.fromkeys(_closed_question(_last_question(entries)[-1:]), True)


def marks_for_answer(entries: Sequence[OutlineEntry], answer: list[Item], *, is_closed: bool) -> Records:
    return dict.fromkeys(
        _closed_answer(answer) if is_closed else _open(_last_question(entries), answer), True
    )


def _last_question(entries: Sequence[OutlineEntry]) -> list[Item]:
    return next((question for question, _ in _turns(entries, len(entries))), [])


def _turns(entries: Sequence[OutlineEntry], start: int) -> Iterator[tuple[list[Item], list[Item]]]:
    """Each question, or row of tool results, with its answer. The first may begin before `start`."""
    while start and entries[start - 1].role != "assistant":
        start -= 1
    spoken = (each for each in entries[start:] if each.role not in ("tools", "system"))
    question: list[Item] = []
    for is_answer, run in groupby(spoken, lambda each: each.role == "assistant"):
        items = [each.item for each in run]
        if is_answer:
            yield question, items
        question = [] if is_answer else items
    if question:
        yield question, []


def _closed_question(question: list[Item]) -> list[bytes]:
    return [b"closed " + _digest([item]) for item in question]


def _closed_answer(answer: list[Item]) -> list[bytes]:
    telling = (
        item
        for item in answer
        if not isinstance(item, Text) or estimate_tokens(item.text) >= _DISTINCTIVE_TOKENS
    )
    return [b"closed " + answer_name(item) for item in telling]


def _open(question: list[Item], answer: list[Item]) -> list[bytes]:
    asked = _digest(question)
    return [b"open " + asked + answer_name(item) for item in answer]


def _digest(question: Iterable[Item]) -> bytes:
    digest = b""
    for item in question:
        digest = digest_of(written(item).strip(), after=digest + (item.data if type(item) is Upload else b""))
    return digest
