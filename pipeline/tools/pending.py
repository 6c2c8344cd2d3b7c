"""Questions and confirmations that wait for their asker, across restarts."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from pipeline.job import Job
from pipeline.store.pending_rows import PendingRow, PendingRows, State
from pipeline.tools.calendar.request import CalendarRequest, Change
from pipeline.tools.loop import MissingArgument, ToolAction
from pipeline.tools.tool import Report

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
