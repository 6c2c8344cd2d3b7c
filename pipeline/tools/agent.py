"""The tool agent: decides whether a request is for a tool, and keeps what waits for the asker."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime

from config.section import ConfigError
from config.settings import Settings
from config.tools import ToolSettings
from pipeline.guard.guard import Guard
from pipeline.guard.verdict import Intent
from pipeline.job import Draft, Job
from pipeline.policy.relay import RelayGate
from pipeline.request import Refusal
from pipeline.routing.dispatcher import Dispatcher
from pipeline.store.store import Store
from pipeline.tools.calendar import cues
from pipeline.tools.calendar.changes import Changes
from pipeline.tools.calendar.desk import CalendarDesk
from pipeline.tools.calendar.embedded import EmbeddedCalendar
from pipeline.tools.calendar.event import Calendar
from pipeline.tools.calendar.recognition import speaks_of_meetings
from pipeline.tools.calendar.wish import Change, Wish
from pipeline.tools.company import CompanyTools
from pipeline.tools.confirmations import Confirmations, buttons_for
from pipeline.tools.loop import Gap, Loop, ToolAction
from pipeline.tools.pending import Pending, PendingActions, Plan
from pipeline.tools.picker import Picker
from pipeline.tools.times.reading import plain
from pipeline.tools.tool import ToolFailed
from pipeline.tools.toolbox import Ranking, Similarity, Toolbox
from pipeline.tools.writer import Writer
from pipeline.tools.zones import Zones

LONGEST_REQUEST = 1000
_Outcome = tuple[Draft, Plan | None]


@dataclass(frozen=True)
class ToolAgent:
    desk: CalendarDesk
    company: CompanyTools
    pending: PendingActions
    confirmations: Confirmations
    zones: Zones
    notices: list[str]
    """For the operator, at start."""

    async def respond(self, job: Job) -> Draft | None:
        """None for an ordinary question."""
        request = job.request
        if request.press and request.press.kind in ("confirm", "cancel"):
            return await self.confirmations.press(job, request.press)
        intent = job.verdict.intent
        if intent in ("query", "tool") and await self.desk.recognises(job, self.zones):
            intent = "calendar"
        if intent == "calendar":
            job.keep_local("tools")
        is_wanted = request.mode == "do" or intent in ("calendar", "tool")
        earlier = outcome = None
        if 0 < len(request.text.strip()) <= LONGEST_REQUEST:
            if earlier := await self.pending.just_asked(job):
                outcome = await self._follow_up(job, intent, earlier)
            if is_wanted and not outcome:
                outcome = await self._new_request(job, intent, earlier)
        if outcome:
            return await self._await_the_asker(job, *outcome)
        if is_wanted or (earlier and isinstance(earlier.plan, Change | ToolAction)):
            _say_that_nothing_ran(job)
        return None

    async def _await_the_asker(self, job: Job, draft: Draft, plan: Plan | None) -> Draft:
        if plan:
            await self.pending.add(job, plan)
        needs_a_press = isinstance(plan, Change | ToolAction)
        return replace(draft, buttons=buttons_for(job.trace.id)) if needs_a_press else draft

    async def _follow_up(self, job: Job, intent: Intent, earlier: Pending) -> _Outcome | None:
        plan, text, now = earlier.plan, plain(job.request.text), await self.zones.now(job.request)
        is_awaited = not isinstance(plan, Wish) or plan.missing is not None
        if is_awaited and cues.NEVER_MIND.fullmatch(text):
            await self.pending.settle(earlier.id, "cancelled", job.trace.id)
            return Draft(job.say("tools.cancelled"), private=True), None
        if isinstance(plan, Gap):
            # Its placeholders mean nothing in another conversation.
            is_here = earlier.chat == job.request.chat
            is_answer = is_here and intent in ("query", "tool") and "?" not in text
            return await self.company.respond(job, now, plan) if is_answer else None
        if isinstance(plan, ToolAction):
            if not cues.YES.fullmatch(text):
                return None
            return Draft(job.say("tools.press_confirm"), buttons=buttons_for(earlier.id), private=True), None
        if (wish := self.desk.follow_up(await self.desk.hear(job, now), plan)) is None:
            return None
        outcome = await self.desk.grant(job, wish, now)
        if intent != "calendar" and _narrows_nothing(plan, outcome[1]):
            return None
        # The old Confirm must not work beside the new one.
        await self.pending.settle(earlier.id, "cancelled", job.trace.id)
        return outcome

    async def _new_request(self, job: Job, intent: Intent, earlier: Pending | None) -> _Outcome | None:
        now = await self.zones.now(job.request)
        if intent != "calendar" and (outcome := await self.company.respond(job, now)):
            return outcome
        said = await self.desk.hear(job, now)
        may_be_calendar = self.desk.settings.calendar and (intent != "tool" or speaks_of_meetings(said))
        shown = earlier.plan if earlier and isinstance(earlier.plan, Wish) else None
        if may_be_calendar and (wish := await self.desk.wish(job, said, shown)):
            return await self.desk.grant(job, wish, now)
        return await self.company.respond(job, now) if intent == "calendar" else None


def _narrows_nothing(before: Plan, after: Plan) -> bool:
    """After "Which one?", a message that fits none of the events is about something else."""
    if not (isinstance(before, Wish) and isinstance(after, Wish)):
        return False
    return before.missing == after.missing == "which" and set(after.shown) >= set(before.shown)


def _say_that_nothing_ran(job: Job) -> None:
    """The ordinary model answers next, and may well say "Done!"."""
    if job.request.mode == "do":
        is_long = len(job.request.text.strip()) > LONGEST_REQUEST
        raise Refusal("tools.too_long" if is_long else "tools.no_tool", limit=f"{LONGEST_REQUEST:,}")
    job.notice("tools.nothing_ran")


@asynccontextmanager
async def open_tools(
    settings: Settings,
    store: Store,
    dispatcher: Dispatcher,
    guard: Guard,
    relay: RelayGate,
    similarity: Similarity | None = None,
) -> AsyncIterator[ToolAgent]:
    own, scanner = settings.tools, guard.scanner
    _check_workers(own, dispatcher)
    colleagues = store.colleagues
    zones = Zones(colleagues, own.timezone)
    async with AsyncExitStack() as stack:
        calendar: Calendar = EmbeddedCalendar(store.calendar_events)
        notices = []
        if own.caldav:
            from pipeline.tools.calendar.caldav import CalDavCalendar  # Slow to import.

            calendar = CalDavCalendar(own.caldav, zones.default, own.timeout_s)
            stack.push_async_callback(calendar.aclose)
            notices += await _calendar_problems(calendar, datetime.now(zones.default))
        toolbox = Toolbox(own)
        stack.push_async_callback(toolbox.aclose)
        picker = Picker(dispatcher, own.picker)
        changes = Changes(calendar, colleagues, scanner, relay)
        ranking = Ranking(similarity, own.min_similarity)
        company = CompanyTools(
            toolbox, ranking, Loop(picker, scanner), Writer(dispatcher, own.writer), scanner
        )
        pending = PendingActions(store.pending, own.confirm_minutes)
        yield ToolAgent(
            CalendarDesk(own, calendar, changes, colleagues, picker, scanner),
            company,
            pending,
            Confirmations(pending, changes, company, scanner, store.conversations),
            zones,
            [*notices, *await toolbox.problems()],
        )


def _check_workers(settings: ToolSettings, dispatcher: Dispatcher) -> None:
    local = [name for name, pool in dispatcher.pools.items() if pool.profile.zone == "local"]
    for key, name in (("picker", settings.picker), ("writer", settings.writer)):
        if name and name not in local:
            raise ConfigError(f"tools.{key} must name a local worker. These exist: {', '.join(local)}.")


async def _calendar_problems(calendar: Calendar, now: datetime) -> list[str]:
    try:
        await calendar.between(now, now)
    except ToolFailed as failure:
        return [
            f"The CalDAV server cannot be used ({failure}). Check that tools.caldav.url is a calendar "
            "collection at a private address, and its username and password."
        ]
    return []
