"""Passes a message to the calendar or the company's tools, and stores what waits for the asker's reply."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from config.section import ConfigError
from config.settings import Settings
from config.tools import ToolSettings
from pipeline.guard.guard import Guard
from pipeline.policy.job import Draft, Job
from pipeline.policy.relay import RelayGate
from pipeline.request import Refusal
from pipeline.routing.dispatcher import WorkerDispatcher
from pipeline.store.colleagues import Colleagues
from pipeline.store.store import Store
from pipeline.tools.calendar import keywords, recognition
from pipeline.tools.calendar.changes import Changes
from pipeline.tools.calendar.embedded import EmbeddedCalendar
from pipeline.tools.calendar.event import Calendar
from pipeline.tools.calendar.handler import CalendarHandler
from pipeline.tools.calendar.request import CalendarRequest, Change
from pipeline.tools.company import CompanyTools, Writer
from pipeline.tools.loop import MissingArgument, ToolAction, ToolLoop
from pipeline.tools.pending import Confirmations, Pending, PendingActions, Plan, buttons_for
from pipeline.tools.picker import Picker
from pipeline.tools.times.reading import normalise
from pipeline.tools.tool import ToolFailed
from pipeline.tools.toolbox import Ranking, Similarity, Toolbox

LONGEST_REQUEST = 1000
_Outcome = tuple[Draft, Plan | None]


@dataclass(frozen=True)
class ToolAgent:
    calendar: CalendarHandler
    company: CompanyTools
    pending: PendingActions
    confirmations: Confirmations
    colleagues: Colleagues
    default_zone: ZoneInfo
    notices: list[str]
    """Problems with the settings, shown to the operator at start."""

    async def respond(self, job: Job) -> Draft | None:
        """None if the message is not for a tool."""
        request = job.request
        if request.press and request.press.kind in ("confirm", "cancel"):
            return await self.confirmations.press(job, request.press)
        if await self._judge_missed_the_calendar(job):
            job.verdict = replace(job.verdict, intent="calendar")
        is_wanted = request.mode == "do" or job.verdict.intent in ("calendar", "tool")
        earlier = outcome = None
        if 0 < len(request.text.strip()) <= LONGEST_REQUEST:
            if earlier := await self.pending.left_open(job):
                outcome = await self._follow_up(job, earlier)
            if is_wanted and not outcome:
                outcome = await self._new_request(job, earlier)
        if outcome:
            return await self._store_pending(job, *outcome)
        if is_wanted or (earlier and isinstance(earlier.plan, Change | ToolAction)):
            _report_nothing_ran(job)
        return None

    async def _judge_missed_the_calendar(self, job: Job) -> bool:
        """Never for the follow-up of an ordinary answer: only the judge can tell that from an edit."""
        settings = self.calendar.settings
        return (
            job.verdict.intent in ("query", "tool")
            and bool(settings.calendar)
            and not (job.verdict.leans and _follows_an_ordinary_answer(job))
            and recognition.is_worth_a_look(job.request.text, settings.rooms)
            and await self.calendar.recognises(job, await self._now(job))
        )

    async def _now(self, job: Job) -> datetime:
        """When the message was sent, in its chat's zone: "tomorrow" must not shift while it is queued."""
        name = await self.colleagues.timezone(job.request.chat)
        return datetime.fromtimestamp(job.request.received_at, ZoneInfo(name) if name else self.default_zone)

    async def _store_pending(self, job: Job, draft: Draft, plan: Plan | None) -> Draft:
        job.raise_to_a("tools")
        if plan:
            await self.pending.add(job, plan)
        needs_a_press = isinstance(plan, Change | ToolAction)
        return replace(draft, buttons=buttons_for(job.trace.id)) if needs_a_press else draft

    async def _follow_up(self, job: Job, earlier: Pending) -> _Outcome | None:
        """None if the message does not answer, correct or drop what the asker's last message left open."""
        plan, intent = earlier.plan, job.verdict.intent
        text, now = normalise(job.request.text), await self._now(job)
        is_awaited = not isinstance(plan, CalendarRequest) or plan.missing is not None
        if is_awaited and keywords.NEVER_MIND.fullmatch(text):
            await self.pending.settle(earlier.id, "cancelled", job.trace.id)
            return Draft(job.say("tools.cancelled"), private=True), None
        if isinstance(plan, MissingArgument):
            # The stored request holds placeholders, which only its own conversation can restore.
            is_here = earlier.chat == job.request.chat
            is_answer = is_here and intent in ("query", "tool") and "?" not in text
            return await self.company.respond(job, now, plan) if is_answer else None
        if isinstance(plan, ToolAction):
            if not keywords.YES.fullmatch(text):
                return None
            return Draft(job.say("tools.press_confirm"), buttons=buttons_for(earlier.id), private=True), None
        if (request := self.calendar.follow_up(await self.calendar.parse(job, now), plan)) is None:
            return None
        outcome = await self.calendar.handle(job, request, now)
        if intent != "calendar" and _narrows_nothing(plan, outcome[1]):
            return None
        # The corrected request gets a new Confirm button, so the old one must stop working.
        await self.pending.settle(earlier.id, "cancelled", job.trace.id)
        return outcome

    async def _new_request(self, job: Job, earlier: Pending | None) -> _Outcome | None:
        intent, now = job.verdict.intent, await self._now(job)
        parsed, is_forced = await self.calendar.parse(job, now), job.request.mode == "do"
        names_a_meeting = bool(parsed.room or keywords.SUBJECT.search(parsed.text))
        # /do is how the asker overrules the judge, so there the words count too.
        is_doubtful = is_forced and not (names_a_meeting or parsed.time.when.names_a_time)
        company_first = intent != "calendar" or is_doubtful or not self.calendar.settings.calendar
        if company_first and (outcome := await self.company.respond(job, now)):
            return outcome
        is_for_calendar = intent == "calendar" or (is_forced and (intent != "tool" or names_a_meeting))
        if is_for_calendar and not is_forced and _follows_an_ordinary_answer(job):
            is_for_calendar = not await self.calendar.is_edit_of_answer(job, parsed)
        if not is_for_calendar:
            return None
        shown = earlier.plan if earlier and isinstance(earlier.plan, CalendarRequest) else None
        if request := await self.calendar.interpret(job, parsed, shown):
            return await self.calendar.handle(job, request, now)
        return None if company_first else await self.company.respond(job, now)


def _follows_an_ordinary_answer(job: Job) -> bool:
    own = (turn for turn in reversed(job.conversation.turns) if turn.user == job.request.user)
    last = next((turn for turn in own if turn.trace != job.trace.id), None)
    return bool(last and last.answer and not last.private)


def _narrows_nothing(before: Plan, after: Plan) -> bool:
    """After "Which one?", a message that fits none of the events is about something else."""
    if not (isinstance(before, CalendarRequest) and isinstance(after, CalendarRequest)):
        return False
    return before.missing == after.missing == "which" and set(after.shown) >= set(before.shown)


def _report_nothing_ran(job: Job) -> None:
    """A model without tools answers next, and may claim to have done what was asked."""
    if job.request.mode == "do":
        is_long = len(job.request.text.strip()) > LONGEST_REQUEST
        raise Refusal("tools.too_long" if is_long else "tools.no_tool", limit=f"{LONGEST_REQUEST:,}")
    job.notice("tools.nothing_ran")


@asynccontextmanager
async def open_tools(
    settings: Settings,
    store: Store,
    dispatcher: WorkerDispatcher,
    guard: Guard,
    relay: RelayGate,
    similarity: Similarity | None = None,
) -> AsyncIterator[ToolAgent]:
    own, scanner = settings.tools, guard.scanner
    _check_workers(own, dispatcher)
    colleagues = store.colleagues
    zone = own.zone
    async with AsyncExitStack() as stack:
        calendar: Calendar = EmbeddedCalendar(store.calendar_events)
        notices = []
        if own.caldav:
            from pipeline.tools.calendar.caldav import CalDavCalendar  # Slow to import.

            calendar = CalDavCalendar(own.caldav, zone, own.timeout_s)
            stack.push_async_callback(calendar.aclose)
            notices += await _calendar_problems(calendar, datetime.now(zone))
        toolbox = Toolbox(own)
        stack.push_async_callback(toolbox.aclose)
        picker = Picker(dispatcher, own.picker)
        changes = Changes(calendar, colleagues, scanner, relay)
        ranking = Ranking(similarity, own.min_similarity)
        company = CompanyTools(
            toolbox, ranking, ToolLoop(picker, scanner), Writer(dispatcher, own.writer), scanner
        )
        pending = PendingActions(store.pending, own.confirm_minutes)
        yield ToolAgent(
            CalendarHandler(own, calendar, changes, colleagues, picker, scanner),
            company,
            pending,
            Confirmations(pending, changes, company, scanner, store.conversations),
            colleagues,
            zone,
            [*notices, *await toolbox.problems()],
        )


def _check_workers(settings: ToolSettings, dispatcher: WorkerDispatcher) -> None:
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
            "collection at a private address, its username and password, and SSL_CERT_FILE for your own CA."
        ]
    return []
