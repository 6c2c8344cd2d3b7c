"""A press of Confirm or Cancel. The action runs once at most, and the reply says what became of it."""

import asyncio
from typing import Literal
from weakref import WeakValueDictionary

from pipeline.guard.scanner import Scanner
from pipeline.job import Draft, Job
from pipeline.request import Button, Refusal
from pipeline.store.conversations import Conversations
from pipeline.tools.calendar.changes import Changes
from pipeline.tools.calendar.request import CalendarRequest, Change
from pipeline.tools.company import CompanyTools
from pipeline.tools.loop import ToolAction
from pipeline.tools.output import redact, redact_markdown, shortened
from pipeline.tools.pending import Pending, PendingActions
from pipeline.tools.tool import Report, ToolFailed


def buttons_for(id: str) -> tuple[Button, ...]:
    return Button("confirm", id), Button("cancel", id)


class Confirmations:
    def __init__(
        self,
        pending: PendingActions,
        changes: Changes,
        company: CompanyTools,
        scanner: Scanner,
        conversations: Conversations,
    ) -> None:
        self._pending = pending
        self._changes = changes
        self._company = company
        self._scanner = scanner
        self._conversations = conversations
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def press(self, job: Job, button: Button) -> Draft:
        # One press at a time, so an action still marked as running was cut off by a crash or /stop.
        async with self._locks.setdefault(button.ref, asyncio.Lock()):
            pending = await self._pending.get(button.ref)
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
            if not await self._pending.settle(pending.id, state, job.trace.id):
                raise Refusal("stale_button")
        if pending.state == "cancelled" or (pending.state == "waiting" and not confirms):
            return Report(job.say("tools.cancelled"))
        if not confirms or pending.has_expired(job.request.received_at):
            return Report(job.say("tools.cut_off"))
        report = await self._carry_out(job, plan, again=pending.state == "running")
        await self._pending.finish(pending.id, report, job.trace.id)
        return report

    async def _carry_out(self, job: Job, plan: Change | ToolAction, *, again: bool) -> Report:
        if isinstance(plan, ToolAction):
            return (
                self._company.after_interruption(job, plan)
                if again
                else await self._company.carry_out(job, plan)
            )
        report = await self._changes.carry_out(job, plan, again=again)
        if plan.new and report.files:
            await self._pending.add(job, CalendarRequest("list_events", shown=(plan.new.id,)))
        return report

    async def _copy_typed_values(self, job: Job, asked_in: str) -> None:
        """A request made in a group is confirmed in private, whose vault lacks the values that were typed."""
        origin = await self._conversations.find(asked_in)
        if origin and origin[0].id != job.conversation.id:
            typed = "\n".join(origin[0].vault.typed_values())
            job.vault.admit(typed, origin[0].vault.find(typed))

    async def _draft(self, job: Job, report: Report) -> Draft:
        notifications = [(to, await redact(self._scanner, job, text)) for to, text in report.notifications]
        text = shortened(await redact_markdown(self._scanner, job, report.text))
        return Draft(text, private=True, files=report.files, notifications=tuple(notifications))
