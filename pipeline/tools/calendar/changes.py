"""Describes a change for the asker to confirm, and carries it out afterwards."""

from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from config.texts import Language
from pipeline.guard.scanner import Scanner
from pipeline.policy.job import Job
from pipeline.policy.relay import RelayGate
from pipeline.store.colleagues import Colleagues
from pipeline.tools.calendar.event import Calendar, Event, Person, RoomTaken
from pipeline.tools.calendar.request import Change
from pipeline.tools.calendar.wording import Wording
from pipeline.tools.output import literal, redact
from pipeline.tools.tool import Report


@dataclass(frozen=True)
class Changes:
    calendar: Calendar
    colleagues: Colleagues
    scanner: Scanner
    relay: RelayGate

    async def proposal(self, job: Job, change: Change) -> str:
        words, request, new = (
            _wording(job, job.request.language, ZoneInfo(change.zone)),
            change.request,
            change.new,
        )
        reachable = [each for each in change.recipients if each.user]
        lines = [] if request.tool == "notify_participants" else [words.change(change, "ask")]
        if reachable:
            name = "ask_to_send" if request.message else "will_tell"
            lines.append(words.say(name, people=words.names(reachable), message=literal(request.message)))
        if request.tool == "notify_participants" and change.old:
            lines.append(words.say("concerns", event=words.event(change.old[0])))
        if unknown := [each for each in change.recipients if not each.user]:
            lines.append(words.say("cannot_tell", people=words.names(unknown)))
        if request.tell and not change.recipients:
            lines.append(words.say("nobody_to_tell"))
        if new and not change.old and (invited := [each for each in new.guests if each.user]):
            lines.append(words.say("will_see", people=words.names(invited)))
        if new:
            during = [
                each for each in await self.calendar.between(new.start, new.end) if each.involves(new.owner)
            ]
            lines += [words.say("overlaps", event=words.event(each)) for each in during if each.id != new.id]
            lines += [words.say("only_once")] * request.repeats + [
                words.say("zone", zone=literal(change.zone))
            ]
        return "\n\n".join(lines)

    async def carry_out(self, job: Job, change: Change, *, again: bool) -> Report:
        """Safe to do `again` after an interruption. Raises ToolFailed."""
        words, new = _wording(job, job.request.language, ZoneInfo(change.zone)), change.new
        tool = change.request.tool
        for seen in change.old:
            current = await self.calendar.get(seen.id)
            is_done = again and (current is None if tool == "cancel_event" else _is_same(current, new))
            if not (is_done or _is_same(current, seen)):
                return Report(words.say("changed_meanwhile", event=words.event(seen)))
        if new:
            try:
                await self.calendar.put(new)
            except RoomTaken:
                return Report(words.say("taken_meanwhile", room=literal(new.room or "")))
        elif tool == "cancel_event":
            for event in change.old:
                await self.calendar.delete(event.id)
        lines = [] if tool == "notify_participants" else [words.change(change, "did")]
        told = [(each, each.user) for each in change.recipients if each.user]
        if told:
            lines.append(words.say("telling", people=words.names(person for person, _ in told)))
        return Report(
            "\n\n".join(lines),
            (("event.ics", await self._file(job, new)),) if new else (),
            tuple([(user, await self._notification(job, change, person, user)) for person, user in told]),
        )

    async def _notification(self, job: Job, change: Change, person: Person, user: str) -> str:
        reader, sender = await self.colleagues.get(user), await self.colleagues.get(job.request.user)
        own_zone = await self.colleagues.timezone(user)
        zone = ZoneInfo(own_zone or change.zone)
        words = _wording(job, reader.language if reader else job.request.language, zone)
        lines = [words.say("from", name=literal(sender.name) if sender else words.say("a_colleague"))]
        if change.request.message:
            lines.append(literal(change.request.message))
        if change.request.tool == "notify_participants":
            lines += [words.say("concerns", event=words.event(each)) for each in change.old]
        else:
            if not change.request.recipients and not change.new:
                # Of several cancelled events, a guest hears only of their own.
                change = replace(change, old=tuple(each for each in change.old if person in each.guests))
            lines += [words.change(change, "did"), words.say("zone", zone=literal(zone.key))]
        return "\n\n".join(lines)

    async def _file(self, job: Job, event: Event) -> str:
        from pipeline.tools.calendar import ics  # Slow to import.

        async def shown(text: str) -> str:
            # Filtered here, because iCalendar wraps long lines and the gate would miss a value cut in two.
            return self.relay.relay(await redact(self.scanner, job, text), job.vault)

        guests = tuple([Person(await shown(guest.name)) for guest in event.guests])
        return ics.for_import(replace(event, title=await shown(event.title), guests=guests))


def _wording(job: Job, language: Language, zone: ZoneInfo) -> Wording:
    return Wording(language, zone, datetime.fromtimestamp(job.request.received_at, zone).year)


def _is_same(current: Event | None, seen: Event | None) -> bool:
    facts = [each and (each.owner, each.start, each.end, each.room) for each in (current, seen)]
    return current is not None and facts[0] == facts[1]
