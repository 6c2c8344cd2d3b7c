"""Judges drafts in the time that real messages leave over."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from pipeline.guard.verdict import Judge, Opinion

# Beside a model that is answering, drafts get at most a quarter of one core.
_REST_FOR_EACH_SECOND = 3


class BackgroundJudge:
    """Reads one text at a time, which leaves one of the encoder's threads free for messages."""

    def __init__(
        self, judge: Judge, until_idle: Callable[[], Awaitable[object]], is_answering: Callable[[], bool]
    ) -> None:
        self._judge = judge
        self._until_idle = until_idle
        self._is_answering = is_answering
        self._one_at_a_time = asyncio.Lock()
        self._rested_at = 0.0

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        async with self._one_at_a_time:
            if self._is_answering():
                await asyncio.sleep(self._rested_at - time.monotonic())
            await self._until_idle()
            started = time.monotonic()
            reading = asyncio.ensure_future(self._judge.judge(text, previous, sensitive=sensitive))
            try:
                return await asyncio.shield(reading)
            except asyncio.CancelledError:
                # Its thread cannot be stopped, so the next draft waits for it.
                await asyncio.wait([reading])
                raise
            finally:
                now = time.monotonic()
                self._rested_at = now + (now - started) * _REST_FOR_EACH_SECOND
