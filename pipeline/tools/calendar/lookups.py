"""The calendar's two read-only tools."""

from dataclasses import replace
from datetime import timedelta

from pipeline.tools.calendar import targets
from pipeline.tools.calendar.availability import Stretch, free_stretches, is_free, seating, working_windows
from pipeline.tools.calendar.planner import HORIZON, Planner
from pipeline.tools.calendar.request import CalendarRequest
from pipeline.tools.output import literal
from pipeline.tools.times.when import HOUR, When, in_minutes
from pipeline.tools.words import content_words

_DEFAULT_DAYS = 7
_MOST_DAYS_OF_ROOMS = 5


async def list_events(planner: Planner, request: CalendarRequest) -> tuple[str, CalendarRequest]:
    target, now, words = request.target, planner.now, planner.words
    when = target.when
    if request.guests and not await _names_an_own_event(planner, request):
        return await _busy_times(planner, request), request
    if when.names_a_time:
        windows = when.windows(now, 1)
        own = await planner.own_events(windows[0][0], windows[-1][1])
        events = [event for event in own if any(event.overlaps(*window) for window in windows)]
        period = _period(planner, when, windows)
        events = targets.best(target, events, now) or events
    else:
        own = await planner.own_events(now, now + HORIZON)
        # "When is the dentist?" looks further ahead than "What is coming up?"
        sought = targets.best(target, own, now) if target.words else []
        soon = [event for event in own if event.start < now + timedelta(days=_DEFAULT_DAYS)]
        events = sought or (own if target.place == 0 else soon)
        period = (
            words.say("ahead") if sought or target.place == 0 else words.say("next_days", days=_DEFAULT_DAYS)
        )
    if target.place in (0, -1) and events:
        events = [events[target.place]]
    text = words.say("events" if events else "no_events", period=period, events=words.numbered(events))
    return text, replace(request, shown=tuple(event.id for event in events))


async def _names_an_own_event(planner: Planner, request: CalendarRequest) -> bool:
    """A name may be part of a title in the asker's own calendar, as in "when is Tom's farewell?"."""
    words = request.target.words - content_words(" ".join(each.name for each in request.guests))
    own = await planner.own_events(planner.now, planner.now + HORIZON)
    return any(words & content_words(event.title) for event in own)


async def _busy_times(planner: Planner, request: CalendarRequest) -> str:
    """When other people are busy. It never says with what, with whom or where."""
    words, when = planner.words, request.target.when
    windows = when.windows(planner.now, 1 if when.names_a_time else _DEFAULT_DAYS)
    events = await planner.calendar.between(windows[0][0], windows[-1][1])
    events = [event for event in events if any(event.overlaps(*window) for window in windows)]
    period, lines = _period(planner, when, windows), []
    for person in request.guests:
        known = person.namesakes or ([(person.name, person.user)] if person.user else [])
        if not known:
            lines.append(words.say("cannot_see", name=literal(person.name)))
        for name, user in known:
            busy = dict.fromkeys(
                f"- {words.time(each.start, each.end)}" for each in events if each.involves(user)
            )
            lines.append(
                words.say(
                    "busy" if busy else "not_busy", name=literal(name), period=period, times="\n".join(busy)
                )
            )
    return "\n\n".join(lines)


def _period(planner: Planner, when: When, windows: list[Stretch]) -> str:
    if len(windows) == 1 and when.clock:
        return planner.words.time(*windows[0])
    first, last = (window[0].astimezone(planner.now.tzinfo).date() for window in (windows[0], windows[-1]))
    days = planner.words.days(*(when.span or (first, last)))
    return planner.words.say("part_of", days=days) if when.period and not when.clock else days


async def query_rooms(planner: Planner, request: CalendarRequest) -> tuple[str, CalendarRequest]:
    words, now = planner.words, planner.now
    rooms = seating(planner.rooms, request.seats)
    if not rooms:
        return words.say("no_room_so_large" if planner.rooms else "no_rooms", seats=request.seats), request
    when = request.when if request.when.names_a_time else in_minutes(now, 0).over(request.when)
    if when.clock and not when.span:
        is_past = (when.time_of_day or 0) < now.hour * HOUR + now.minute
        when = when.over(in_minutes(now, 24 * HOUR * is_past))
    windows = when.windows(now, 1) if when.clock else working_windows(when, now)
    if not windows:
        return words.say("no_free_room"), request
    parts = [
        await _free_rooms(planner, rooms, request.room, window, in_part=not when.clock)
        for window in windows[:_MOST_DAYS_OF_ROOMS]
    ]
    return "\n\n".join(parts), replace(request, when=when, any_free_time=True)


async def _free_rooms(
    planner: Planner, rooms: list[str], asked: str | None, window: Stretch, *, in_part: bool
) -> str:
    """Says nothing of whose event takes a room, or what it is."""
    words, events = planner.words, await planner.calendar.between(*window)
    lines = {}
    for room in rooms:
        line = "- " + words.say("room", room=literal(room), seats=planner.rooms[room])
        if is_free(room, window, events):
            lines[room] = line
        elif in_part and (stretches := free_stretches(room, window, events)):
            lines[room] = f"{line}: {words.joined(words.hours(*each) for each in stretches)}"
    time = words.time(*window)
    if asked in lines:
        return words.say("free_rooms", time=time, rooms=lines[asked])
    taken = words.say("room_is_taken", room=literal(asked)) + " " if asked else ""
    return taken + words.say(
        "free_rooms" if lines else "no_free_rooms", time=time, rooms="\n".join(lines.values())
    )
