"""Turns the examples into rows, one part of an epoch at a time."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from random import Random

import torch

from pipeline.guard.encoder.checkpoint import Checkpoint
from pipeline.guard.encoder.tokens import Tokenizer
from training.augment import Augmenter
from training.examples import Example
from training.pools import Pools
from training.rows import Row, to_row
from training.sources import Source
from training.synonyms import Synonyms

_EXAMPLES_PER_PART = 1500


class Epochs:
    def __init__(self, sources: Sequence[Source], words: dict[str, list[str]], base: Path, seed: int) -> None:
        self.seed, self._sources = seed, sources
        self.parts_per_epoch = ceil(sum(source.per_epoch for source in sources) / _EXAMPLES_PER_PART)
        examples = [example for source in sources for example in source.examples]
        self._pools = Pools(Random(), words)
        self._augmenter = Augmenter(examples, self._pools)
        self._tokenizer = Tokenizer(base)
        vectors = torch.from_numpy(Checkpoint(base).tensor("embeddings.word_embeddings.weight"))
        self._synonyms = Synonyms(vectors, self._tokenizer.spellings())

    def rows(self, part: int) -> list[Row]:
        """Depends on the seed and the part alone, so a resumed run sees what an unbroken one would."""
        epoch, first = divmod(part, self.parts_per_epoch)
        random = self._pools.random
        self._pools.seed(f"{self.seed} {part}")
        examples = self._augmenter.varied(self._drawn(epoch)[first :: self.parts_per_epoch])
        return [self._synonyms.reworded(to_row(each, self._tokenizer, random), random) for each in examples]

    def _drawn(self, epoch: int) -> list[Example]:
        random = Random(f"{self.seed} {epoch}")
        drawn: list[Example] = []
        for source in self._sources:
            times, rest = divmod(source.per_epoch, len(source.examples))
            drawn += [*source.examples] * times + random.sample(source.examples, rest)
        random.shuffle(drawn)
        return drawn
