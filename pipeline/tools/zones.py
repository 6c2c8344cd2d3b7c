"""Which time zone a chat lives in."""

from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

import tzlocal

from pipeline.request import Request
from pipeline.store.colleagues import Colleagues


class Zones:
    def __init__(self, colleagues: Colleagues, default: str | None) -> None:
        self._colleagues = colleagues
        self._default = default

    @cached_property
    def default(self) -> ZoneInfo:
        return ZoneInfo(self._default) if self._default else tzlocal.get_localzone()

    async def of(self, chat: str) -> ZoneInfo:
        name = await self._colleagues.timezone(chat)
        return ZoneInfo(name) if name else self.default

    async def now(self, request: Request) -> datetime:
        """When the message was sent: "tomorrow" keeps its meaning while it waits in a queue."""
        return datetime.fromtimestamp(request.received_at, await self.of(request.chat))
