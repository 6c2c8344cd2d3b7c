"""Edits of the glossary as plain values: which rows go, which come, and what protection that takes away."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.guard.glossary_file import GlossaryFile, Place
from pipeline.guard.glossary_rows import Row, TermKind, name_key, refusal

STRENGTH: dict[TermKind | None, int] = {"allow": -1, None: 0, "project": 1, "employee": 1, "customer": 2}


@dataclass(frozen=True, repr=False)
class Change:
    removed: Sequence[Row] = ()
    added: Sequence[Row] = ()
    file: GlossaryFile | None = None
    """The upload, when it takes the place of the whole glossary."""

    def __bool__(self) -> bool:
        return bool(self.removed or self.added or self.file)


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
        return _difference(listed, [new._replace(aliases=aliases)])

    return edit


def change_row(old: Row, new: Row | None) -> Edit:
    """Removes `old`, or puts `new` in its place. Refused if someone has changed it meanwhile."""

    def edit(rows: Sequence[Row]) -> Change:
        if old not in rows:
            raise refusal("changed_meanwhile")
        return _difference([old], [new] if new else [])

    return edit


def remove_term(term: str) -> Edit:
    return lambda rows: Change(_named(rows, term))


def merge_rows(new: Iterable[Row]) -> Edit:
    """Lowers no listed name. Of two rows for one term, the stronger kind stays, with the aliases of both."""

    def edit(rows: Sequence[Row]) -> Change:
        listed = {name_key(row.term): row for row in rows}
        as_alias = {name_key(alias): row.kind for row in rows for alias in row.aliases}
        merged: dict[str, Row] = {}
        for row in new:
            key = name_key(row.term)
            if old := merged.get(key) or listed.get(key):
                kind = max(old.kind, row.kind, key=STRENGTH.__getitem__)
                aliases = row.aliases if row.kind != "allow" or kind == "allow" else ()
                merged[key] = Row(old.term, kind, _distinct((*old.aliases, *aliases)))
            elif key not in as_alias or STRENGTH[as_alias[key]] < STRENGTH[row.kind]:
                merged[key] = row
        return _difference([listed[key] for key in merged if key in listed], list(merged.values()))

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
    at_risk = [
        *(row for row in change.removed if row.kind != "allow"),
        *(row for row in change.added if row.kind == "allow"),
    ]
    if not at_risk:
        return []
    removed = set(change.removed)
    before, after = _kinds(rows), _kinds([*(row for row in rows if row not in removed), *change.added])
    added = _kinds(row for row in change.added if row.kind != "allow")
    found: dict[str, Loss] = {}
    for name in (name for row in at_risk for name in row.names):
        key = name_key(name)
        was = before.get(key) or added.get(key) or found_as(name)
        if STRENGTH[after.get(key)] < STRENGTH[was]:
            found.setdefault(key, Loss(name, was, after.get(key)))
    return list(found.values())


def _kinds(rows: Iterable[Row]) -> dict[str, TermKind]:
    """The kind in force for each name. The allow-list outranks the others."""
    ranked = sorted(rows, key=lambda row: (row.kind == "allow", row.kind == "customer"))
    return {name_key(name): row.kind for row in ranked for name in row.names}


def _named(rows: Iterable[Row], term: str) -> list[Row]:
    wanted = name_key(term)
    return [row for row in rows if name_key(row.term) == wanted]


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _difference(old: Sequence[Row], new: Sequence[Row]) -> Change:
    same = set(old).intersection(new)
    return Change([row for row in old if row not in same], [row for row in new if row not in same])
