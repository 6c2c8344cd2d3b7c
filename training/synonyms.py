"""Swaps a few ordinary tokens for their neighbours in the base model's vocabulary.

The corpus uses a small part of the vocabulary, and a word that training never saw is easily taken for a name.
"""

from dataclasses import replace
from random import Random

from torch import Tensor
from torch.nn import functional

from pipeline.text import HAN
from training.rows import Row

_NEIGHBOURS = 8
_SHARE = 0.05
# The vocabulary is in order of frequency, and later words are mostly of other languages.
_COMMON_WORDS = 4000
_TOKENS_AT_ONCE = 512


class Synonyms:
    def __init__(self, vectors: Tensor, spellings: list[str]) -> None:
        """`vectors` and `spellings` are indexed by token id."""
        self._endings = {
            token for token, spelling in enumerate(spellings) if spelling.isascii() and spelling.isalpha()
        }
        self._neighbours: dict[int, list[int]] = {}
        for is_word in (_is_lower_case_word, _is_chinese_word):
            words = [token for token, spelling in enumerate(spellings) if is_word(spelling)]
            units = functional.normalize(vectors[words] - vectors[words].mean(dim=0))
            for some in units[:_COMMON_WORDS].split(_TOKENS_AT_ONCE):
                for own, *others in (some @ units.T).topk(1 + _NEIGHBOURS).indices.tolist():
                    self._neighbours[words[own]] = [words[other] for other in others]

    def reworded(self, row: Row, random: Random) -> Row:
        ids = list(row.window.ids)
        for at, (kind, _, amount, *_) in enumerate(row.tags, start=row.window.first):
            is_ordinary = kind == amount == 0 and ids[at] in self._neighbours
            if is_ordinary and ids[at + 1] not in self._endings and random.random() < _SHARE:
                ids[at] = random.choice(self._neighbours[ids[at]])
        return replace(row, window=replace(row.window, ids=tuple(ids)))


def _is_lower_case_word(spelling: str) -> bool:
    """Short ones are mostly grammar, or pieces of longer words."""
    word = spelling.removeprefix("▁")
    return word != spelling and len(word) > 3 and word.isascii() and word.isalpha() and word.islower()


def _is_chinese_word(spelling: str) -> bool:
    return len(spelling) > 1 and all(map(HAN.match, spelling))
