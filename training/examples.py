"""Reads example files, in the format that LABELLING.md describes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from pipeline.guard.encoder.adapter import INTENTS, TAGGED_KINDS
from pipeline.guard.verdict import Intent, Kind, Level, Reason

LANGUAGES = ("zh-TW", "zh-CN", "en", "mix")
# These marks are harmless. They are there so that training can put other values in their place.
PUBLIC_MARKS = ("figure", "brand", "product", "character", "sample", "thing")
_MARKS = (*map(str, TAGGED_KINDS), str(Kind.AMOUNT), *PUBLIC_MARKS)
_NEXT_MESSAGE = re.compile(r"\s*⟫\s*")
_MARK = re.compile(r"«\s*([A-Za-z]+)\s*[:：]\s*([^«»]+?)\s*»")
_LINE = re.compile(r"(\S+)\s+(\S+)\s+([^\s|｜]+)\s*[|｜]\s*(\S.*)")


Word = TypeVar("Word", bound=str)


class ExampleError(Exception):
    """An example file needs mending. The message names the line."""


@dataclass(frozen=True)
class Piece:
    text: str
    mark: str | None = None

    @property
    def is_private(self) -> bool:
        return self.mark in TAGGED_KINDS


@dataclass(frozen=True)
class Task:
    intent: Intent
    need_team: bool = False
    cross_tool: bool = False


@dataclass(frozen=True)
class Example:
    """One message and what is known of it. Training learns nothing about what is None."""

    level: Level | None
    language: str
    task: Task | None
    """None for text that was cut or joined, and so asks for nothing in particular."""
    pieces: tuple[Piece, ...]
    reasons: frozenset[Reason] = frozenset()
    ruled_out: frozenset[Reason] = frozenset()
    """The reasons that are known not to apply."""
    earlier: tuple[Piece, ...] = ()
    """The asker's earlier messages, with a line break between them."""
    leans: bool | None = None
    amounts_marked: bool = False
    """Whether a number with no mark is known not to be an amount."""

    @property
    def previous(self) -> str:
        return "".join(piece.text for piece in self.earlier)

    @property
    def marks(self) -> set[str]:
        return {piece.mark for piece in self.pieces if piece.mark}

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    def private_spans(self) -> Iterator[tuple[int, int, str]]:
        return (span for span in self.marked_spans() if span[2] in TAGGED_KINDS)

    def marked_spans(self) -> Iterator[tuple[int, int, str]]:
        start = 0
        for piece in self.pieces:
            if piece.mark:
                yield start, start + len(piece.text), piece.mark
            start += len(piece.text)


def read_examples(path: Path) -> list[Example]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise ExampleError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        number = error.object[: error.start].count(b"\n") + 1
        raise ExampleError(f"{path}, line {number}: not UTF-8. Save the file as UTF-8.") from None

    examples = []
    for number, line in enumerate(map(str.strip, lines), start=1):
        if line and not line.startswith("#"):
            try:
                examples.append(parse_example(line))
            except ValueError as error:
                raise ExampleError(f"{path}, line {number}: {error}") from None
    if not examples:
        raise ExampleError(f"{path} holds no example.")
    # A file that marks no amount anywhere says nothing about its numbers.
    amounts_marked = any(Kind.AMOUNT in example.marks for example in examples)
    return [replace(example, amounts_marked=amounts_marked) for example in examples]


def parse_example(line: str) -> Example:
    fields = _LINE.fullmatch(line)
    if not fields:
        raise ValueError("expected `LEVEL LANGUAGE TASK | text`, as in `C en query | what is a mutex`")
    label, language, task, messages = fields.groups()
    level, _, listed = label.replace("：", ":").partition(":")
    reasons = frozenset(_one_of(word, tuple(Reason)) for word in re.split("[,，]", listed) if word)
    intent, *words = task.split("+")
    flags = {_one_of(word, ("team", "cross", "leans")) for word in words}
    *earlier, text = _NEXT_MESSAGE.split(messages)
    if not all([*earlier, text]):
        raise ValueError("⟫ needs a message on each side")
    if "leans" in flags and not earlier:
        raise ValueError("+leans needs an earlier message, as in `draft a notice ⟫ shorter, please`")
    example = Example(
        level=Level[_one_of(level, ("A", "B", "C"))],
        language=_one_of(language, LANGUAGES),
        task=Task(_one_of(intent, INTENTS), bool(flags & {"team", "cross"}), "cross" in flags),
        pieces=tuple(parse_pieces(text)),
        reasons=reasons,
        ruled_out=frozenset(Reason) - reasons if reasons else frozenset(),
        earlier=tuple(parse_pieces("\n".join(earlier))) if earlier else (),
        leans="leans" in flags if earlier else None,
    )
    if reasons and example.level is not Level.A:
        raise ValueError("only an A message has reasons")
    is_marked = any(piece.is_private for piece in example.pieces)
    if example.level is Level.C and is_marked:
        raise ValueError("a C message has no private string. Remove the marks, or raise the level")
    if example.level is Level.B and not is_marked:
        raise ValueError("a B message needs a mark, such as «person:Dara»")
    return example


def parse_pieces(text: str) -> Iterator[Piece]:
    plain, *marked = _MARK.split(text.replace("⏎", "\n"))
    yield _plain(plain)
    for mark, value, after in zip(marked[::3], marked[1::3], marked[2::3], strict=True):
        yield Piece(value, _one_of(mark, _MARKS))
        yield _plain(after)


def _plain(text: str) -> Piece:
    if "«" in text or "»" in text:
        raise ValueError("a mark is written «kind:value»")
    return Piece(text)


def _one_of(word: str, choices: tuple[Word, ...]) -> Word:
    for choice in choices:
        if word.lower() == choice.lower():
            return choice
    raise ValueError(f"`{word}` is not one of {', '.join(choices)}")
