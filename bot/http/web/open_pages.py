"""The pages that are open now, and the events that keep them current."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pipeline.store.web_sessions import WebSession

Event = dict[str, Any]
"""Its `type` is `open`, `ping`, `changed`, `progress`, `toast` or `signed_out`."""
# Proxies close a connection that is silent for a minute.
_PING_SECONDS = 20


@dataclass(eq=False, repr=False)
class _Page:
    session: WebSession
    unsent: dict[str, Event] = field(default_factory=dict)
    """The latest event on each subject, so that a page which reads slowly costs no more memory."""
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    is_closed: bool = False


class OpenPages:
    def __init__(self) -> None:
        self._pages: dict[str, set[_Page]] = {}

    async def follow(self, session: WebSession) -> AsyncGenerator[Event, None]:
        page = _Page(session)
        self._pages.setdefault(session.user, set()).add(page)
        try:
            yield {"type": "open"}
            while not page.is_closed and time.time() < session.expires_at:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PING_SECONDS):
                        await page.has_news.wait()
                page.has_news.clear()
                events, page.unsent = page.unsent, {}
                for event in events.values() or [{"type": "ping"}]:
                    yield event
        finally:
            self._pages[session.user].remove(page)

    def tell(self, user: str, subject: str, event: Event) -> None:
        for page in self._pages.get(user, ()):
            page.unsent[subject] = event
            page.has_news.set()

    def tell_changed(self, user: str) -> None:
        """The page then reads what is new, as it does after a lost connection."""
        self.tell(user, "changed", {"type": "changed"})

    def tell_all_changed(self) -> None:
        for user in self._pages:
            self.tell_changed(user)

    def sign_out(self, user: str, session: WebSession | None = None) -> None:
        """Ends the pages of that session, or of all the user's."""
        for page in self._pages.get(user, ()):
            if session is None or page.session.id == session.id:
                page.unsent, page.is_closed = {"signed_out": {"type": "signed_out"}}, True
                page.has_news.set()

    def close(self) -> None:
        """The browsers connect again by themselves."""
        for pages in self._pages.values():
            for page in pages:
                page.is_closed = True
                page.has_news.set()
