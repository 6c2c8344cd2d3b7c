"""Judges drafts in the time that real messages leave over."""

import asyncio
import time
from collections.abc import Callable

from pipeline.guard.guard import Guard
from pipeline.guard.verdict import Judge, Opinion

# While messages come in or are answered, all drafts together get this share of one core. They may save up
# a little of it, so that one person's check after a pause does not wait.
_SHARE = 0.15
_MOST_SAVED_SECONDS = 0.3
_QUIET_SECONDS = 5


class BackgroundJudge:
    """Reads one text at a time, which leaves one of the encoder's threads free for messages."""

    def __init__(self, judge: Judge, foreground: Guard, is_answering: Callable[[], bool]) -> None:
        self._judge = judge
        self._foreground = foreground
        self._is_answering = is_answering
        self._one_at_a_time = asyncio.Lock()
        self._paid_off_at = 0.0
        """When the share will have made up for the time used so far."""

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        async with self._one_at_a_time:
            if self._is_answering() or time.monotonic() - self._foreground.last_busy_at < _QUIET_SECONDS:
                await asyncio.sleep(self._paid_off_at - time.monotonic())
            else:
                self._paid_off_at = min(self._paid_off_at, time.monotonic())
            await self._foreground.until_idle()
            started = time.monotonic()
            reading = asyncio.ensure_future(self._judge.judge(text, previous, sensitive=sensitive))
            try:
                return await asyncio.shield(reading)
            except asyncio.CancelledError:
                # Its thread cannot be stopped, so the next draft waits for it.
                await asyncio.wait([reading])
                raise
            finally:
                since = max(self._paid_off_at, started - _MOST_SAVED_SECONDS / _SHARE)
                self._paid_off_at = since + (time.monotonic() - started) / _SHARE
