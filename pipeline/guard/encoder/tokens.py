"""Text to token ids, and a long run of ids to the overlapping windows that a model reads."""

from dataclasses import dataclass
from enum import IntEnum
from math import ceil
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from pipeline.text import well_formed

VOCABULARY_FILE = "sentencepiece.bpe.model"
WINDOW = 224
OVERLAP = 24
# Of an earlier message, the start says what was asked and the end what was left unfinished.
_EARLIER_START, _EARLIER_END = 24, 40
_EARLIER_CHARACTERS = 1000

# XLM-R numbers its special tokens itself, and every other piece one higher than SentencePiece does.
_START, _END, _UNKNOWN = 0, 2, 3


class Role(IntEnum):
    """What a token's id does not say. The vocabulary reads a line break as a space."""

    PLAIN = 0
    OPENS_LINE = 1
    EARLIER = 2


@dataclass(frozen=True)
class Window:
    """One input of a model: any earlier message, then the text's tokens and an end mark."""

    ids: tuple[int, ...]
    roles: tuple[int, ...]
    first: int
    """Where the text's own tokens begin."""


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    offsets: list[tuple[int, int]]
    """The characters of each token, with the space before it."""
    roles: list[int]

    def at(self, positions: list[int]) -> "Tokens":
        ids, offsets, roles = self.ids, self.offsets, self.roles
        return Tokens(
            [ids[at] for at in positions], [offsets[at] for at in positions], [roles[at] for at in positions]
        )

    def window(self, part: slice, earlier: tuple[int, ...] = ()) -> Window:
        before = (_START, *earlier, _END) if earlier else (_START,)
        role_before = Role.EARLIER if earlier else Role.PLAIN
        return Window(
            ids=(*before, *self.ids[part], _END),
            roles=(*[role_before] * len(before), *self.roles[part], Role.PLAIN),
            first=len(before),
        )


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        self._pieces = SentencePieceProcessor(model_file=str(folder / VOCABULARY_FILE))

    def split(self, text: str) -> Tokens:
        pieces = self._pieces.encode_as_offset_mapping(well_formed(text))
        offsets = pieces["offsets"]
        return Tokens(
            ids=[piece + 1 if piece else _UNKNOWN for piece in pieces["ids"]],
            offsets=offsets,
            roles=[Role.OPENS_LINE if "\n" in text[start:end] else Role.PLAIN for start, end in offsets],
        )

    def earlier_ids(self, previous: str) -> tuple[int, ...]:
        """As much of the asker's earlier messages as a model is shown."""
        if len(previous) > 2 * _EARLIER_CHARACTERS:
            previous = f"{previous[:_EARLIER_CHARACTERS]} {previous[-_EARLIER_CHARACTERS:]}"
        ids = self.split(previous).ids
        return (*ids[:_EARLIER_START], *ids[_EARLIER_START:][-_EARLIER_END:])

    def spellings(self) -> list[str]:
        """Indexed by token id."""
        return ["", *self._pieces.id_to_piece(list(range(len(self._pieces))))]


def windows(length: int) -> list[slice]:
    """The fewest windows of even size that cover `length` tokens."""
    stretch = max(length - OVERLAP, 0)
    count = max(ceil(stretch / (WINDOW - OVERLAP)), 1)
    return [
        slice(stretch * index // count, min(stretch * (index + 1) // count + OVERLAP, length))
        for index in range(count)
    ]
