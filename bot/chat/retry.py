"""Repeating work after faults that pass, and stopping it on request."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

from pipeline.store.database import StoreUnavailable

log = logging.getLogger(__name__)
T = TypeVar("T")


def back_off(longest: float) -> Iterator[float]:
    """The seconds to wait before each retry."""
    seconds = 0.1
    while True:
        yield seconds
        seconds = min(seconds * 2, longest)


async def retry_store(work: Callable[[], Awaitable[T]], on_wait: Callable[[], None] = lambda: None) -> T:
    """Repeats `work` for as long as the database is locked or its disk is full."""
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


async def unless_stopped(work: Awaitable[T], stop: asyncio.Event) -> asyncio.Future[T] | None:
    """The finished work, whose result may be an error. None if `stop` was set first."""
    working, stopped = asyncio.ensure_future(work), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([working, stopped], return_when=asyncio.FIRST_COMPLETED)
    finally:
        working.cancel()
        stopped.cancel()
        await asyncio.gather(working, stopped, return_exceptions=True)
    return None if working.cancelled() else working
