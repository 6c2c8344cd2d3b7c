"""Checks a request against the calendar, then proposes a change or asks a question. It never writes."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from pipeline.tools.calendar import targets
from pipeline.tools.calendar.availability import Stretch, is_free, seating, slots, working_windows
from pipeline.tools.calendar.event import Calendar, Event, Person
from pipeline.tools.calendar.request import CalendarRequest, Change, Missing, Target
from pipeline.tools.calendar.wording import Wording
from pipeline.tools.output import literal
from pipeline.tools.times.when import DAY, HOUR, Clock, NoSuchTime, When, on

HORIZON = timedelta(days=366)
_JUST_BEGUN = timedelta(minutes=15)
_MOST_CHOICES = 10
_LONGEST_EVENT = timedelta(days=1)
# An id of digits could be taken for a card or a phone number, and masked in the .ics file.
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


class NeedsAnswer(Exception):
    """The request lacks something. `text` asks for it, and `request` waits for the reply."""

    def __init__(self, request: CalendarRequest, missing: Missing, text: str) -> None:
        super().__init__(missing)
        self.request = replace(request, missing=missing)
        self.text = text


@dataclass(frozen=True)
class Planner:
    calendar: Calendar
    rooms: Mapping[str, int]
    names: Mapping[str, str]
    """Each colleague's name, by user id."""
    words: Wording
    now: datetime
    user: str
    trace: str

    async def plan(self, request: CalendarRequest) -> Change:
        """Raises NeedsAnswer."""
        old: list[Event] = []
        new = None
        if request.tool == "create_event":
            new = await self._booking(request)
        elif request.tool != "notify_participants" or not request.recipients:
            old = await self._described_events(request)
            # From here on the ids say which events are meant, so a follow-up cannot match others.
            target = Target(every=request.target.every)
            request = replace(request, shown=tuple(event.id for event in old), target=target)
            new = await self._moved(request, old[0]) if request.tool == "move_event" else None
        guests = [guest for event in ([new] if new else old) for guest in event.guests]
        recipients = self._recipients(request, guests) if request.tell else ()
        if request.tool == "notify_participants" and request.reminds:
            reminder = f"{self.words.say('reminder')} {request.message}" if request.message else ""
            request = replace(request, message=reminder or (self.words.say("do_not_forget") if old else ""))
            request = replace(request, reminds=not request.message)
        if request.tool == "notify_participants" and not request.message:
            raise self._ask(request, "message", "ask_message", people=self.words.names(recipients))
        return Change(request, str(self.now.tzinfo), tuple(old), new, recipients)

    async def own_events(self, start: datetime, end: datetime) -> list[Event]:
        """Those that the asker booked or is a guest of. To a guest, the organiser is listed as a guest."""

        def as_seen(event: Event) -> Event:
            if event.owner == self.user:
                return event
            organiser = Person(self.names.get(event.owner, self.words.say("a_colleague")), event.owner)
            others = (guest for guest in event.guests if guest.user != self.user)
            return replace(event, guests=(organiser, *others))

        return [as_seen(each) for each in await self.calendar.between(start, end) if each.involves(self.user)]

    async def _described_events(self, request: CalendarRequest) -> list[Event]:
        own = await self.own_events(self.now, self.now + HORIZON)
        found = targets.find(request.target, own, request.shown, self.now)
        if request.tool != "notify_participants":
            booked = [event for event in found.events if event.owner == self.user]
            invited = [event for event in found.events or own if event.owner != self.user]
            own = [event for event in own if event.owner == self.user]
            if invited and not booked and (found.events or not own):
                shown, organiser = self.words.event(invited[0]), literal(invited[0].guests[0].name)
                raise self._ask(request, "which", "not_yours", event=shown, name=organiser)
            found = replace(found, events=booked)
        if found.sure and len(found.events) <= (_MOST_CHOICES if request.tool == "cancel_event" else 1):
            return found.events
        choices = (found.events or own)[:_MOST_CHOICES]
        if request.tool == "notify_participants" and not found.events:
            raise self._ask(request, "who", "ask_who")
        name = "ask_which" if found.events else "ask_which_of_all" if own else "no_events_at_all"
        request = replace(request, shown=tuple(event.id for event in choices))
        raise self._ask(request, "which", name, events=self.words.numbered(choices))

    def _ask(self, request: CalendarRequest, missing: Missing, key: str, **values: object) -> NeedsAnswer:
        return NeedsAnswer(request, missing, self.words.say(key, **values))

    async def _booking(self, request: CalendarRequest) -> Event:
        id = hashlib.sha256(self.trace.encode()).hexdigest()[:20].translate(_DIGITS_AS_LETTERS)
        title = request.title or self.words.say("meeting")
        event = Event(id, self.user, title, self.now, self.now, guests=request.guests)
        return await self._scheduled(request, event, request.when, request.room)

    async def _moved(self, request: CalendarRequest, old: Event) -> Event:
        if not (request.shift_minutes or request.when.names_a_time or request.when.minutes or request.room):
            raise self._ask(request, "when", "ask_new_time", event=self.words.event(old))
        start = old.start.astimezone(self.now.tzinfo) + timedelta(minutes=request.shift_minutes)
        stays = replace(
            on(start.date()),
            clock=Clock(start.hour * HOUR + start.minute, certain=True),
            minutes=(old.end - old.start) // timedelta(minutes=1),
        )
        moved = replace(old, revision=old.revision + 1)
        return await self._scheduled(request, moved, request.when.over(stays), request.room or old.room)

    async def _scheduled(self, request: CalendarRequest, event: Event, when: When, room: str | None) -> Event:
        """At the time that was named, or at the first that suits the asker and a room."""
        people = max(request.seats, len(event.guests) + 1)
        rooms = [room] if room else seating(self.rooms, people) if request.any_room else []
        if request.any_room and not rooms:
            raise self._ask(request, "room", "no_room_so_large", seats=people)
        times = self._times(request, when)
        around = await self.calendar.between(times[0][0], times[-1][1])
        others = [each for each in around if each.id != event.id]
        for start, end in times:
            is_busy = any(each.involves(self.user) and each.overlaps(start, end) for each in others)
            free = [each for each in rooms if is_free(each, (start, end), others)]
            if (free or not rooms) and not (is_busy and len(times) > 1):
                return replace(event, start=start, end=end, room=free[0] if free else None)
        instead = [each for each in seating(self.rooms, people) if is_free(each, times[0], others)]
        if room and instead and len(times) == 1:
            names, time = self.words.joined(map(literal, instead)), self.words.time(*times[0])
            raise self._ask(request, "room", "ask_other_room", room=literal(room), time=time, rooms=names)
        raise self._ask(request, "when", "no_free_time" if len(times) > 1 else "no_free_room")

    def _times(self, request: CalendarRequest, when: When) -> list[Stretch]:
        try:
            exact = when.slot(self.now, HOUR)
        except NoSuchTime:
            raise self._ask(request, "when", "skipped_time") from None
        if exact:
            times = [exact]
        elif request.whole_period and when.day and not when.minutes:
            now = self.now.astimezone(UTC)
            times = [(max(start, now), end) for start, end in working_windows(when, self.now)]
        elif (request.any_free_time or (request.any_room and when.period)) and when.names_a_time:
            times = list(slots(working_windows(when, self.now), min(when.minutes or HOUR, DAY), self.now))
        else:
            name = "ask_hour" if when.day else "ask_day" if when.clock else "ask_when"
            raise self._ask(request, "when", name, day=when.day and self.words.day(when.day))
        if not times:
            raise self._ask(request, "when", "no_free_time")
        start, end = times[0]
        if start < self.now - _JUST_BEGUN:
            raise self._ask(request, "when", "past_time", time=self.words.time(start, end))
        if start > self.now + HORIZON or end - start > _LONGEST_EVENT:
            raise self._ask(request, "when", "beyond_limits")
        return times

    def _recipients(self, request: CalendarRequest, guests: Sequence[Person]) -> tuple[Person, ...]:
        people = tuple(dict.fromkeys(request.recipients or guests))
        if unclear := next((each for each in people if each.namesakes), None):
            names = self.words.joined(literal(name) for name, _ in unclear.namesakes)
            raise self._ask(request, "who", "ask_namesake", name=literal(unclear.name), people=names)
        if request.tool == "notify_participants" and not any(each.user for each in people):
            unknown = self.words.say("cannot_tell", people=self.words.names(people)) if people else ""
            raise NeedsAnswer(request, "who", f"{unknown} {self.words.say('ask_who')}".strip())
        return people
