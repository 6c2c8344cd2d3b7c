"""The encoder as one of the guard's judges."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Self

from config.encoder import SHIPPED_ADAPTER, EncoderSettings
from pipeline.guard.encoder.adapter import Adapter, Thresholds
from pipeline.guard.encoder.cache import converted_model
from pipeline.guard.encoder.cascade import Cascade, Model, is_surely_a, privacy_in_doubt, task_in_doubt
from pipeline.guard.encoder.decision import decide, in_context
from pipeline.guard.encoder.engine import CORES
from pipeline.guard.encoder.prose import prose_positions
from pipeline.guard.encoder.reading import Reading, join_windows, with_excerpt
from pipeline.guard.encoder.similarity import Embedder
from pipeline.guard.encoder.tokens import Tokenizer, Tokens, Window, windows
from pipeline.guard.encoder.well_known import well_known_index
from pipeline.guard.verdict import Level, Opinion
from pipeline.text import off_loop_if_long

logger = logging.getLogger(__name__)

_REMEMBERED_DESCRIPTIONS = 1024


class EncoderJudge:
    def __init__(self, cascade: Cascade, tokenizer: Tokenizer, plain: Path, thresholds: Thresholds) -> None:
        self._cascade, self._tokenizer, self._thresholds = cascade, tokenizer, thresholds
        self._embedder = Embedder(plain, tokenizer)
        self._description_vector = lru_cache(_REMEMBERED_DESCRIPTIONS)(self._embedder.unit_vector)
        # Long texts share these threads, so they never stand in a short message's way.
        self._long_texts = ThreadPoolExecutor(CORES, thread_name_prefix="judge")
        cascade.thorough(tokenizer.split("The first pass is the slow one.").window(slice(None)))
        well_known_index()

    @classmethod
    def load(cls, settings: EncoderSettings, cache_dir: Path) -> Self:
        """Blocks. The first call downloads and converts the models; later ones need no network."""
        adapter = Adapter.read(settings.adapter or SHIPPED_ADAPTER)
        small = converted_model(settings.base, adapter.small, cache_dir)
        plain = converted_model(settings.base, None, cache_dir)
        large = None
        if adapter.large.tensors and (large_base := settings.large_base_in_use):
            large = Model(converted_model(large_base, adapter.large, cache_dir), adapter.large)
        elif adapter.large.tensors:
            logger.warning("judge.encoder.large_base is not set, so the small model judges alone, strictly")
        thresholds = (
            adapter.calibration.strict
            if settings.strict or (adapter.large.tensors and not large)
            else adapter.calibration.normal
        )
        return cls(Cascade(Model(small, adapter.small), large), Tokenizer(small), plain, thresholds)

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        tokens = await off_loop_if_long(self._tokenizer.split, text)
        if not (earlier := self._tokenizer.earlier_ids(previous)):
            return await self._judge_alone(text, tokens, sensitive)
        # The text is read alone as well, so that no earlier message can lower its level.
        opening = tokens.window(windows(len(tokens.ids))[0], earlier)
        alone, continued = await asyncio.gather(
            self._judge_alone(text, tokens, sensitive), asyncio.to_thread(self._read_one, opening, sensitive)
        )
        return in_context(alone, text, tokens, continued)

    async def read(self, text: str) -> tuple[Tokens, Reading]:
        """The probabilities, before any threshold."""
        tokens = await off_loop_if_long(self._tokenizer.split, text)
        return tokens, await self._read(text, tokens, sensitive=False)

    async def similarities(self, query: str, texts: Sequence[str]) -> list[float]:
        """The cosine of each text to the query. The texts' vectors are kept for the next call."""
        wanted = await asyncio.to_thread(self._embedder.unit_vector, query)
        return [float(wanted @ await asyncio.to_thread(self._description_vector, text)) for text in texts]

    async def _judge_alone(self, text: str, tokens: Tokens, sensitive: bool) -> Opinion:
        reading = await self._read(text, tokens, sensitive)
        return await off_loop_if_long(
            lambda text: decide(text, tokens, reading, self._thresholds, sensitive=sensitive), text
        )

    async def _read(self, text: str, tokens: Tokens, sensitive: bool) -> Reading:
        reading = await self._read_tokens(tokens, sensitive)
        if prose := await off_loop_if_long(lambda text: prose_positions(text, tokens), text):
            reading = with_excerpt(reading, await self._read_tokens(tokens.at(prose), sensitive), prose)
        return reading

    async def _read_tokens(self, tokens: Tokens, sensitive: bool) -> Reading:
        parts = [tokens.window(part) for part in windows(len(tokens.ids))]
        if len(parts) == 1:
            return await asyncio.to_thread(self._read_one, parts[0], sensitive)
        if sensitive:
            return join_windows(await self._read_each(self._cascade.thorough, parts))
        return join_windows(await self._read_long(parts))

    def _read_one(self, window: Window, sensitive: bool) -> Reading:
        reading = self._cascade.quick(window)
        in_doubt = privacy_in_doubt(reading) and not is_surely_a(reading)
        if sensitive or in_doubt or task_in_doubt(reading, has_earlier=window.first > 1):
            return self._cascade.thorough(window)
        return reading

    async def _read_long(self, parts: list[Window]) -> list[Reading]:
        """The most private window is read again first: if that one is A, the others cannot change it."""
        readings = await self._read_each(self._cascade.quick, parts)
        doubtful = [at for at, reading in enumerate(readings) if privacy_in_doubt(reading)]
        doubtful.sort(key=lambda at: readings[at].levels[Level.A], reverse=True)
        for group in (doubtful[:CORES], doubtful[CORES:]):
            again = await self._read_each(self._cascade.thorough, [parts[at] for at in group])
            for at, reading in zip(group, again, strict=True):
                readings[at] = reading
            if any(map(is_surely_a, again)):
                break
        return readings

    async def _read_each(self, read: Callable[[Window], Reading], parts: list[Window]) -> list[Reading]:
        # A text queues only a few windows at a time, so that several long texts take turns.
        turns = asyncio.Semaphore(CORES + 1)

        async def in_turn(window: Window) -> Reading:
            async with turns:
                return await asyncio.get_running_loop().run_in_executor(self._long_texts, read, window)

        return await asyncio.gather(*map(in_turn, parts))
