"""The invented office of the calendar benchmark, and what came of a request made in it."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pipeline.events import Answer
from pipeline.request import Request
from pipeline.sluice import Sluice
from pipeline.tools.calendar.embedded import EmbeddedCalendar
from pipeline.tools.calendar.event import Calendar, Event, Person
from pipeline.tools.calendar.request import CalendarRequest
from pipeline.tools.pending import PendingActions

DATA = Path(__file__).parent / "tools_data"
OFFICE = tomllib.loads((DATA / "office.toml").read_text(encoding="utf-8"))
ZONE = ZoneInfo(OFFICE["tools"]["timezone"])
NOW = OFFICE["now"].replace(tzinfo=ZONE)
USERS = {name: str(number) for number, name in enumerate(OFFICE["people"], 1)}
ASKER = USERS[OFFICE["people"][0]]

Outcome = dict[str, Any]
"""In the form of a label: `book`, `move`, `cancel`, `told`, `list`, `rooms` or `ask`, with its details."""


def at(text: str) -> datetime:
    return datetime.fromisoformat(f"{NOW.year}-{text}").replace(tzinfo=ZONE)


EVENTS = [
    Event(
        f"event-{number}",
        USERS.get(each.get("owner"), ASKER),
        each["title"],
        at(each["at"]),
        at(each["at"]) + timedelta(minutes=each["minutes"]),
        each.get("room"),
        tuple(Person(name, USERS[name]) for name in each.get("guests", ())),
    )
    for number, each in enumerate(OFFICE["events"], 1)
]


async def furnish(sluice: Sluice, calendar: Calendar) -> None:
    for name, user in USERS.items():
        await sluice.colleagues.remember(user, name, None, "en")
    for event in await everything(calendar):
        await calendar.delete(event.id)
    for event in EVENTS:
        await calendar.put(event)


async def everything(calendar: Calendar) -> list[Event]:
    return await calendar.between(NOW - timedelta(days=400), NOW + timedelta(days=400))


async def make_request(sluice: Sluice, text: str) -> tuple[Answer, Outcome]:
    """In a fresh office and conversation. Presses Confirm if it is offered."""
    calendar = EmbeddedCalendar(sluice.store.calendar_events)
    await furnish(sluice, calendar)
    await sluice.store.conversations.end(ASKER, "")
    before = await everything(calendar)
    answer = await sluice.responder.answer(
        Request(ASKER, ASKER, text, private_chat=True, received_at=NOW.timestamp())
    )
    if answer.notifications or await everything(calendar) != before:
        return answer, {"unconfirmed_write": True}
    if confirm := next((each for each in answer.buttons if each.kind == "confirm"), None):
        done = await sluice.responder.answer(
            Request(ASKER, ASKER, press=confirm, received_at=NOW.timestamp())
        )
        told = [name for name, user in USERS.items() if user in {each.user for each in done.notifications}]
        return answer, changes(await everything(calendar), told)
    pending = await PendingActions(sluice.store.pending, 1).get(answer.trace.id)
    if pending is None or not isinstance(request := pending.plan, CalendarRequest):
        return answer, {}
    if request.missing:
        return answer, {"ask": request.missing}
    if request.tool == "list_events":
        return answer, {"list": [each.title for each in EVENTS if f"“{each.title}”" in answer.text]}
    return answer, {"rooms": [room for room in OFFICE["tools"]["rooms"] if f"- {room}" in answer.text]}


def changes(after: Sequence[Event], told: Iterable[str]) -> Outcome:
    outcome: Outcome = {"told": list(told)}
    outcome["cancel"] = [old.title for old in EVENTS if all(old.id != each.id for each in after)]
    for event in after:
        if event not in EVENTS:
            old = next((each for each in EVENTS if each.id == event.id), None)
            outcome["move" if old else "book"] = f"{event.start.astimezone(ZONE):%m-%d %H:%M}"
            outcome["minutes"] = (event.end - event.start) // timedelta(minutes=1)
            guests = [guest.name for guest in event.guests]
            outcome |= {"event": old.title} if old else {"room": event.room, "guests": guests}
    return {key: value for key, value in outcome.items() if value}


def is_right(outcome: Outcome, label: Mapping[str, Any]) -> bool:
    """All that the label says happened, and nothing else. An event lasts an hour unless it says otherwise."""
    if label.get("refuse"):
        return outcome.keys() <= {"ask", "list", "rooms"}
    wanted = {key: value for key, value in label.items() if value or key in ("list", "rooms")}
    del wanted["say"]
    if "book" in wanted or "move" in wanted:
        wanted.setdefault("minutes", 60)
    return outcome.keys() == wanted.keys() and all(_fits(key, outcome[key], wanted[key]) for key in wanted)


def _fits(key: str, got: Any, wanted: Any) -> bool:
    if isinstance(wanted, list):
        return len(got) == len(wanted) and all(any(part in each for each in got) for part in wanted)
    return bool(got == wanted or (key, wanted) == ("room", "any"))
