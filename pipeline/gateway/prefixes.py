"""Keeps what was worked out for a history, for the next request, which begins with that history."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
_MOST_CHARACTERS = 50_000_000
_MOST_PREFIXES = 2000


class _Kept(NamedTuple, Generic[T]):
    value: T
    characters: int
    parent: bytes | None


class Prefixes(Generic[T]):
    """A chain holds a digest for each beginning of a history: of its first item, its first two, and so on."""

    def __init__(self) -> None:
        self._kept: OrderedDict[bytes, _Kept[T]] = OrderedDict()
        self._characters = 0

    def longest(self, chain: Sequence[bytes]) -> tuple[int, T | None]:
        """How many items are covered, and the value."""
        for length in range(len(chain), 0, -1):
            if kept := self._kept.get(chain[length - 1]):
                self._kept.move_to_end(chain[length - 1])
                return length, kept.value
        return 0, None

    def put(self, chain: Sequence[bytes], value: T, characters: int) -> None:
        """The prefix before this one stays, for a caller that changes its last message. Older ones go."""
        self._drop(chain[-1])
        parent = next((digest for digest in reversed(chain) if digest in self._kept), None)
        if parent:
            self._drop(self._kept[parent].parent)
        self._kept[chain[-1]] = _Kept(value, characters, parent)
        self._characters += characters
        while self._characters > _MOST_CHARACTERS or len(self._kept) > _MOST_PREFIXES:
            self._drop(next(iter(self._kept)))

    def _drop(self, digest: bytes | None) -> None:
        if digest and (kept := self._kept.pop(digest, None)):
            self._characters -= kept.characters
