"""The poll loop. Telegram's offset moves only past what the inbox holds."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any

from bot.chat.retry import back_off
from bot.telegram.api import ApiError, BotApi, Flooded, Json, PolledElsewhere, Rejected, TokenRefused
from bot.telegram.updates import WANTED_UPDATES
from config.section import ConfigError

log = logging.getLogger(__name__)
BAD_TOKEN = "Telegram refuses the token. Copy it again from @BotFather into TELEGRAM_BOT_TOKEN."
POLLED_ELSEWHERE = "Another process polls with this token, or a webhook is set. Stop the other one."
_LONGEST_WAIT = 30
_SHORTEST_EMPTY_POLL = 0.1
_SECONDS_BETWEEN_WARNINGS = 600
# After a week of silence Telegram numbers updates afresh, and an old offset could skip them.
_OFFSET_SECONDS = 86_400


class Poller:
    def __init__(self, api: BotApi, poll_seconds: int, on_alive: Callable[[], None]) -> None:
        self._api = api
        self._poll_seconds = poll_seconds
        self.on_alive = on_alive
        self.working_since = 0.0
        """When polling last recovered from a failure. Infinite during one."""
        self._quiet_until: dict[str, float] = {}

    async def identify(self) -> Json:
        try:
            me: Json = await self._call_until_answered("getMe", dict, fatal=(TokenRefused, Rejected))
        except ApiError:
            raise ConfigError(BAD_TOKEN) from None
        return me

    async def run(self, accept: Callable[[list[Json]], Awaitable[None]]) -> None:
        offset: int | None = None
        moved_at = time.monotonic()
        while True:
            asked_at = time.monotonic()
            updates = await self._call_until_answered(
                "getUpdates", list, offset=offset, timeout=self._poll_seconds, allowed_updates=WANTED_UPDATES
            )
            updates = [each for each in updates if isinstance(each, dict) and "update_id" in each]
            if updates:
                await accept(updates)
            if updates and (following := updates[-1]["update_id"] + 1) != offset:
                offset, moved_at = following, time.monotonic()
                continue
            if time.monotonic() - moved_at > _OFFSET_SECONDS:
                offset = None
            await asyncio.sleep(asked_at + _SHORTEST_EMPTY_POLL - time.monotonic())

    async def _call_until_answered(
        self, method: str, shape: type, fatal: tuple[type[ApiError], ...] = (), **parameters: object
    ) -> Any:
        waits = back_off(_LONGEST_WAIT)
        while True:
            try:
                result = await self._api.call(method, **parameters)
                if not isinstance(result, shape):
                    raise ApiError("not a Bot API response")
            except fatal:
                raise
            except ApiError as failure:
                self.working_since = math.inf
                self._log_failure(failure)
                await self._wait(failure.seconds if isinstance(failure, Flooded) else next(waits))
            else:
                self.working_since = min(self.working_since, time.monotonic())
                self.on_alive()
                return result

    async def _wait(self, seconds: float) -> None:
        """A restart would not mend Telegram, so a loop that waits for it counts as alive."""
        while seconds > 0:
            self.on_alive()
            await asyncio.sleep(min(seconds, _LONGEST_WAIT))
            seconds -= _LONGEST_WAIT
        self.on_alive()

    def _log_failure(self, failure: ApiError) -> None:
        lines: dict[type, str] = {PolledElsewhere: POLLED_ELSEWHERE, TokenRefused: BAD_TOKEN}
        line = lines.get(type(failure), "Telegram does not answer; trying again.")
        if time.monotonic() >= self._quiet_until.get(line, 0):
            self._quiet_until[line] = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            log.warning(line, extra={"error": str(failure)})
