"""What the API and the admin page both read from a request."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from bot.http.errors import HttpError
from config.texts import Language, language_of

Endpoint = Callable[[Request], Awaitable[Response]]


def with_body_limit(request: Request, most_bytes: int) -> Request:
    """The same request, whose body cannot be read past the limit, whatever length it declares."""
    too_large = HttpError(
        413, "body_too_large", f"The body is larger than the limit of {most_bytes:,} bytes."
    )
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > most_bytes:
            raise too_large
        return message

    return Request(request.scope, receive)


def language_for(request: Request) -> Language:
    """The first language in Accept-Language that Sluice speaks. Browsers list them by preference."""
    tags = (part.partition(";")[0].strip() for part in request.headers.get("accept-language", "").split(","))
    return language_of(next((tag for tag in tags if tag.lower().partition("-")[0] in ("en", "zh")), None))
