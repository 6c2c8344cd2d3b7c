"""The encoder as one of the guard's judges."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Self

from config.encoder import SHIPPED_ADAPTER, EncoderSettings
from pipeline.guard.encoder.adapter import Adapter
from pipeline.guard.encoder.cache import converted_model
from pipeline.guard.encoder.decision import decide
from pipeline.guard.encoder.engine import Engine
from pipeline.guard.encoder.prose import prose_positions
from pipeline.guard.encoder.reading import Reading, join_windows, read_window, with_excerpt
from pipeline.guard.encoder.similarity import Embedder
from pipeline.guard.encoder.tokens import Tokenizer, Tokens, windows
from pipeline.guard.encoder.well_known import well_known_index
from pipeline.guard.verdict import Opinion

_REMEMBERED_DESCRIPTIONS = 1024


class EncoderJudge:
    def __init__(self, adapter: Adapter, adapted: Path, plain: Path, *, strict: bool) -> None:
        self._adapter = adapter
        self._thresholds = adapter.calibration.strict if strict else adapter.calibration.normal
        self._engine = Engine(adapted)
        self._tokenizer = Tokenizer(adapted)
        self._embedder = Embedder(plain, self._tokenizer)
        self._description_vector = lru_cache(_REMEMBERED_DESCRIPTIONS)(self._embedder.unit_vector)
        self._read_window(self._tokenizer.split("The first pass is the slow one.").ids)
        well_known_index()

    @classmethod
    def load(cls, settings: EncoderSettings, cache_dir: Path) -> Self:
        """Blocks. The first call downloads and converts the model; later ones need no network."""
        adapter = Adapter.read(settings.adapter or SHIPPED_ADAPTER)
        adapted = converted_model(settings.base, adapter, cache_dir)
        plain = converted_model(settings.base, None, cache_dir)
        return cls(adapter, adapted, plain, strict=settings.strict)

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        tokens, reading = await self.read(text)
        return await asyncio.to_thread(decide, text, tokens, reading, self._thresholds)

    async def read(self, text: str) -> tuple[Tokens, Reading]:
        """The probabilities, before any threshold."""
        tokens, prose = await asyncio.to_thread(self._split, text)
        reading = await self._read_all(tokens.ids)
        if prose:
            reading = with_excerpt(reading, await self._read_all([tokens.ids[at] for at in prose]), prose)
        return tokens, reading

    async def similarities(self, query: str, texts: Sequence[str]) -> list[float]:
        """The cosine of each text to the query. The texts' vectors are kept for the next call."""
        wanted = await asyncio.to_thread(self._embedder.unit_vector, query)
        return [float(wanted @ await asyncio.to_thread(self._description_vector, text)) for text in texts]

    def _split(self, text: str) -> tuple[Tokens, list[int]]:
        tokens = self._tokenizer.split(text)
        return tokens, prose_positions(text, tokens)

    async def _read_all(self, ids: list[int]) -> Reading:
        # One window at a time, so that other callers get their turn during a long paste.
        return join_windows([await asyncio.to_thread(self._read_window, ids[at]) for at in windows(len(ids))])

    def _read_window(self, ids: list[int]) -> Reading:
        return read_window(self._adapter, self._engine.states(ids))
