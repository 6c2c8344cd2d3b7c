"""Adds the security headers to every response, and answers for errors that no route caught."""

import asyncio
import logging
import traceback

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bot.http.errors import HttpError, store_unavailable
from pipeline.store.database import StoreUnavailable

log = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class HeadersAndErrors:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except (Exception, asyncio.CancelledError) as failure:
            error = _as_http_error(failure)
            if not started:
                await error.response(scope)(scope, receive, send_with_headers)


def _as_http_error(failure: BaseException) -> HttpError:
    if isinstance(failure, HttpError):
        return failure
    if isinstance(failure, StoreUnavailable):
        return store_unavailable()
    if isinstance(failure, asyncio.CancelledError):
        return HttpError(503, "stopping", "Sluice is stopping. Try again shortly.")
    # An exception's own message may quote the request, so only its type and its place are logged.
    places = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(failure.__traceback__)]
    log.error("an HTTP request failed", extra={"error": type(failure).__name__, "places": places})
    return HttpError(500, "internal_error", "Sluice failed on this request. Its log says where.")
