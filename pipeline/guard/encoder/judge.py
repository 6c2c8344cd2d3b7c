"""The encoder as one of the guard's judges."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Self

from config.encoder import SHIPPED_ADAPTER, EncoderSettings
from pipeline.guard.encoder.adapter import Adapter, Thresholds
from pipeline.guard.encoder.cache import converted_model
from pipeline.guard.encoder.decision import decide, in_context
from pipeline.guard.encoder.engine import CORES
from pipeline.guard.encoder.model import Model
from pipeline.guard.encoder.prose import prose_positions
from pipeline.guard.encoder.reading import Reading, join_windows, with_excerpt
from pipeline.guard.encoder.similarity import Embedder
from pipeline.guard.encoder.tokens import Tokenizer, Tokens, Window, windows
from pipeline.guard.encoder.well_known import well_known_index
from pipeline.guard.verdict import Opinion
from pipeline.text import off_loop_if_long

_REMEMBERED_DESCRIPTIONS = 1024


class EncoderJudge:
    def __init__(self, model: Model, tokenizer: Tokenizer, plain: Path, thresholds: Thresholds) -> None:
        self._model, self._tokenizer, self._thresholds = model, tokenizer, thresholds
        self._embedder = Embedder(plain, tokenizer)
        self._description_vector = lru_cache(_REMEMBERED_DESCRIPTIONS)(self._embedder.unit_vector)
        # Long texts share these threads, so they never stand in a short message's way.
        self._long_texts = ThreadPoolExecutor(CORES, thread_name_prefix="judge")
        model.read(tokenizer.split("The first pass is the slow one.").window(slice(None)))
        well_known_index("*")

    @classmethod
    def load(cls, settings: EncoderSettings, cache_dir: Path) -> Self:
        """Blocks. The first call downloads and converts the model; later ones need no network."""
        adapter = Adapter.read(settings.adapter or SHIPPED_ADAPTER)
        adapted = converted_model(settings.base, adapter.weights, cache_dir)
        plain = converted_model(settings.base, None, cache_dir)
        thresholds = adapter.calibration.strict if settings.strict else adapter.calibration.normal
        return cls(Model(adapted, adapter.weights), Tokenizer(adapted), plain, thresholds)

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        tokens, prose = await off_loop_if_long(self._split, text)
        # The text is always read alone too, so that no earlier message can lower its level.
        reading, continued = await asyncio.gather(
            self._read_alone(tokens, prose), self._read_after(previous, tokens)
        )
        alone = await off_loop_if_long(
            lambda text: decide(text, tokens, reading, self._thresholds, sensitive=sensitive), text
        )
        if continued is None:
            return alone
        return await off_loop_if_long(lambda text: in_context(alone, text, tokens, continued), text)

    async def read(self, text: str) -> tuple[Tokens, Reading]:
        """The probabilities, before any threshold."""
        tokens, prose = await off_loop_if_long(self._split, text)
        return tokens, await self._read_alone(tokens, prose)

    async def similarities(self, query: str, texts: Sequence[str]) -> list[float]:
        """The cosine of each text to the query. The texts' vectors are kept for the next call."""
        wanted = await asyncio.to_thread(self._embedder.unit_vector, query)
        return [float(wanted @ await asyncio.to_thread(self._description_vector, text)) for text in texts]

    def _split(self, text: str) -> tuple[Tokens, list[int]]:
        tokens = self._tokenizer.split(text)
        return tokens, prose_positions(text, tokens)

    async def _read_alone(self, tokens: Tokens, prose: list[int]) -> Reading:
        reading = await self._read_tokens(tokens)
        return with_excerpt(reading, await self._read_tokens(tokens.at(prose)), prose) if prose else reading

    async def _read_after(self, previous: str, tokens: Tokens) -> Reading | None:
        """The text's opening, as the continuation of the previous message."""
        if not previous.strip():
            return None
        opening = tokens.window(windows(len(tokens.ids))[0], self._tokenizer.earlier_ids(previous))
        return await asyncio.to_thread(self._model.read, opening)

    async def _read_tokens(self, tokens: Tokens) -> Reading:
        parts = [tokens.window(part) for part in windows(len(tokens.ids))]
        if len(parts) == 1:
            return await asyncio.to_thread(self._model.read, parts[0])
        # A text queues only a few windows at a time, so that several long texts take turns.
        turns, loop = asyncio.Semaphore(CORES + 1), asyncio.get_running_loop()

        async def in_turn(window: Window) -> Reading:
            async with turns:
                return await loop.run_in_executor(self._long_texts, self._model.read, window)

        return join_windows(await asyncio.gather(*map(in_turn, parts)))
