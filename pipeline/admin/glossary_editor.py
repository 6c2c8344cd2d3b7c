"""Changes the glossary for an admin. Each change is named in the ledger, from where it can be undone."""

import asyncio
from collections.abc import Collection, Iterable
from typing import Literal

from pipeline.guard.glossary import Glossary, Unconfirmed
from pipeline.guard.glossary_edits import Change, Edit, Loss, revert
from pipeline.guard.glossary_rows import Row, make_row, refusal
from pipeline.store.ledger import POLICY, Ledger, LedgerEntry

Action = Literal["add", "edit", "remove", "import", "upload", "undo"]


class GlossaryEditor:
    def __init__(self, glossary: Glossary, ledger: Ledger) -> None:
        self._glossary = glossary
        self._ledger = ledger

    async def apply(
        self, action: Action, edit: Edit, *, by: str, accepted: Collection[Loss] = (), **detail: object
    ) -> tuple[Change, int | None]:
        """Returns what changed, and the ledger's row if anything did.

        Raises GlossaryError, or Unconfirmed with the losses that the admin has yet to accept.
        """
        loop, recorded = asyncio.get_running_loop(), list[int]()

        def record(change: Change, losses: list[Loss]) -> None:
            before, added, removed = len(self._glossary), len(change.added), len(change.removed)
            counts = {"added": added, "removed": removed, "weakened": len(losses)}
            counts |= {"before": before, "terms": before + added - removed}
            # The terms go in the payload, which is encrypted and expires like any other text.
            sides = {"removed": change.removed, "added": change.added}
            payload = [{"role": role, "content": _as_lines(rows)} for role, rows in sides.items() if rows]
            written = self._ledger.record_change(
                f"glossary_{action}", by=by, chat="", payload=payload, **counts, **detail
            )
            recorded.append(asyncio.run_coroutine_threadsafe(written, loop).result())

        change = await asyncio.to_thread(self._glossary.apply, edit, accepted, record)
        return change, next(iter(recorded), None)

    async def apply_at_once(self, action: Action, edit: Edit, *, by: str) -> tuple[Change, int | None]:
        """For a command in which the admin has spelt out the very names that lose protection."""
        accepted: list[Loss] = []
        while True:
            try:
                return await self.apply(action, edit, by=by, accepted=accepted)
            except Unconfirmed as unconfirmed:
                accepted = unconfirmed.losses

    async def undoing(self, entry_id: int) -> Edit:
        """Raises GlossaryError unless that row of the ledger still holds a change of the glossary."""
        entry = await self._ledger.get(entry_id)
        if entry is None or not can_undo(entry):
            raise refusal("cannot_undo")
        rows = {
            each["role"]: await asyncio.to_thread(_from_lines, each["content"])
            for each in entry.payload or ()
        }
        return revert(Change(rows.get("removed", ()), rows.get("added", ())))


def can_undo(entry: LedgerEntry) -> bool:
    is_edit = entry.kind == POLICY and str(entry.detail.get("change")).startswith("glossary_")
    return is_edit and bool(entry.payload)


def _as_lines(rows: Iterable[Row]) -> str:
    return "\n".join("\t".join(row.cells()) for row in rows)


def _from_lines(text: str) -> list[Row]:
    return [make_row(*line.split("\t")) for line in text.split("\n")]
