"""The Bot API, with errors that say what to do next and never hold the token.

Results stay JSON: the library's own types refuse a whole batch of updates for one missing field.
"""

import asyncio
import logging
import warnings
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from ssl import SSLContext
from typing import Any
from urllib.parse import quote

import httpx
from telegram import Bot, error
from telegram.request import HTTPXRequest

from config.telegram import TelegramSettings

log = logging.getLogger(__name__)
Json = dict[str, Any]
_SENDS_AT_ONCE = 64
_OPTIONAL_AT_ONCE = 16
_OPTIONAL_SECONDS = 5
_SEND_WAITS_LONGER = 5


class ApiError(Exception):
    pass


class Unavailable(ApiError):
    """The same call may work later."""


class Flooded(Unavailable):
    def __init__(self, seconds: float) -> None:
        super().__init__("flood limit")
        self.seconds = seconds


class NoResponse(Unavailable):
    """The call may have taken effect."""


class PolledElsewhere(Unavailable):
    pass


class TokenRefused(Unavailable):
    pass


class Rejected(ApiError):
    """The same call will never work."""


class Blocked(Rejected):
    """The bot may not write to that chat."""


class Unchanged(Rejected):
    """The message says that already."""


class Uneditable(Rejected):
    """The message was deleted, or may no longer be changed."""


class Migrated(Rejected):
    def __init__(self, chat: int) -> None:
        super().__init__("the group has a new id")
        self.chat = chat


_BAD_REQUESTS = {"not modified": Unchanged, "to edit not found": Uneditable, "be edited": Uneditable}


@contextmanager
def _translated_errors() -> Iterator[None]:
    """The library's messages can quote the token or the request, so none is passed on."""
    try:
        yield
    except error.RetryAfter as flood:
        wait = flood.retry_after
        raise Flooded(wait.total_seconds() if isinstance(wait, timedelta) else wait) from None
    except error.ChatMigrated as migration:
        raise Migrated(migration.new_chat_id) from None
    except error.InvalidToken as refusal:
        # The library raises this for an unknown method's 404 too.
        unauthorized = "unauthorized" in str(refusal.__cause__).lower()
        raise (TokenRefused("token refused") if unauthorized else Rejected("not found")) from None
    except error.Forbidden:
        raise Blocked("forbidden") from None
    except error.TimedOut:
        raise NoResponse("timed out") from None
    except error.Conflict:
        raise PolledElsewhere("conflict") from None
    except error.BadRequest as refusal:
        kind = next((kind for words, kind in _BAD_REQUESTS.items() if words in refusal.message), Rejected)
        raise kind("bad request") from None
    except (error.TelegramError, TimeoutError, KeyError, TypeError, AttributeError) as failure:
        # The last three are how the library meets a response that is not the Bot API's.
        raise Unavailable(type(failure).__name__) from None


class Connections:
    """Each in a client of its own: httpx's pool walks all its connections on each call, which is slow."""

    def __init__(self, settings: TelegramSettings, token: str, tls: SSLContext, most: int) -> None:
        self._root = settings.api_url.rstrip("/")
        self._seconds = settings.timeout_seconds
        self._token = token
        self._tls = tls
        self._free = asyncio.Semaphore(most)
        self._all: list[Bot] = []
        self._idle: list[Bot] = []

    @asynccontextmanager
    async def borrow(self) -> AsyncIterator[Bot]:
        """Takes the connection used last, which is the likeliest to be still open."""
        async with self._free:
            bot = self._idle.pop() if self._idle else self._add()
            try:
                yield bot
            finally:
                self._idle.append(bot)

    async def aclose(self) -> None:
        for bot in self._all:
            await bot.request.shutdown()

    def _add(self) -> Bot:
        seconds = self._seconds
        request = HTTPXRequest(1, seconds, seconds, seconds, seconds, httpx_kwargs={"verify": self._tls})
        self._all.append(Bot(self._token, f"{self._root}/bot", f"{self._root}/file/bot", request, request))
        return self._all[-1]


@dataclass(frozen=True, repr=False)
class BotApi:
    """Each kind of call has its own connections, so that none can hold up a /local or an answer."""

    polls: Connections
    sends: Connections
    optional: Connections
    timeout_seconds: float
    token: str

    async def call(self, method: str, **parameters: object) -> Any:
        """Parameters that are None are left out."""
        return await self._call(self.polls if method == "getUpdates" else self.sends, method, parameters)

    async def send(self, method: str, tries: int = 1, **parameters: object) -> Any:
        """For a call that shows a message. Repeating one that was only slow would show the message twice.

        So it waits far longer than other calls, and longer still with each of its `tries`.
        """
        return await self._call(self.sends, method, parameters, _SEND_WAITS_LONGER * tries)

    async def attempt(self, method: str, **parameters: object) -> bool:
        """Tries once, and briefly, a call that may as well fail, such as the typing sign."""
        try:
            async with asyncio.timeout(_OPTIONAL_SECONDS):
                await self._call(self.optional, method, parameters)
        except (ApiError, TimeoutError) as failure:
            log.debug("an optional call failed", extra={"method": method, "error": type(failure).__name__})
            return False
        return True

    async def download(self, file_path: str) -> bytes:
        with _translated_errors():
            async with self.sends.borrow() as bot:
                return await bot.request.retrieve(f"{bot.base_file_url}/{quote(file_path)}")

    async def _call(self, connections: Connections, method: str, parameters: Json, timeouts: int = 1) -> Any:
        seconds = self.timeout_seconds * timeouts + parameters.get("timeout", 0)
        with _translated_errors():
            async with connections.borrow() as bot:
                return await bot.do_api_request(method, parameters, read_timeout=seconds)


@asynccontextmanager
async def open_api(settings: TelegramSettings, token: str) -> AsyncIterator[BotApi]:
    warnings.filterwarnings("ignore", r"Please use 'Bot\.|.*attribute `retry_after`")
    connections = partial(Connections, settings, token, httpx.create_ssl_context())
    async with (
        aclosing(connections(1)) as polls,
        aclosing(connections(_SENDS_AT_ONCE)) as sends,
        aclosing(connections(_OPTIONAL_AT_ONCE)) as optional,
    ):
        yield BotApi(polls, sends, optional, settings.timeout_seconds, token)
