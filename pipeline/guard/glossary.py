"""The company's own terms: customers, employees, projects, and the allow-list."""

import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from config.section import ConfigError
from pipeline.guard.glossary_file import (
    MAX_BYTES,
    GlossaryError,
    GlossaryFile,
    Place,
    Row,
    format_of,
    make_row,
)
from pipeline.guard.normalise import fold
from pipeline.guard.spans import Cover
from pipeline.guard.term_index import Haystack, Hit, TermIndex

__all__ = ["Glossary", "GlossaryError"]

log = logging.getLogger(__name__)


class Terms:
    """One version of the glossary. Immutable, so a scan never sees half a reload."""

    def __init__(self, file: GlossaryFile | None = None) -> None:
        self.rows = [row for _, row in file.rows()] if file else []
        sought = [*self.rows, *file.other_readings()] if file else []
        self.index = TermIndex((name, row) for row in sought for name in (row.term, *row.aliases))

    def search(self, haystack: Haystack) -> tuple[list[Hit[Row]], Cover]:
        """The private terms in a text, and the spans that the allow-list covers."""
        hits = self.index.search(haystack)
        allowed = Cover((start, end) for start, end, row in hits if row.kind == "allow")
        return [hit for hit in hits if not allowed.contains(hit.start, hit.end)], allowed


class Glossary:
    """Every method but `len` blocks; call them off the event loop."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._loaded_stamp: tuple[int, ...] | None = None
        self.terms = Terms()
        self.problem: str | None = None
        """Why the file on disk is not the one in use."""
        self._reload()
        if self.problem:
            raise ConfigError(f"{self.problem}. Mend the file, or the `glossary` setting.")

    def __len__(self) -> int:
        return len(self.terms.rows)

    def refresh(self) -> None:
        """Reloads a changed file. If it is bad, the last good version stays."""
        if self._is_current():
            return  # Without the lock, so that no message waits for an admin's edit.
        with self._lock:
            before = self.problem
            self._reload()
            if self.problem and self.problem != before:
                log.warning("The last good glossary stays in use", extra={"problem": self.problem})

    def add(self, term: str, kind: str, aliases: Iterable[str] = ()) -> None:
        """A term that is listed already takes the new kind and keeps its aliases."""
        with self._explained() as path:
            file = self._read(path)
            listed = _rows_named(file, term)
            names = [*(alias for row in listed.values() for alias in row.aliases), *aliases]
            row = make_row(term, kind, "|".join(dict.fromkeys(names)))
            self._store(path, file.edited(without=set(listed), plus=[row]))

    def remove(self, term: str) -> bool:
        """Removes a term with its aliases. False if no row has that term."""
        with self._explained() as path:
            file = self._read(path)
            if listed := _rows_named(file, term):
                self._store(path, file.edited(without=set(listed), plus=[]))
            return bool(listed)

    def replace(self, data: bytes, file_name: str) -> int:
        """Swaps in an uploaded file, if all of it is good. Returns its number of terms."""
        with self._explained(file_name) as path:
            upload, own_format = format_of(file_name)(data), format_of(path.name)
            if not any(upload.rows()):
                raise GlossaryError("the file has no terms, so it would leave every name unprotected")
            if not isinstance(upload, own_format):
                data = own_format.holding(row for _, row in upload.rows())
            self._store(path, data)
            return len(self)

    def weakened_by(self, rows: Iterable[Row], *, replacing: bool) -> list[str]:
        """The names that would be less protected with these rows added, or in the glossary's place."""
        self.refresh()
        before, after = _strengths(self.terms.rows), _strengths(rows)
        return [
            name
            for folded, (strength, name) in before.items()
            if after.get(folded, (0 if replacing else strength,))[0] < strength
        ]

    def _reload(self) -> None:
        if self._is_current():
            return
        try:
            with self._explained() as path:
                stamp = _stamp(path)
                self.terms, self.problem = Terms(self._read(path)), None
        except GlossaryError as error:
            self.problem = str(error)
        self._loaded_stamp = stamp

    def _is_current(self) -> bool:
        return self._path is None or _stamp(self._path) == self._loaded_stamp

    @staticmethod
    def _read(path: Path) -> GlossaryFile:
        with path.open("rb") as file:
            return format_of(path.name)(file.read(MAX_BYTES + 1))

    def _store(self, path: Path, data: bytes) -> None:
        terms = Terms(format_of(path.name)(data))
        _write_atomically(path.resolve(), data)
        self.terms, self.problem, self._loaded_stamp = terms, None, _stamp(path)

    @contextmanager
    def _explained(self, file_name: str | None = None) -> Iterator[Path]:
        """Holds the lock, and names the file in any error."""
        if self._path is None:
            raise GlossaryError('No glossary is configured. Add glossary = "glossary.csv" to the settings.')
        try:
            with self._lock:
                yield self._path
        except GlossaryError as error:
            raise GlossaryError(f"Glossary {file_name or self._path}: {error}") from None
        except OSError as error:
            raise GlossaryError(f"Glossary {self._path}: {error.strerror}") from None


def _strengths(rows: Iterable[Row]) -> dict[str, tuple[int, str]]:
    """By folded name: how well it is protected, and its spelling. The allow-list outranks other kinds."""
    strengths: dict[str, tuple[int, str]] = {}
    for row in sorted(rows, key=lambda row: (row.kind == "allow", row.kind == "customer")):
        strength = {"allow": 0, "customer": 2}.get(row.kind, 1)
        strengths |= {fold(name): (strength, name) for name in (row.term, *row.aliases)}
    return strengths


def _rows_named(file: GlossaryFile, term: str) -> dict[Place, Row]:
    wanted = fold(term).split()
    return {place: row for place, row in file.rows() if fold(row.term).split() == wanted}


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()  # Reading the file will name the cause.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _write_atomically(path: Path, data: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".glossary-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            draft.chmod(0o600)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
