"""The adapted model: from a window of tokens to probabilities."""

from functools import lru_cache
from pathlib import Path

from pipeline.guard.encoder.adapter import Weights
from pipeline.guard.encoder.engine import Engine
from pipeline.guard.encoder.reading import Reading, apply_heads, to_reading
from pipeline.guard.encoder.tokens import Window

# A text is often judged twice in a row: once as it came, and once for a hand-over.
_REMEMBERED_WINDOWS = 128


class Model:
    def __init__(self, folder: Path, weights: Weights) -> None:
        self._engine = Engine(folder)
        self._heads = weights.heads_only()
        self.read = lru_cache(_REMEMBERED_WINDOWS)(self._read)

    def _read(self, window: Window) -> Reading:
        return to_reading(apply_heads(self._heads, self._engine.states(window)[window.first :]))
