"""One API request's way through the pipeline."""

import asyncio
import re
from collections.abc import Coroutine
from typing import TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from bot.http.errors import HttpError
from pipeline.events import Answer

T = TypeVar("T")
_STATUS_OF_REFUSAL = {
    "no_worker": 503,
    "no_local_worker": 503,
    "no_words": 503,
    "deadline": 504,
    "too_long": 413,
    "unknown_worker": 404,
    "context_length_exceeded": 400,
    "unsupported_parameter": 400,
    "empty": 400,
}


async def while_connected(receive: Receive, work: Coroutine[object, object, T]) -> T:
    """Stops the work, and raises ClientDisconnect, if the client leaves. The body must have been read."""

    async def departure() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    working, left = asyncio.create_task(work), asyncio.create_task(departure())
    try:
        await asyncio.wait((working, left), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        left.cancel()
        await asyncio.gather(working, left, return_exceptions=True)


def accepted(answer: Answer) -> Answer:
    """Raises a refusal as the error it is."""
    if answer.refusal:
        code = answer.refusal.removeprefix("gateway.")
        param = re.findall(r"[\w-]+", answer.text)[0] if code == "unsupported_parameter" else None
        raise HttpError(_STATUS_OF_REFUSAL.get(code, 422), code, answer.text, param, answer.trace.id)
    return answer


def meta(answer: Answer) -> dict[str, object]:
    trace = answer.trace
    return {
        "trace_id": trace.id,
        "level": trace.level,
        "worker": trace.worker,
        "used_fallback": bool(trace.fallback_from),
        "fallback_from": next(iter(trace.fallback_from), None),
        "degraded": answer.degraded,
        "zone": trace.zone,
        "local_because": trace.local_because,
        "cost_usd": round(trace.cost_usd, 8),
        "notices": answer.notices,
    }
