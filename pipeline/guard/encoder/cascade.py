"""Two models: the small one settles what is clear, and the large one reads the rest."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from pipeline.guard.encoder.adapter import Weights
from pipeline.guard.encoder.engine import Engine
from pipeline.guard.encoder.reading import Logits, Reading, apply_heads, to_reading
from pipeline.guard.encoder.tokens import Window
from pipeline.guard.verdict import Level

# A text is often judged twice in a row: once as it came, and once for a hand-over.
_REMEMBERED_WINDOWS = 128
# The two models make different mistakes, so the small one keeps a say.
_LARGE_SHARE = 0.65
# A probability is in doubt between these bounds.
_DOUBTFUL_LEVEL = (0.01, 0.99)
_DOUBTFUL_TOKEN = (0.01, 0.9)
_DOUBTFUL_TASK = (0.05, 0.95)


class Model:
    def __init__(self, folder: Path, weights: Weights) -> None:
        self._engine = Engine(folder)
        self._heads = weights.heads_only()
        self.logits = lru_cache(_REMEMBERED_WINDOWS)(self._logits)

    def _logits(self, window: Window) -> Logits:
        return apply_heads(self._heads, self._engine.states(window)[window.first :])


class Cascade:
    """Both methods block."""

    def __init__(self, small: Model, large: Model | None) -> None:
        self._small, self._large = small, large

    def quick(self, window: Window) -> Reading:
        return to_reading(self._small.logits(window))

    def thorough(self, window: Window) -> Reading:
        if self._large is None:
            return self.quick(window)
        pairs = zip(self._small.logits(window), self._large.logits(window), strict=True)
        return to_reading(Logits(*(small + _LARGE_SHARE * (large - small) for small, large in pairs)))


def is_surely_a(reading: Reading) -> bool:
    return bool(reading.levels[Level.A] >= _DOUBTFUL_LEVEL[1])


def privacy_in_doubt(reading: Reading) -> bool:
    """For a text that is not surely A."""
    private = reading.kinds.sum(axis=1)
    low, high = _DOUBTFUL_TOKEN
    return bool(reading.levels[Level.A] > _DOUBTFUL_LEVEL[0] or np.any((private > low) & (private < high)))


def task_in_doubt(reading: Reading, *, has_earlier: bool) -> bool:
    low, high = _DOUBTFUL_TASK
    return low < reading.acts < high or (has_earlier and low < reading.leans < high)
