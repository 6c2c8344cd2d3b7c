"""Staff's reports of a wrong level, and what an admin makes of them."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from pipeline.admin.glossary_editor import GlossaryEditor
from pipeline.events import Relayed
from pipeline.guard.glossary import Glossary
from pipeline.guard.glossary_edits import STRENGTH, Loss, add_row
from pipeline.guard.glossary_rows import make_row, refusal
from pipeline.guard.verdict import SEALED_KINDS, Level
from pipeline.policy.relay import RelayGate
from pipeline.store.conversations import WEB_THREAD
from pipeline.store.reports import FiledReport
from pipeline.store.store import Store

_SUGGESTIONS = 6


@dataclass(frozen=True, repr=False)
class Report:
    trace: str
    chat: str
    user: str
    at: float
    level: Level
    wanted: Level
    text: Relayed
    suggestions: tuple[tuple[str, str], ...]
    """Term and glossary kind: the entries that one press would add."""
    from_web: bool


class Reports:
    """A report lives as long as its turn."""

    def __init__(self, store: Store, relay: RelayGate, glossary: Glossary, editor: GlossaryEditor) -> None:
        self._store = store
        self._relay = relay
        self._glossary = glossary
        self._editor = editor

    async def file(self, trace: str, user: str, wanted: Level) -> Report | None:
        """None unless the turn is this user's own."""
        await self._store.reports.add(trace, user, wanted)
        report = await self.get(trace)
        return report if report and report.user == user else None

    async def get(self, trace: str) -> Report | None:
        """None once it is closed."""
        return next(iter(await self._open(trace)), None)

    async def pending(self) -> list[Report]:
        return await self._open()

    async def to_glossary(
        self, trace: str, term: str, kind: str, *, by: str, accepted: Collection[Loss] = ()
    ) -> None:
        """Raises Unconfirmed before it allows a term, and GlossaryError if it would lower a listed name."""
        row = make_row(term, kind, "")
        await asyncio.to_thread(self._glossary.refresh)
        listed = await asyncio.to_thread(self._glossary.terms.kind_of, row.term)
        if listed and STRENGTH[listed] > STRENGTH[row.kind]:
            raise refusal("listed_as_more_private")
        await self._editor.apply("add", add_row(row), by=by, accepted=accepted, report=trace)
        await self.close(trace, "glossary", by=by)

    async def to_case(self, trace: str, *, by: str) -> None:
        """Keeps the message as an evaluation case, encrypted, until its chat is forgotten."""
        found = await self._store.conversations.find(trace)
        if found and (report := await self.get(trace)):
            await self._store.cases.add(trace, report.chat, found[1].typed.content, report.wanted)
            await self.close(trace, "case", by=by)

    async def close(self, trace: str, outcome: Literal["glossary", "case", "dismissed"], *, by: str) -> None:
        await self._store.reports.close(trace, outcome)
        chat = reported.chat if (reported := await self._store.traces.get(trace)) else ""
        await self._store.ledger.record_change("report", by=by, chat=chat, report=trace, to=outcome)

    async def _open(self, trace: str | None = None) -> list[Report]:
        filed = await self._store.reports.still_open(trace)
        return [report for each in filed if (report := await self._report(each))]

    async def _report(self, filed: FiledReport) -> Report | None:
        if (found := await self._store.conversations.find(filed.trace)) is None:
            return None
        conversation, turn = found
        wanted = filed.wanted
        suggestions = [
            (value, _suggested_kind(kind, wanted))
            for kind, _, value in turn.findings
            if kind not in SEALED_KINDS
        ]
        text = await asyncio.to_thread(self._relay.relay, turn.question.content, conversation.vault)
        return Report(
            turn.trace,
            conversation.chat,
            turn.user,
            filed.at,
            turn.own_level,
            wanted,
            text,
            tuple(suggestions[:_SUGGESTIONS]),
            conversation.thread.startswith(WEB_THREAD),
        )


def _suggested_kind(kind: str, wanted: Level) -> str:
    if wanted is Level.B:
        return "employee" if kind == "person" else "project"
    return "customer" if wanted is Level.A else "allow"
