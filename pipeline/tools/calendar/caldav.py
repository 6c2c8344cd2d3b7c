"""One collection on a CalDAV server inside the company (RFC 4791)."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta, tzinfo
from http import HTTPStatus
from urllib.parse import quote
from xml.etree import ElementTree

import httpx

from config.tools import CalDavSettings
from pipeline.tools.calendar import ics
from pipeline.tools.calendar.event import Event, RoomTaken
from pipeline.tools.tool import ToolFailed, required_secret
from pipeline.workers.locality import require_private_request
from pipeline.workers.protocol import WorkerError

log = logging.getLogger(__name__)
_NAMESPACE = "urn:ietf:params:xml:ns:caldav"
_QUERY = f"""<?xml version="1.0" encoding="utf-8"?>
<calendar-query xmlns="{_NAMESPACE}" xmlns:d="DAV:">
  <d:prop><calendar-data/></d:prop>
  <filter><comp-filter name="VCALENDAR"><comp-filter name="VEVENT">
    <time-range start="{{:%Y%m%dT%H%M%SZ}}" end="{{:%Y%m%dT%H%M%SZ}}"/>
  </comp-filter></comp-filter></filter>
</calendar-query>"""
# The server reads an event that names no time zone in its own zone, which may differ from ours.
_MARGIN = timedelta(days=1)


class CalDavCalendar:
    def __init__(self, settings: CalDavSettings, zone: tzinfo, timeout_s: float) -> None:
        password = required_secret(settings.password_env) if settings.password_env else ""
        self._zone = zone
        self._writing = asyncio.Lock()
        self._client = httpx.AsyncClient(
            base_url=str(settings.url),
            auth=(settings.username, password) if settings.username else None,
            timeout=timeout_s,
            # Apache adds "-gzip" to the ETag of a compressed reply, and then refuses it in If-Match.
            headers={"Accept-Encoding": "identity"},
            # Proxy variables are ignored, but SSL_CERT_FILE is not: a company may run its own authority.
            verify=httpx.create_ssl_context(),
            trust_env=False,
            event_hooks={"request": [require_private_request]},
        )

    async def aclose(self) -> None:
        await self._client.aclose()

    async def between(self, start: datetime, end: datetime) -> list[Event]:
        query = _QUERY.format((start - _MARGIN).astimezone(UTC), (end + _MARGIN).astimezone(UTC))
        response = await self._send("REPORT", "", query.encode(), {"Depth": "1", "Content-Type": "text/xml"})

        def read() -> list[Event]:
            try:
                found = ElementTree.fromstring(response.content).iter(f"{{{_NAMESPACE}}}calendar-data")
            except ElementTree.ParseError:
                raise _failure("its answer is not XML") from None
            texts = (each.text.encode() for each in found if each.text)
            return [event for text in texts for event in self._parse(text, (start, end))]

        events = (each for each in await asyncio.to_thread(read) if each.overlaps(start, end))
        return sorted(events, key=lambda event: event.start)

    async def get(self, id: str) -> Event | None:
        stored = await self._fetch(id)
        return next(iter(self._parse(stored.content)), None) if stored else None

    async def put(self, event: Event) -> None:
        async with self._writing:
            if await self._is_taken(event):
                raise RoomTaken
            if stored := await self._fetch(event.id):
                unchanged = {"If-Match": stored.headers.get("ETag", "*")}
                await self._store(event.id, ics.moved(stored.content, event), unchanged)
            else:
                await self._store(event.id, ics.for_server(event), {"If-None-Match": "*"})
            # CalDAV has no transactions. Of two programs that race, the later one sees the other and yields.
            if await self._is_taken(event):
                await (self._store(event.id, stored.content, {}) if stored else self.delete(event.id))
                raise RoomTaken

    async def delete(self, id: str) -> None:
        await self._send("DELETE", _path(id))

    async def _is_taken(self, event: Event) -> bool:
        return bool(event.room) and any(map(event.clashes_with, await self.between(event.start, event.end)))

    async def _fetch(self, id: str) -> httpx.Response | None:
        response = await self._send("GET", _path(id))
        return response if response.is_success else None

    async def _store(self, id: str, body: bytes, condition: dict[str, str]) -> None:
        await self._send(
            "PUT", _path(id), body, {"Content-Type": "text/calendar; charset=utf-8", **condition}
        )

    async def _send(
        self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> httpx.Response:
        try:
            response = await self._client.request(method, path, content=body, headers=headers)
        except (httpx.HTTPError, WorkerError) as error:
            raise _failure(type(error).__name__) from None
        is_absent = response.status_code == HTTPStatus.NOT_FOUND and method in ("GET", "DELETE")
        if not (response.is_success or is_absent):
            raise _failure(f"HTTP {response.status_code}")
        return response

    def _parse(self, stored: bytes, within: tuple[datetime, datetime] | None = None) -> list[Event]:
        try:
            return ics.parse(stored, self._zone, within)
        except (ValueError, KeyError):
            log.warning("An event on the CalDAV server cannot be read, and is left out")
            return []


def _path(id: str) -> str:
    return f"{quote(id, safe='')}.ics"


def _failure(reason: str) -> ToolFailed:
    log.warning("The CalDAV server cannot be used", extra={"error": reason})
    return ToolFailed(reason)
