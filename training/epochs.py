"""Turns examples into each epoch's batches, in other processes, so that a GPU need not wait for them."""

import os
from collections.abc import Iterator, Sequence
from math import ceil
from pathlib import Path
from random import Random

import torch
from torch.utils.data import DataLoader

from pipeline.guard.encoder.checkpoint import Checkpoint
from pipeline.guard.encoder.tokens import Tokenizer
from training.augment import Augmenter
from training.batches import Batch, to_batch, to_lines
from training.examples import Example
from training.pools import Pools
from training.rows import to_row
from training.sources import Source
from training.synonyms import Synonyms

_EXAMPLES_PER_PART = 1500


class Epochs:
    def __init__(self, sources: Sequence[Source], words: dict[str, list[str]], base: Path, seed: int) -> None:
        self.seed, self._sources = seed, sources
        self._parts = ceil(sum(source.per_epoch for source in sources) / _EXAMPLES_PER_PART)
        examples = [example for source in sources for example in source.examples]
        self._pools = Pools(Random(), words)
        self._augmenter = Augmenter(examples, self._pools)
        self._tokenizer = Tokenizer(base)
        vectors = torch.from_numpy(Checkpoint(base).tensor("embeddings.word_embeddings.weight"))
        self._synonyms = Synonyms(vectors, self._tokenizer.spellings())

    def batches(self, epochs: range, lines: int) -> Iterator[tuple[int, Iterator[tuple[float, Batch]]]]:
        """For each epoch its batches, each with the share of the epoch that is done."""
        jobs = [(epoch, part, lines) for epoch in epochs for part in range(self._parts)]
        workers = max((os.cpu_count() or 1) - 2, 0) if torch.cuda.is_available() else 0
        made = iter(DataLoader(jobs, batch_size=None, collate_fn=self._part, num_workers=workers))

        def of_next_epoch() -> Iterator[tuple[float, Batch]]:
            for part in range(self._parts):
                batches = next(made)
                for at, batch in enumerate(batches):
                    yield (part + (at + 0.5) / len(batches)) / self._parts, batch

        return ((epoch, of_next_epoch()) for epoch in epochs)

    def _part(self, job: tuple[int, int, int]) -> list[Batch]:
        """Depends on the seed and the job alone, so a resumed run sees what an unbroken one would."""
        epoch, part, most_lines = job
        random = self._pools.random
        self._pools.seed(f"{self.seed} {epoch} {part}")
        examples = list(self._augmenter.varied(self._drawn(epoch)[part :: self._parts]))
        random.shuffle(examples)
        rows = (to_row(example, self._tokenizer, random) for example in examples)
        lines = to_lines(self._synonyms.reworded(row, random) for row in rows)
        random.shuffle(lines)
        count = ceil(len(lines) / most_lines)
        return [to_batch(lines[at::count]) for at in range(count)]

    def _drawn(self, epoch: int) -> list[Example]:
        random = Random(f"{self.seed} {epoch}")
        drawn: list[Example] = []
        for source in self._sources:
            times, rest = divmod(source.per_epoch, len(source.examples))
            drawn += [*source.examples] * times + random.sample(source.examples, rest)
        random.shuffle(drawn)
        return drawn
