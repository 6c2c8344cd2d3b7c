"""Runs the checks of drafts in the time that messages leave over."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from pipeline.guard.verdict import Judge, Opinion

T = TypeVar("T")
# Longer than the gaps between a message's stages, so that a quick answer is never interrupted.
_QUIET_SECONDS = 0.05
_LOOK_EVERY = 0.01


class Background:
    """Work on a message cancels the steps under way. They begin again afterwards, so they must only read."""

    def __init__(self, is_model_writing: Callable[[], bool]) -> None:
        """`is_model_writing`: whether a model is at work on this machine's own processor."""
        self._is_model_writing = is_model_writing
        self._messages = 0
        self._quiet_at = 0.0
        self._steps: set[asyncio.Future[Any]] = set()
        # Apart, so that the rules' marks never wait for the judge to read someone else's draft.
        self._light, self._heavy = asyncio.Lock(), asyncio.Lock()

    def interrupt(self) -> None:
        """Cancels the steps under way, and begins none for a moment."""
        self._quiet_at = time.monotonic() + _QUIET_SECONDS
        for step in self._steps:
            step.cancel()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Around work on a message. Not around a wait for another machine, which would starve the drafts."""
        self._messages += 1
        self.interrupt()
        try:
            yield
        finally:
            self._messages -= 1
            self.interrupt()

    async def run(self, work: Callable[[], Awaitable[T]], *, heavy: bool = False) -> T:
        """One light step runs at a time, and one `heavy` one, which also gives way to a model."""
        async with self._heavy if heavy else self._light:
            while True:
                while self._is_busy() or (heavy and self._is_model_writing()):
                    await asyncio.sleep(_LOOK_EVERY)
                self._steps.add(step := asyncio.ensure_future(work()))
                try:
                    await asyncio.wait([step])
                finally:
                    self._steps.remove(step)
                    step.cancel()
                if not step.cancelled():
                    return step.result()

    def _is_busy(self) -> bool:
        return self._messages > 0 or time.monotonic() < self._quiet_at


@dataclass(frozen=True)
class ForegroundJudge:
    """The judge of messages, from any front."""

    inner: Judge
    background: Background

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        with self.background.paused():
            return await self.inner.judge(text, previous, sensitive=sensitive)
