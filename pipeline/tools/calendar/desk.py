"""Answers a calendar request. The model picks a tool and points at words; code does the rest."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import cast

from config.tools import CalendarTool, ToolSettings
from pipeline.guard import placeholders
from pipeline.guard.scanner import Scanner
from pipeline.guard.verdict import Kind
from pipeline.job import Draft, Job
from pipeline.messages import Message
from pipeline.request import Refusal
from pipeline.store.colleagues import Colleagues
from pipeline.tools.calendar import cues, lookups, recognition, targets
from pipeline.tools.calendar.changes import Changes
from pipeline.tools.calendar.event import Calendar
from pipeline.tools.calendar.followups import continued, inheriting
from pipeline.tools.calendar.menu import menu, offers
from pipeline.tools.calendar.narrowing import possible_tools
from pipeline.tools.calendar.people import Directory
from pipeline.tools.calendar.planner import Planner, Question
from pipeline.tools.calendar.said import Said
from pipeline.tools.calendar.understanding import understand
from pipeline.tools.calendar.wish import Change, Target, Wish
from pipeline.tools.calendar.wording import Wording
from pipeline.tools.picker import Picker
from pipeline.tools.schemas import problem_with
from pipeline.tools.sealing import seal_markdown
from pipeline.tools.tool import Json, ToolFailed
from pipeline.tools.zones import Zones

_END_OF_QUOTE = '"""\n\n'
_LONGEST_QUOTE = 1000
# Without a word for it, nothing is taken for a move or a search for a room.
_WITHOUT_CUES: tuple[CalendarTool, ...] = (
    "list_events",
    "create_event",
    "cancel_event",
    "notify_participants",
)
_NEED_A_MODEL = {"create_event", "notify_participants"}


@dataclass(frozen=True)
class CalendarDesk:
    settings: ToolSettings
    calendar: Calendar
    changes: Changes
    colleagues: Colleagues
    picker: Picker
    scanner: Scanner

    async def hear(self, job: Job, now: datetime) -> Said:
        """The asker's own words, without a quote or a file."""
        has_more = job.request.quote or job.request.attachments
        own = job.question.rpartition(_END_OF_QUOTE)[2] if has_more else job.question
        # Only the front that knows the asker as a colleague can deliver to the others.
        is_colleague = await self.colleagues.get(job.request.user) is not None
        reachable = await self.colleagues.everyone() if is_colleague else []
        directory = Directory(reachable, self.settings.teams, job.request.user)
        names = [value for kind, _, value in job.turn.findings if kind in (Kind.PERSON, Kind.ORG)]
        return Said(" ".join(own.split()), now, directory, self.settings.rooms, names)

    def follow_up(self, said: Said, earlier: Wish | Change) -> Wish | None:
        if isinstance(earlier, Wish):
            return continued(earlier, said, awaited=earlier.missing is not None)
        return earlier.wish if cues.YES.fullmatch(said.text) else continued(earlier.wish, said, awaited=True)

    async def recognises(self, job: Job, zones: Zones) -> bool:
        """Whether a request that the judge did not take for a calendar one plainly is."""
        if not (
            self.settings.calendar and recognition.is_worth_a_look(job.request.text, self.settings.rooms)
        ):
            return False
        said = await self.hear(job, await zones.now(job.request))
        if recognition.names_the_calendar_and_a_time(said):
            return True
        return await recognition.names_what_the_company_knows(said, self.calendar, job.request.user)

    async def wish(self, job: Job, said: Said, earlier: Wish | None) -> Wish | None:
        """None if the model finds that no tool fits."""
        if (call := await self._pick(job, said)) is None:
            return None
        wish = understand(call[0], said, call[1])
        if job.request.quote and job.request.quote.text:
            wish = _with_quote(wish, said, job.question.rpartition(_END_OF_QUOTE)[0])
        return inheriting(wish, earlier) if earlier else wish

    async def grant(self, job: Job, wish: Wish, now: datetime) -> tuple[Draft, Wish | Change]:
        job.raise_to_a("tools")
        if wish.tool not in self.settings.calendar:
            raise Refusal("tools.not_allowed", tool=f"`{wish.tool}`")
        if wish.tell and "notify_participants" not in self.settings.calendar:
            job.notice("tools.not_allowed", tool="`notify_participants`")
            wish = replace(wish, tell=False, message="")
        wish = replace(wish, title=self._storable(job, wish.title), message=_unnumbered(wish.message))
        words = Wording(job.request.language, now.tzinfo, now.year)
        planner = Planner(self.calendar, self.settings.rooms, words, now, job.request.user, job.trace.id)
        plan: Wish | Change
        try:
            if wish.tool in ("list_events", "query_rooms"):
                look_up = lookups.list_events if wish.tool == "list_events" else lookups.query_rooms
                text, plan = await look_up(planner, wish)
            else:
                plan = await planner.plan(wish)
                text = await self.changes.proposal(job, plan)
        except Question as question:
            text, plan = question.text, question.wish
        except ToolFailed:
            raise Refusal("calendar.unreachable") from None
        return Draft(await seal_markdown(self.scanner, job, text), private=True), plan

    async def _pick(self, job: Job, said: Said) -> tuple[CalendarTool, Json] | None:
        possible = possible_tools(said)
        is_settled = len(possible) == 1
        if is_settled and (possible[0] not in _NEED_A_MODEL or possible[0] not in self.settings.calendar):
            return possible[0], {}
        allowed = [tool for tool in possible or _WITHOUT_CUES if tool in self.settings.calendar]
        if not allowed:
            return None
        may_decline = not (possible or said.time.when.names_a_time or said.mentions)
        picked = await self.picker.pick(
            job, menu(self.settings.calendar, allowed, may_decline=may_decline), [Message("user", said.typed)]
        )
        if picked is None:
            return (possible[0], {}) if is_settled else None
        is_valid = not problem_with(picked.arguments, offers()[picked.name].parameters)
        known = offers()[picked.name].parameters["properties"]
        arguments = {name: value for name, value in picked.arguments.items() if is_valid and name in known}
        return cast(CalendarTool, picked.name), arguments

    def _storable(self, job: Job, title: str) -> str:
        """With its phone number or id restored, if any later conversation will mask that again."""
        restored = job.vault.restore(title)
        if restored == title:
            return title
        found = {each.value for each in self.scanner.scan(restored) if each.kind is not Kind.SECRET}
        hidden = (job.vault.restore(match[0]) for match in placeholders.ANY_STYLE.finditer(title))
        return restored if found.issuperset(hidden) else _unnumbered(title)


def _unnumbered(text: str) -> str:
    """In another conversation, a placeholder's number would stand for another value."""
    return placeholders.ANY_STYLE.sub(
        lambda match: placeholders.canonical(match).rpartition("_")[0] + "]", text
    )


def _with_quote(wish: Wish, said: Said, quoted: str) -> Wish:
    """For "book this" or "cancel this", in reply to a message that says when."""
    quote = replace(said, typed=" ".join(quoted.partition('"""')[2][:_LONGEST_QUOTE].split()))
    if wish.tool in ("create_event", "query_rooms"):
        return wish if quote.time.several else replace(wish, when=wish.when.over(quote.wanted_time()))
    return (
        replace(wish, target=replace(targets.describe(quote), every=False))
        if wish.target == Target()
        else wish
    )
