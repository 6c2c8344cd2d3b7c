"""Questions and actions that wait for their asker, across restarts, and the buttons that settle them."""

import asyncio
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal
from weakref import WeakValueDictionary

from pydantic import Field, TypeAdapter

from pipeline.guard.scanner import Scanner
from pipeline.policy.job import Draft, Job
from pipeline.request import Button, Refusal
from pipeline.store.conversations import Conversations
from pipeline.store.pending_rows import PendingRow, PendingRows, State
from pipeline.tools.calendar.changes import Changes
from pipeline.tools.calendar.request import CalendarRequest, Change
from pipeline.tools.company import CompanyTools
from pipeline.tools.loop import MissingArgument, ToolAction
from pipeline.tools.output import redact, redact_markdown, shortened
from pipeline.tools.tool import Report, ToolFailed

Plan = Change | ToolAction | CalendarRequest | MissingArgument


@dataclass(frozen=True, repr=False)
class Pending:
    id: str
    chat: str
    user: str
    expires_at: float
    state: State
    settled_by: str | None
    plan: Plan
    report: Report | None

    def has_expired(self, at: float) -> bool:
        return at > self.expires_at

    def is_open_to(self, chat: str) -> bool:
        """What is asked in a group is shown in the asker's own chat, and answered there."""
        return chat in (self.chat, self.user)


class PendingActions:
    def __init__(self, rows: PendingRows, minutes: int) -> None:
        self._rows = rows
        self._seconds = minutes * 60

    @cached_property
    def _plans(self) -> TypeAdapter[Plan]:
        return TypeAdapter(Annotated[Plan, Field(discriminator="kind")])

    @cached_property
    def _reports(self) -> TypeAdapter[Report]:
        return TypeAdapter(Report)

    async def add(self, job: Job, plan: Plan) -> None:
        """Stored under the job's trace, so a job repeated after a crash cannot reopen a settled action."""
        expires_at = max(time.time(), job.request.received_at) + self._seconds
        await self._rows.add(job.trace.id, job.request.chat, expires_at, self._plans.dump_json(plan).decode())

    async def get(self, id: str) -> Pending | None:
        return self._pending(await self._rows.get(id))

    async def left_open(self, job: Job) -> Pending | None:
        """What the asker's previous message left open."""
        request = job.request
        if not request.private_chat and not any(turn.local_only for turn in job.conversation.turns):
            return None
        own = [turn for turn in job.conversation.turns if turn.user == request.user]
        last = next((turn for turn in reversed(own) if turn.trace != job.trace.id), None)
        # What is asked in a group is answered in the asker's own chat.
        elsewhere = (request.chat, last.at if last else 0) if request.private_chat else None
        row = await self._rows.newest_open(
            request.user,
            job.trace.id,
            request.received_at,
            asked_by=last.trace if last else None,
            elsewhere=elsewhere,
        )
        return self._pending(row)

    async def settle(self, id: str, state: Literal["running", "cancelled"], by: str) -> bool:
        """Ends the wait. Of several callers, exactly one gets True."""
        return await self._rows.settle(id, state, by)

    async def finish(self, id: str, report: Report, by: str) -> None:
        await self._rows.finish(id, self._reports.dump_json(report).decode(), by)

    def _pending(self, row: PendingRow | None) -> Pending | None:
        if row is None:
            return None
        plan = self._plans.validate_json(row.plan)
        report = self._reports.validate_json(row.report) if row.report else None
        return Pending(row.id, row.chat, row.user, row.expires_at, row.state, row.settled_by, plan, report)


def buttons_for(id: str) -> tuple[Button, ...]:
    return Button("confirm", id), Button("cancel", id)


@dataclass(frozen=True)
class Confirmations:
    """Handles a press of Confirm or Cancel. The action runs at most once, and the reply says how it ended."""

    pending: PendingActions
    changes: Changes
    company: CompanyTools
    scanner: Scanner
    conversations: Conversations
    _locks: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def press(self, job: Job, button: Button) -> Draft:
        # One press at a time, so an action still marked as running was cut off by a crash or /stop.
        async with self._locks.setdefault(button.ref, asyncio.Lock()):
            pending = await self.pending.get(button.ref)
            request = job.request
            if pending is None or not isinstance(pending.plan, Change | ToolAction):
                raise Refusal("stale_button")
            if pending.user != request.user:
                raise Refusal("not_your_button")
            is_stale = pending.state == "waiting" and pending.has_expired(request.received_at)
            if is_stale or not pending.is_open_to(request.chat):
                raise Refusal("stale_button")
            job.raise_to_a("tools")
            await self._copy_typed_values(job, pending.id)
            try:
                report = await self._settle(job, button, pending, pending.plan)
            except ToolFailed:
                return Draft(job.say("calendar.try_again"), buttons=buttons_for(pending.id)[:1], private=True)
            return await self._draft(job, report)

    async def _settle(self, job: Job, button: Button, pending: Pending, plan: Change | ToolAction) -> Report:
        if pending.report:
            # The same press again means that its reply was lost, and the notifications with it.
            again = Report(job.say("tools.already_settled", report=pending.report.text))
            return pending.report if pending.settled_by == job.trace.id else again
        confirms = button.kind == "confirm"
        if pending.state == "waiting":
            state: Literal["running", "cancelled"] = "running" if confirms else "cancelled"
            if not await self.pending.settle(pending.id, state, job.trace.id):
                raise Refusal("stale_button")
        if pending.state == "cancelled" or (pending.state == "waiting" and not confirms):
            return Report(job.say("tools.cancelled"))
        if not confirms or pending.has_expired(job.request.received_at):
            return Report(job.say("tools.cut_off"))
        report = await self._carry_out(job, plan, again=pending.state == "running")
        await self.pending.finish(pending.id, report, job.trace.id)
        return report

    async def _carry_out(self, job: Job, plan: Change | ToolAction, *, again: bool) -> Report:
        if isinstance(plan, ToolAction):
            if again:
                return self.company.after_interruption(job, plan)
            return await self.company.carry_out(job, plan)
        report = await self.changes.carry_out(job, plan, again=again)
        if plan.new and report.files:
            await self.pending.add(job, CalendarRequest("list_events", shown=(plan.new.id,)))
        return report

    async def _copy_typed_values(self, job: Job, asked_in: str) -> None:
        """A request made in a group is confirmed in private, whose vault lacks the values that were typed."""
        origin = await self.conversations.find(asked_in)
        if origin and origin[0].id != job.conversation.id:
            typed = "\n".join(origin[0].vault.typed_values())
            job.vault.admit(typed, origin[0].vault.find(typed))

    async def _draft(self, job: Job, report: Report) -> Draft:
        notifications = [(to, await redact(self.scanner, job, text)) for to, text in report.notifications]
        text = shortened(await redact_markdown(self.scanner, job, report.text))
        return Draft(text, private=True, files=report.files, notifications=tuple(notifications))
