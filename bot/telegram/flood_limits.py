"""Keeps the bot within Telegram's flood limits. Answers wait their turn; edits take only what is spare."""

import asyncio
import time

from bot.chat.queues import SlidingWindow
from config.telegram import TelegramSettings

_CHAT_BURST = 20
_PRIVATE_SECONDS, _GROUP_SECONDS = 20, 60
_GROUP_SLOWDOWN = 5
_TIDY_ABOVE = 2000
_TYPING_A_SECOND = 10


class FloodLimits:
    def __init__(self, settings: TelegramSettings) -> None:
        self._edit_seconds = settings.edit_seconds
        self._overall = SlidingWindow(settings.sends_per_second, 1)
        self._typing = SlidingWindow(_TYPING_A_SECOND, 1)
        self._chats: dict[int, SlidingWindow] = {}
        self._paused_until: dict[int, float] = {}

    async def wait_turn(self, chat: int) -> None:
        if chat in self._paused_until:
            await asyncio.sleep(self._paused_until[chat] - time.monotonic())
        for window in (self._of(chat), self._overall):
            now = time.monotonic()
            window.note(at := window.free_at(now))
            if at > now:
                await asyncio.sleep(at - now)

    @property
    def is_busy(self) -> bool:
        """Whether answers need the capacity that drafts and typing signs would take."""
        return self._overall.share_used(time.monotonic()) >= 0.6

    def take_spare(self, chat: int) -> bool:
        """Whether a draft may be edited now."""
        now, own = time.monotonic(), self._of(chat)
        if (
            now < self._paused_until.get(chat, 0)
            or now - own.last < self._edit_seconds * (_GROUP_SLOWDOWN if chat < 0 else 1)
            or own.share_used(now) >= (0.6 if chat < 0 else 0.9)
            or self.is_busy
        ):
            return False
        own.note(now)
        self._overall.note(now)
        return True

    def take_typing(self) -> bool:
        """Whether a typing sign may be sent now. Unlimited, they would slow the answers in a rush."""
        now = time.monotonic()
        if self.is_busy or self._typing.free_at(now) > now:
            return False
        self._typing.note(now)
        return True

    def pause(self, chat: int, seconds: float) -> None:
        now = time.monotonic()
        self._paused_until = {each: until for each, until in self._paused_until.items() if until > now}
        self._paused_until[chat] = now + seconds

    def _of(self, chat: int) -> SlidingWindow:
        if chat not in self._chats:
            if len(self._chats) > _TIDY_ABOVE:
                stale = time.monotonic() - _GROUP_SECONDS
                self._chats = {each: window for each, window in self._chats.items() if window.last > stale}
            self._chats[chat] = SlidingWindow(_CHAT_BURST, _GROUP_SECONDS if chat < 0 else _PRIVATE_SECONDS)
        return self._chats[chat]
