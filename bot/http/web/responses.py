"""JSON for the page, whole or as a stream of server-sent events."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from bot.http.api.exchange import while_connected

_HEADERS = [(b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")]


def json_response(value: object, status: int = 200) -> Response:
    """Escaped to ASCII, because a model's text can hold half a surrogate pair."""
    return Response(json.dumps(value), status, media_type="application/json")


class JsonEvents(Response):
    """Stops its source as soon as the page leaves."""

    def __init__(self, events: AsyncGenerator[dict[str, object], None]) -> None:
        self._events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await while_connected(receive, self._stream(send))

    async def _stream(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": list(_HEADERS)})
        async with aclosing(self._events) as events:
            async for event in events:
                body = f"data: {json.dumps(event)}\n\n".encode()
                await send({"type": "http.response.body", "body": body, "more_body": True})
        await send({"type": "http.response.body", "body": b""})
