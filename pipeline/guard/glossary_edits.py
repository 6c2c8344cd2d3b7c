"""Edits of the glossary as plain values: which rows go, which come, and what protection that takes away."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.guard.glossary_file import GlossaryFile, Place
from pipeline.guard.glossary_rows import Row, TermKind, name_key, refusal
from pipeline.guard.normalise import fold
from pipeline.guard.term_index import skeleton

STRENGTH: dict[TermKind | None, int] = {"allow": -1, None: 0, "project": 1, "employee": 1, "customer": 2}


@dataclass(frozen=True, repr=False)
class Change:
    removed: Sequence[Row] = ()
    added: Sequence[Row] = ()
    file: GlossaryFile | None = None
    """The upload, when it takes the place of the whole glossary."""

    def __bool__(self) -> bool:
        return bool(self.removed or self.added or self.file)

    def merge_counts(self, read: int) -> dict[str, int]:
        """What a merge made of so many rows."""
        new, changed = max(len(self.added) - len(self.removed), 0), len(self.removed)
        return {"new": new, "changed": changed, "listed": max(read - new - changed, 0)}


Edit = Callable[[Sequence[Row]], Change]
"""Is given the rows as they are when it is applied, so that it overwrites nobody's later work."""


class Loss(NamedTuple):
    """A name that would be less protected. A kind of None means that it is not listed."""

    name: str
    before: TermKind | None
    after: TermKind | None


def add_row(new: Row) -> Edit:
    """A term that is listed already takes the new kind, and keeps its aliases."""

    def edit(rows: Sequence[Row]) -> Change:
        listed = _named(rows, new.term)
        aliases = _distinct(alias for row in (*listed, new) for alias in row.aliases)
        return _put_in_force(rows, listed, [new._replace(aliases=aliases)])

    return edit


def change_row(old: Row, new: Row | None) -> Edit:
    """Removes `old`, or puts `new` in its place. Refused if someone has changed it meanwhile."""

    def edit(rows: Sequence[Row]) -> Change:
        if old not in rows:
            raise refusal("changed_meanwhile")
        return _put_in_force(rows, [old], [new] if new else [])

    return edit


def remove_term(term: str) -> Edit:
    return lambda rows: Change(_named(rows, term))


def merge_rows(new: Iterable[Row]) -> Edit:
    """Lowers no listed name. Of two rows for one term, the stronger kind stays, with the aliases of both."""

    def edit(rows: Sequence[Row]) -> Change:
        listed = {name_key(row.term): row for row in rows}
        as_alias = _kinds(row for row in rows if row.aliases)
        merged: dict[str, Row] = {}
        for row in new:
            key = name_key(row.term)
            if old := merged.get(key) or listed.get(key):
                kind = max(old.kind, row.kind, key=STRENGTH.__getitem__)
                aliases = row.aliases if row.kind != "allow" or kind == "allow" else ()
                merged[key] = Row(old.term, kind, _distinct((*old.aliases, *aliases)))
            elif key not in as_alias or _strengthens(row, as_alias):
                merged[key] = row
        return _put_in_force(rows, [listed[key] for key in merged if key in listed], list(merged.values()))

    return edit


def replace_file(file: GlossaryFile) -> Edit:
    def edit(rows: Sequence[Row]) -> Change:
        if not file.rows:
            raise refusal("no_terms")
        change = _difference(rows, list(file.rows.values()))
        return Change(change.removed, change.added, file)

    return edit


def revert(change: Change) -> Edit:
    """Leaves later changes as they are. Refused if one of them touched a row that this would take out."""

    def edit(rows: Sequence[Row]) -> Change:
        present = set(rows)
        gone = {name_key(row.term) for row in change.added if row not in present}
        if gone and any(name_key(row.term) in gone for row in present.difference(change.removed)):
            raise refusal("changed_meanwhile")
        return Change(
            [row for row in change.added if row in present],
            [row for row in change.removed if row not in present],
        )

    return edit


def in_place(rows: Mapping[Place, Row], change: Change) -> tuple[dict[Place, Row | None], list[Row]]:
    """What becomes of each row that the change takes out, and the rows that are left to append.

    A new version of a row takes the old one's place, and so keeps the notes beside it in the file.
    """
    removed = set(change.removed)
    if len(removed) == len(change.added) == 1:
        successors = {name_key(change.removed[0].term): change.added[0]}
    else:
        successors = {name_key(row.term): row for row in change.added} if removed else {}
    changed = {
        place: successors.pop(name_key(row.term), None) for place, row in rows.items() if row in removed
    }
    placed = set(changed.values())
    return changed, [row for row in change.added if row not in placed]


def losses(rows: Sequence[Row], change: Change, found_as: Callable[[str], TermKind | None]) -> list[Loss]:
    """A new allowed name is a loss even if no row lists it, because it overrules the rules and the judge.

    `found_as` gives the kind of a name that is a short form or another spelling of a listed one.
    """
    removed, found = set(change.removed), dict[str, Loss]()
    rows_after = [*(row for row in rows if row not in removed), *change.added]
    if allowed := _spellings(row for row in rows_after if row.kind == "allow"):
        overruled = (
            Loss(name, row.kind, "allow")
            for row in change.added
            for name in row.names
            if row.kind != "allow" and _spelling(name) in allowed
        )
        found = {name_key(loss.name): loss for loss in overruled}
    at_risk = [
        *(row for row in change.removed if row.kind != "allow"),
        *(row for row in change.added if row.kind == "allow"),
    ]
    before, after = (_kinds(rows), _kinds(rows_after)) if at_risk else ({}, {})
    for name in (name for row in at_risk for name in row.names):
        key = name_key(name)
        was = before.get(key) or found_as(name)
        if STRENGTH[after.get(key)] < STRENGTH[was]:
            found.setdefault(key, Loss(name, was, after.get(key)))
    return list(found.values())


def _kinds(rows: Iterable[Row]) -> dict[str, TermKind]:
    """The kind in force for each name. The allow-list outranks the others."""
    ranked = sorted(rows, key=lambda row: (row.kind == "allow", row.kind == "customer"))
    return {name_key(name): row.kind for row in ranked for name in row.names}


def _strengthens(row: Row, kinds: Mapping[str, TermKind]) -> bool:
    return any(STRENGTH[kinds.get(name_key(name))] < STRENGTH[row.kind] for name in row.names)


def _spelling(name: str) -> str:
    """The same for names that find each other in a text, such as Acme Pumps and acme-pumps."""
    return skeleton(fold(name))


def _spellings(rows: Iterable[Row]) -> set[str]:
    return {_spelling(name) for row in rows for name in row.names}


def _put_in_force(rows: Sequence[Row], old: Sequence[Row], new: Sequence[Row]) -> Change:
    """Also takes the new private names off the allow-list, which would outrank them."""
    replaced = set(old)
    allowed = [row for row in rows if row.kind == "allow" and row not in replaced]
    private = _spellings(row for row in new if row.kind != "allow") if allowed else set()
    overruling = [row for row in allowed if not private.isdisjoint(map(_spelling, row.names))]
    rests = ([name for name in row.names if _spelling(name) not in private] for row in overruling)
    still_allowed = [Row(rest[0], "allow", tuple(rest[1:])) for rest in rests if rest]
    return _difference([*old, *overruling], [*new, *still_allowed])


def _named(rows: Iterable[Row], term: str) -> list[Row]:
    wanted = name_key(term)
    return [row for row in rows if name_key(row.term) == wanted]


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _difference(old: Sequence[Row], new: Sequence[Row]) -> Change:
    same = set(old).intersection(new)
    return Change([row for row in old if row not in same], [row for row in new if row not in same])
