"""What the browser is sent: pages, the files that they load, and JSON, whole or as a stream of events."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath

from jinja2 import Environment
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import Receive, Scope, Send

from bot.http.api.exchange import while_connected
from bot.http.templates import template_environment
from config.texts import Language, texts_of

# Trusted Types with no policy: the browser refuses to turn any string into markup or script.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_PAGE_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    # A browser would otherwise look up the host of each link in an answer.
    "X-DNS-Prefetch-Control": "off",
}
_STREAM_HEADERS = [(b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")]
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def render_page(name: str, language: Language, status: int = 200, /, **values: object) -> Response:
    kinds = {key: text for key, text in texts_of(language, "reply").items() if key.startswith("kind_")}
    texts = texts_of(language, "web") | kinds
    scripts = [asset for asset in _assets() if asset.endswith(".js")]
    page = (
        _templates().get_template(f"{name}.html").render(values, language=language, t=texts, scripts=scripts)
    )
    return HTMLResponse(page.encode(errors="replace"), status, _PAGE_HEADERS)


async def show_asset(request: Request) -> Response:
    if (content := _assets().get(name := request.path_params["name"])) is None:
        raise HTTPException(404)
    return Response(content, media_type=_MEDIA_TYPES[PurePosixPath(name).suffix])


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
        await send({"type": "http.response.start", "status": 200, "headers": list(_STREAM_HEADERS)})
        async with aclosing(self._events) as events:
            async for event in events:
                body = f"data: {json.dumps(event)}\n\n".encode()
                await send({"type": "http.response.body", "body": body, "more_body": True})
        await send({"type": "http.response.body", "body": b""})


@cache
def _templates() -> Environment:
    return template_environment("bot.http.web")


@cache
def _assets() -> dict[str, bytes]:
    folder = files("bot.http.web") / "assets"
    return {
        file.name: file.read_bytes() for file in folder.iterdir() if file.name.endswith(tuple(_MEDIA_TYPES))
    }
