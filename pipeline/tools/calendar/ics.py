"""Events as iCalendar text."""

from datetime import UTC, date, datetime, time, tzinfo
from urllib.parse import quote, unquote

import icalendar
import recurring_ical_events

from pipeline.guard.cleaning import clean
from pipeline.tools.calendar.event import Event, Person

_OWNER = "X-SLUICE-OWNER"
_GUEST = "X-SLUICE-GUEST"


def for_import(event: Event) -> str:
    """For the asker's own calendar app. It holds no Telegram id."""
    return _written(_calendar(event)).decode()


def for_server(event: Event) -> bytes:
    """Guests are no ATTENDEEs, to whom a server would send mail that nobody confirmed."""
    calendar = _calendar(event)
    calendar.events[0].add(_OWNER, quote(event.owner))
    for guest in event.guests:
        calendar.events[0].add(_GUEST, f"{quote(guest.user or '')}:{quote(guest.name)}")
    return _written(calendar)


def moved(stored: bytes, event: Event) -> bytes:
    """Keeps whatever another program has added to the event."""
    calendar = icalendar.Calendar.from_ical(stored)
    _place(calendar.events[0], event)
    return _written(calendar)


def parse(stored: bytes, zone: tzinfo, within: tuple[datetime, datetime] | None = None) -> list[Event]:
    """`zone` is for times that name none. A series is expanded `within`, and has no owner."""
    calendar = icalendar.Calendar.from_ical(stored)
    is_series = any("RRULE" in each or "RDATE" in each for each in calendar.events)
    found = calendar.events
    if within and is_series:
        found = recurring_ical_events.of(calendar).between(*(edge.astimezone(zone) for edge in within))
    return [
        Event(
            str(each["UID"]),
            "" if is_series else unquote(str(each.get(_OWNER, ""))),
            clean(str(each.get("SUMMARY", ""))),
            _instant(each.start, zone),
            _instant(each.end, zone),
            clean(str(each.get("LOCATION", ""))).strip() or None,
            _guests(each),
            each.sequence,
        )
        for each in found
        if each.get("STATUS") != "CANCELLED"
    ]


def _written(calendar: icalendar.Calendar) -> bytes:
    return bytes(calendar.to_ical())


def _calendar(event: Event) -> icalendar.Calendar:
    component = icalendar.Event()
    component.add("UID", event.id)
    component.add("SUMMARY", event.title)
    if event.guests:
        component.add("DESCRIPTION", ", ".join(guest.name for guest in event.guests))
    _place(component, event)
    calendar = icalendar.Calendar()
    calendar.add("VERSION", "2.0")
    calendar.add("PRODID", "-//Sluice//EN")
    calendar.add_component(component)
    return calendar


def _place(component: icalendar.Event, event: Event) -> None:
    values = {
        "DTSTAMP": datetime.now(UTC),
        "DTSTART": event.start.astimezone(UTC),
        "DTEND": event.end.astimezone(UTC),
        "DURATION": None,
        "LOCATION": event.room,
        "SEQUENCE": event.revision,
    }
    for name, value in values.items():
        component.pop(name, None)
        if value is not None:
            component.add(name, value)


def _instant(moment: date, zone: tzinfo) -> datetime:
    exact = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    return exact.replace(tzinfo=exact.tzinfo or zone).astimezone(UTC)


def _guests(component: icalendar.Event) -> tuple[Person, ...]:
    lines = component.get(_GUEST, [])
    parts = (str(line).partition(":") for line in (lines if isinstance(lines, list) else [lines]))
    return tuple(Person(unquote(name), unquote(user) or None) for user, _, name in parts)
