"""The encoder as one of the guard's judges."""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Self

from config.encoder import SHIPPED_ADAPTER, EncoderSettings
from pipeline.guard.encoder import cascade
from pipeline.guard.encoder.adapter import Adapter, Thresholds
from pipeline.guard.encoder.cache import converted_model
from pipeline.guard.encoder.cascade import Cascade, Model
from pipeline.guard.encoder.decision import decide, in_context
from pipeline.guard.encoder.engine import CORES
from pipeline.guard.encoder.prose import prose_positions
from pipeline.guard.encoder.reading import Reading, join_windows, with_excerpt
from pipeline.guard.encoder.similarity import Embedder
from pipeline.guard.encoder.tokens import Tokenizer, Tokens, Window, windows
from pipeline.guard.encoder.well_known import EVERY_LIST, NO_BRANDS, well_known_index
from pipeline.guard.verdict import Opinion
from pipeline.text import off_loop_if_long

logger = logging.getLogger(__name__)

_REMEMBERED_DESCRIPTIONS = 1024
_WINDOWS_OF_A_MESSAGE = 4
# A long text's window waits this long for short messages, so that a stream of them cannot starve it.
_PAUSE_SECONDS, _MOST_PAUSES = 0.01, 25


class EncoderJudge:
    def __init__(self, models: Cascade, tokenizer: Tokenizer, plain: Path, thresholds: Thresholds) -> None:
        self._models, self._tokenizer, self._thresholds = models, tokenizer, thresholds
        self._continuations = self._short_reads = 0
        self._embedder = Embedder(plain, tokenizer)
        self._description_vector = lru_cache(_REMEMBERED_DESCRIPTIONS)(self._embedder.unit_vector)
        # Long texts share these threads, so they never stand in a short message's way.
        self._long_texts = ThreadPoolExecutor(CORES, thread_name_prefix="judge")
        models.read(tokenizer.split("The first pass is the slow one.").window(slice(None)), lambda _: True)
        for lists in (EVERY_LIST, NO_BRANDS):
            well_known_index(lists)

    @classmethod
    def load(cls, settings: EncoderSettings, cache_dir: Path) -> Self:
        """Blocks. The first call downloads and converts the models; later ones need no network."""
        adapter = Adapter.read(settings.adapter or SHIPPED_ADAPTER)
        small = converted_model(settings.base, adapter.small, cache_dir)
        plain = converted_model(settings.base, None, cache_dir)
        large, strict = None, settings.strict
        if adapter.large and (large_base := settings.large_base_in_use):
            large = Model(converted_model(large_base, adapter.large, cache_dir), adapter.large)
        elif adapter.large:
            logger.warning("judge.encoder.large_base is not set, so the small model judges alone, strictly")
            strict = True
        thresholds = adapter.calibration.strict if strict else adapter.calibration.normal
        return cls(Cascade(Model(small, adapter.small), large), Tokenizer(small), plain, thresholds)

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        tokens, prose = await off_loop_if_long(self._split, text)
        # The text is always read alone too, so that no earlier message can lower its level.
        reading, continued = await asyncio.gather(
            self._read_alone(tokens, prose, sensitive), self._read_after(previous, tokens)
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
        return tokens, await self._read_alone(tokens, prose, sensitive=False)

    async def similarities(self, query: str, texts: Sequence[str]) -> list[float]:
        """The cosine of each text to the query. The texts' vectors are kept for the next call."""
        wanted = await asyncio.to_thread(self._embedder.unit_vector, query)
        return [float(wanted @ await asyncio.to_thread(self._description_vector, text)) for text in texts]

    def _split(self, text: str) -> tuple[Tokens, list[int]]:
        tokens = self._tokenizer.split(text)
        return tokens, prose_positions(text, tokens)

    async def _read_alone(self, tokens: Tokens, prose: list[int], sensitive: bool) -> Reading:
        reading = await self._read_tokens(tokens, sensitive)
        if not prose:
            return reading
        return with_excerpt(reading, await self._read_tokens(tokens.at(prose), sensitive), prose)

    async def _read_after(self, previous: str, tokens: Tokens) -> Reading | None:
        """The text's opening, as the continuation of the previous message."""
        if not previous.strip():
            return None
        opening = tokens.window(windows(len(tokens.ids))[0], self._tokenizer.earlier_ids(previous))
        # With every core busy, the small model alone says whether a message leans, which risks no leak.
        needs_large = cascade.continuation_needs_large if self._continuations < CORES else cascade.never
        self._continuations += 1
        try:
            return await self._read_at_once(opening, needs_large)
        finally:
            self._continuations -= 1

    async def _read_at_once(self, window: Window, needs_large: cascade.NeedsLarge) -> Reading:
        self._short_reads += 1
        try:
            return await asyncio.to_thread(self._models.read, window, needs_large)
        finally:
            self._short_reads -= 1

    async def _read_tokens(self, tokens: Tokens, sensitive: bool) -> Reading:
        parts = [tokens.window(part) for part in windows(len(tokens.ids))]
        by_length = (
            cascade.message_needs_large
            if len(parts) <= _WINDOWS_OF_A_MESSAGE
            else cascade.long_text_needs_large
        )
        needs_large = cascade.hand_over_needs_large if sensitive else by_length
        if len(parts) == 1:
            return await self._read_at_once(parts[0], needs_large)
        # A text queues only a few windows at a time, so that several long texts take turns.
        turns, loop = asyncio.Semaphore(CORES), asyncio.get_running_loop()

        async def in_turn(window: Window) -> Reading:
            async with turns:
                for _ in range(_MOST_PAUSES if len(parts) > _WINDOWS_OF_A_MESSAGE else 0):
                    if not self._short_reads:
                        break
                    await asyncio.sleep(_PAUSE_SECONDS)
                return await loop.run_in_executor(self._long_texts, self._models.read, window, needs_large)

        return join_windows(await asyncio.gather(*map(in_turn, parts)))
