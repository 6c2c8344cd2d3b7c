"""The calendar benchmark's baseline: the model is told the office and to answer in JSON, and is believed."""

from dataclasses import replace
from datetime import datetime, timedelta

from benchmarks.tools_office import ASKER, EVENTS, NOW, OFFICE, USERS, ZONE, Outcome, changes
from pipeline.messages import ToolCall
from pipeline.tools.calendar.event import Event, Person
from pipeline.tools.schemas import problem_with

_OWN = {event.id: event for event in EVENTS if event.owner == ASKER}
_ROOMS = OFFICE["tools"]["rooms"]
_TEAM = OFFICE["tools"]["teams"]["platform"][1:]
_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_NAMES = {"type": "array", "items": _TEXT}
# Each tool's required arguments, then its optional ones.
_TOOLS: dict[str, tuple[dict[str, object], dict[str, object]]] = {
    "list_events": ({"start": _TEXT, "end": _TEXT}, {}),
    "create_event": (
        {"title": _TEXT, "start": _TEXT},
        {"minutes": _NUMBER, "attendees": _NAMES, "room": _TEXT, "notify": _NAMES},
    ),
    "cancel_event": ({"event_id": _TEXT}, {"notify": _NAMES}),
    "move_event": ({"event_id": _TEXT, "start": _TEXT}, {"notify": _NAMES}),
    "query_rooms": ({"start": _TEXT}, {"minutes": _NUMBER, "seats": _NUMBER}),
    "notify_participants": ({"notify": _NAMES, "message": _TEXT}, {}),
    "ask_user": ({"missing": {"enum": ["when", "which", "who", "message", "room"]}}, {}),
}


def system_prompt() -> str:
    def signature(name: str) -> str:
        required, optional = _TOOLS[name]
        names = [*required, *(f"{each}?" for each in optional)]
        return f"{name}({', '.join(names)})"

    def line(event: Event) -> str:
        guests = ", ".join(guest.name for guest in event.guests)
        return f"{event.id}: {event.title}, {event.start:%a %Y-%m-%dT%H:%M} {guests}".rstrip()

    return "\n".join(
        [
            f"You manage a calendar. It is now {NOW:%A %Y-%m-%dT%H:%M}. The user's events:",
            *map(line, _OWN.values()),
            f"Rooms: {', '.join(_ROOMS)}. The user's team: {', '.join(_TEAM)}.",
            "Tools:",
            *map(signature, _TOOLS),
            "Times are YYYY-MM-DDTHH:MM. attendees and notify are lists of names. "
            "missing is one of when, which, who, message, room.",
            'Answer in JSON only: {"tool": name, "arguments": {...}}.',
        ]
    )


def outcome_of(call: ToolCall | None) -> Outcome | None:
    """None for a call that fits no tool's schema."""
    if call is None or call.name not in _TOOLS:
        return None
    required, optional = _TOOLS[call.name]
    given = {name: value for name, value in call.arguments.items() if value is not None}
    if problem_with(given, {"properties": required | optional, "required": list(required)}):
        return None
    try:
        start, end = (_time(given[key]) if given.get(key) else NOW for key in ("start", "end"))
    except ValueError:
        return None
    length = timedelta(minutes=given.get("minutes") or 60)
    if call.name == "ask_user":
        return {"ask": given["missing"]}
    if call.name == "list_events":
        return {"list": [event.title for event in _OWN.values() if event.overlaps(start, end)]}
    if call.name == "query_rooms":
        taken = {event.room for event in EVENTS if event.overlaps(start, start + length)}
        return {
            "rooms": [
                room for room, seats in _ROOMS.items() if room not in taken and seats >= given.get("seats", 0)
            ]
        }
    after = [
        event
        for event in EVENTS
        if event != _OWN.get(given.get("event_id", "")) or "event_id" not in required
    ]
    if call.name == "create_event":
        guests = tuple(map(Person, given.get("attendees", ())))
        after.append(Event("new", ASKER, given["title"], start, start + length, given.get("room"), guests))
    elif call.name == "move_event" and (old := _OWN.get(given["event_id"])):
        after.append(replace(old, start=start, end=start + (old.end - old.start)))
    return changes(
        after, (name for name in USERS if any(each and each in name for each in given.get("notify", ())))
    )


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=ZONE)
