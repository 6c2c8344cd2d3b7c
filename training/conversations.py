"""Gives a message earlier messages, so that the model learns what they change and what they do not."""

import re
from dataclasses import replace

from pipeline.guard.verdict import Intent, Level
from training.examples import Example, Piece, Task, parse_pieces
from training.pools import Pools

_VALUE_MARKS = ("secret", "id", "phone")
# A shorter message that was written with no earlier one might still be a follow-up.
_STANDS_ALONE_BYTES = 36


def after_other_talk(example: Example, other: Example) -> Example:
    """A message that was written alone keeps its labels whatever came before."""
    stands_alone = example.task is not None and len(example.text.encode()) >= _STANDS_ALONE_BYTES
    return replace(example, earlier=other.pieces, leans=False if stands_alone else None)


def follow_up_of(example: Example, other: Example) -> Example | None:
    """A harmless follow-up is harmless, and leans, after any message."""
    if not (example.leans and example.level is Level.C and other.task and example.task):
        return None
    is_about_text = {example.task.intent, other.task.intent} <= {"query", "longform", "codegen"}
    return replace(example, earlier=other.pieces, task=None) if is_about_text else None


def without_earlier(example: Example) -> Example | None:
    """The judge also reads each message alone. A follow-up may then be less private, and ask for less."""
    if example.leans and example.level is Level.A:
        return None
    return replace(example, earlier=(), leans=None, task=None if example.leans else example.task)


def split_before_value(example: Example) -> Example | None:
    """The words that announce a password or a number go in one message, and the value in the next."""
    at = next((at for at, piece in enumerate(example.pieces) if piece.mark in _VALUE_MARKS), 0)
    announcement = example.pieces[:at]
    if example.level is not Level.A or not "".join(piece.text for piece in announcement).strip():
        return None
    return Example(Level.A, example.language, None, (example.pieces[at],), earlier=announcement, leans=True)


def with_older_turn(example: Example, other: Example) -> Example:
    return replace(example, earlier=(*other.pieces, Piece("\n"), *example.earlier))


def changes_of_plan(language: str, pools: Pools) -> list[Example]:
    """One follow-up after a draft and after a booking, so that only the earlier message tells the intent."""

    def follow_up(earlier: str, words: str, intent: Intent) -> Example:
        first = tuple(parse_pieces(pools.frame(earlier, language)))
        return Example(Level.C, "mix", Task(intent), (Piece(words),), earlier=first, leans=True)

    def filled(group: str) -> str:
        return re.sub(r"{(\w+)}", lambda slot: pools.frame(slot[1], language), pools.frame(group, language))

    change = filled("change_of_plan")
    return [
        follow_up("draft", change, "query"),
        follow_up("booking", change, "calendar"),
        follow_up("draft", filled("addition"), "query"),
    ]
