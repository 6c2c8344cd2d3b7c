"""How alike two texts are in meaning, across languages."""

from functools import cached_property
from pathlib import Path

import numpy as np

from pipeline.guard.encoder.adapter import Floats
from pipeline.guard.encoder.engine import Engine
from pipeline.guard.encoder.tokens import WINDOW, Tokenizer


class Embedder:
    """Runs the base model without the adapter, which draws texts together by level instead of topic."""

    def __init__(self, folder: Path, tokenizer: Tokenizer) -> None:
        self._folder = folder
        self._tokenizer = tokenizer

    @cached_property
    def _engine(self) -> Engine:
        # Loaded on first use: a company with no tools never pays its memory.
        return Engine(self._folder)

    def unit_vector(self, text: str) -> Floats:
        mean = self._engine.states(self._tokenizer.split(text).window(slice(WINDOW))).mean(axis=0)
        unit: Floats = mean / np.linalg.norm(mean)
        return unit
