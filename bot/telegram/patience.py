"""Waiting out faults that pass."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

from pipeline.store.database import StoreUnavailable

log = logging.getLogger(__name__)
T = TypeVar("T")


def back_off(longest: float) -> Iterator[float]:
    seconds = 0.1
    while True:
        yield seconds
        seconds = min(seconds * 2, longest)


async def when_store_allows(
    work: Callable[[], Awaitable[T]], on_wait: Callable[[], None] = lambda: None
) -> T:
    waits, told = back_off(5), False
    while True:
        try:
            return await work()
        except StoreUnavailable as error:
            if not told:
                log.warning(
                    "the database is locked, full or damaged; messages wait", extra={"error": str(error)}
                )
                told = True
            on_wait()
            await asyncio.sleep(next(waits))
