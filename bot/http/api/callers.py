"""Who is calling: the key, and its rate limit."""

import hmac
import math
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from hashlib import sha256

from starlette.requests import Request
from starlette.responses import Response

from bot.http.errors import HttpError
from bot.http.incoming import Endpoint
from pipeline.store.api_keys import ApiKeys

SHARED_CHAT = "http"
"""The chat and the user of all who call with SLUICE_API_KEY."""


@dataclass(frozen=True)
class Caller:
    chat: str
    per_minute: int | None = None
    has_budget: bool = False


KeyedEndpoint = Callable[[Request, Caller], Awaitable[Response]]


class Callers:
    def __init__(self, keys: ApiKeys, shared_key: str | None, per_minute: int) -> None:
        self._keys = keys
        self._shared_key = shared_key
        self._per_minute = per_minute
        self._requests: defaultdict[str, deque[float]] = defaultdict(deque)

    def only(self, endpoint: KeyedEndpoint) -> Endpoint:
        """The checks come before any of the body is read."""

        async def checked(request: Request) -> Response:
            caller = await self._identify(request)
            if request.method == "POST" and caller.per_minute:
                self._count(caller.chat, caller.per_minute)
            return await endpoint(request, caller)

        return checked

    async def _identify(self, request: Request) -> Caller:
        """A named key is looked up on every request, so that revoking it takes effect at once."""
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offered = (bearer if scheme.lower() == "bearer" else "", request.headers.get("x-api-key", ""))
        for given in filter(None, map(str.strip, offered)):
            if self._shared_key and _same(given.encode("latin-1"), self._shared_key.encode()):
                return Caller(SHARED_CHAT)
            if key := await self._keys.find(given):
                return Caller(key.chat, key.limits.per_minute or self._per_minute, key.limits.has_budget)
        if self._shared_key is None and not await self._keys.all():
            code, hint = "no_api_key", "The API is closed. Set SLUICE_API_KEY, or run `sluice keys add NAME`."
        else:
            code, hint = "invalid_api_key", "Send a Sluice key as `Authorization: Bearer KEY` or `x-api-key`."
        raise HttpError(401, code, hint, headers={"WWW-Authenticate": "Bearer"})

    def _count(self, chat: str, per_minute: int) -> None:
        times, now = self._requests[chat], time.monotonic()
        while times and times[0] <= now - 60:
            times.popleft()
        if len(times) >= per_minute:
            wait = math.ceil(times[-per_minute] + 60 - now)
            message = f"This key may make {per_minute:,} requests a minute. Try again in {wait} s."
            raise HttpError(429, "rate_limit_exceeded", message, headers={"Retry-After": str(wait)})
        times.append(now)


def _same(given: bytes, key: bytes) -> bool:
    """Compares digests, so that the time taken does not tell the key's length either."""
    return hmac.compare_digest(sha256(given).digest(), sha256(key).digest())
