"""The company's own terms: customers, employees, projects, and the allow-list."""

import fcntl
import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from propcache import cached_property

from config.section import ConfigError
from pipeline.guard.glossary_edits import Change, Edit, Loss, in_place, losses
from pipeline.guard.glossary_file import CsvFile, GlossaryFile, format_of
from pipeline.guard.glossary_rows import KINDS, GlossaryError, Row, TermKind, refusal
from pipeline.guard.normalise import Span, fold
from pipeline.guard.short_forms import ShortForms, short_forms
from pipeline.guard.spans import SpanSet
from pipeline.guard.tables import MAX_BYTES, MAX_ROWS, is_workbook
from pipeline.guard.term_index import Haystack, Hit, TermIndex, skeleton

log = logging.getLogger(__name__)
_SHARE_INDEXED_APART = 0.05


class _Index:
    """Finds the names of some rows, and their short forms. It is built when it is first used."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows

    @cached_property
    def names(self) -> TermIndex[Row]:
        return TermIndex((name, row) for row in self.rows for name in row.names)

    @cached_property
    def short_forms(self) -> ShortForms:
        return ShortForms(self.rows)


class _Allowed(SpanSet):
    """Where a text's allowed terms stand. Sought only when asked: most texts hold nothing to excuse."""

    def __init__(self, index: _Index, haystack: Haystack) -> None:
        self._index = index
        self._haystack = haystack

    @cached_property
    def _found(self) -> SpanSet:
        return SpanSet((start, end) for start, end, _ in self._index.names.search(self._haystack))

    @property
    def spans(self) -> list[Span]:  # type: ignore[override]
        return self._found.spans

    def contains(self, start: int, end: int) -> bool:
        return self._found.contains(start, end)

    def overlaps(self, start: int, end: int) -> bool:
        return self._found.overlaps(start, end)


class Terms:
    """One version of the glossary. Immutable, so a scan never sees half a reload."""

    def __init__(
        self, rows: Sequence[Row] = (), other_readings: Iterable[Row] = (), earlier: "Terms | None" = None
    ) -> None:
        """If a few rows were added since the `earlier` version and none was removed, its index is kept."""
        self.rows = list(rows)
        private = [row for row in (*rows, *other_readings) if row.kind != "allow"]
        self._allowed = _Index([row for row in rows if row.kind == "allow"])
        self._private = [_Index(private)]
        if earlier:
            kept = earlier._private[0]
            indexed = set(kept.rows)
            added = [row for row in private if row not in indexed]
            if len(added) <= len(indexed) * _SHARE_INDEXED_APART and indexed.issubset(private):
                self._private = [kept, _Index(added)] if added else [kept]

    def prepare(self) -> None:
        """Builds the indexes now, so that no message waits for them."""
        self._term_indexes()

    def _term_indexes(self) -> list[TermIndex[Any]]:
        private = (each for index in self._private for each in (index.names, index.short_forms.index))
        return [*private, self._allowed.names]

    def search(self, haystack: Haystack) -> tuple[list[Hit[Row]], SpanSet]:
        """The private terms in a text, and the spans that the allow-list covers."""
        hits = [hit for index in self._private for hit in index.names.search(haystack)]
        allowed = _Allowed(self._allowed, haystack)
        if derived := [hit for index in self._private for hit in index.short_forms.search(haystack)]:
            # A longer listed name outranks a short form: Whitlow Ltd leaves Dara Whitlow an employee.
            # A project that is named after a customer does not.
            longer = ((start, end) for start, end, row in hits if row.kind != "project")
            listed = SpanSet([*allowed.spans, *longer])
            hits += [
                hit
                for hit in derived
                if not (listed.contains(hit.start - 1, hit.end) or listed.contains(hit.start, hit.end + 1))
            ]
        return [hit for hit in hits if not allowed.contains(hit.start, hit.end)], allowed

    def rows_called(self, name: str) -> list[Row]:
        """The private rows that all of this name stands for, in any spelling or as a short form."""
        return [row for start, end, row in self.search(Haystack(name))[0] if end - start == len(name)]

    def allowed_rows_called(self, name: str) -> list[Row]:
        hits = self._allowed.names.search(Haystack(name))
        return [row for start, end, row in hits if end - start == len(name)]

    def short_forms_of(self, name: str) -> list[str]:
        """Those that no `allow` row overrules, for showing to an admin."""
        return [form for form in short_forms(name) if not self.allowed_rows_called(form)]

    def kind_of(self, name: str) -> TermKind | None:
        return min((row.kind for row in self.rows_called(name)), key=KINDS.index, default=None)

    def unfinished_from(self, haystack: Haystack) -> int:
        """Where an ending begins that more text could turn into a term. Else the text's length."""
        return min(index.unfinished_from(haystack) for index in self._term_indexes())

    def containing(self, words: str) -> list[Row]:
        """The rows with these words in one of their names, in either script and with any punctuation."""
        wanted = skeleton(fold(words)) or words
        return [row for row, names in zip(self.rows, self._searchable, strict=True) if wanted in names]

    @cached_property
    def _searchable(self) -> list[str]:
        return ["\n".join(skeleton(fold(name)) for name in row.names) for row in self.rows]


class Unconfirmed(Exception):
    """An edit would remove protection that the admin has not been shown. Nothing was changed."""

    def __init__(self, losses: list[Loss]) -> None:
        self.losses = losses


class Glossary:
    """Every method but `len` blocks; call them off the event loop."""

    def __init__(self, path: Path | None, *, indexed: bool = True) -> None:
        """A command that only edits the file need not have it `indexed` ahead of a search."""
        self._path = path
        self._indexed = indexed
        self._lock = threading.RLock()
        self._loaded_stamp: tuple[int, ...] | None = None
        self.terms = Terms()
        self.problem: GlossaryError | None = None
        """Why the file on disk is not the one in use."""
        self._reload()
        if self.problem:
            raise ConfigError(f"Glossary {path}: {self.problem}. Mend the file, or the `glossary` setting.")

    def __len__(self) -> int:
        return len(self.terms.rows)

    def refresh(self) -> None:
        """Reloads a changed file. If it is bad, the last good version stays."""
        if self._is_current():
            return  # Without the lock, so that no message waits for an admin's edit.
        with self._lock:
            before = str(self.problem)
            self._reload()
            if self.problem and str(self.problem) != before:
                log.warning("The last good glossary stays in use", extra={"problem": str(self.problem)})

    def download(self) -> tuple[str, bytes]:
        """The file's name and bytes: its notes and its bad rows are to be edited too, and not lost."""
        if self._path:
            with suppress(OSError):
                return (
                    f"glossary{'.xlsx' if is_workbook(self._path.name) else '.csv'}",
                    self._path.read_bytes(),
                )
        return "glossary.csv", CsvFile.holding(self.terms.rows)

    def apply(
        self,
        edit: Edit,
        accepted: Collection[Loss] = (),
        record: Callable[[Change, list[Loss]], object] = lambda *_: None,
    ) -> Change:
        """Raises Unconfirmed unless every loss is `accepted`. Nothing changes if `record` raises."""
        with self._editing() as path:
            self._reload()
            if not (change := edit(self.terms.rows)):
                return change
            if not set(lost := losses(self.terms.rows, change, self.terms.kind_of)) <= set(accepted):
                raise Unconfirmed(lost)
            data, terms = self._edited(path, change)
            if len(data) > MAX_BYTES:
                raise refusal("glossary_full", limit=f"{MAX_ROWS:,}", megabytes=MAX_BYTES // 1_000_000)
            with _replacing(path.resolve(), data):
                if not self._is_current():  # Someone saved the file by hand, which takes no lock.
                    raise refusal("changed_meanwhile")
                record(change, lost)
            self.terms, self.problem, self._loaded_stamp = terms, None, _stamp(path)
            return change

    def _edited(self, path: Path, change: Change) -> tuple[bytes, Terms]:
        own_format = format_of(path.name)
        file = change.file or self._read(path)
        rows, others = list(file.rows.values()), file.other_readings()
        if isinstance(change.file, own_format):
            return file.data, self._terms(rows, others)
        # What is written has one encoding, so names that could be read in two are written in both readings.
        if change.file:
            return own_format.holding(rows + others), self._terms(rows + others)
        changed, appended = in_place(file.rows, change)
        appended += [row for row in others if row not in appended]
        kept = filter(None, (file.rows | changed).values())
        return file.edited(changed, appended), self._terms([*kept, *appended])

    def _terms(self, rows: Sequence[Row], other_readings: Iterable[Row] = ()) -> Terms:
        terms = Terms(rows, other_readings, self.terms)
        if self._indexed:
            terms.prepare()
        return terms

    def _reload(self) -> None:
        if self._path is None or self._is_current():
            return
        stamp = _stamp(self._path)
        try:
            file = self._read(self._path)
            self.terms, self.problem = self._terms(list(file.rows.values()), file.other_readings()), None
        except GlossaryError as error:
            self.problem = error
        self._loaded_stamp = stamp

    def _is_current(self) -> bool:
        return self._path is None or _stamp(self._path) == self._loaded_stamp

    @staticmethod
    def _read(path: Path) -> GlossaryFile:
        try:
            with path.open("rb") as file:
                return format_of(path.name)(file.read(MAX_BYTES + 1))
        except OSError as error:
            raise refusal("cannot_read", reason=error.strerror) from None

    @contextmanager
    def _editing(self) -> Iterator[Path]:
        """One edit at a time, also between the bot and `sluice glossary import`."""
        if self._path is None:
            raise refusal("not_configured")
        real = self._path.resolve()
        try:
            # Opened to read, which is enough to lock it and works whichever user made it.
            lock = os.open(real.with_name(f".{real.name}.lock"), os.O_RDONLY | os.O_CREAT, 0o644)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
                with self._lock:
                    yield self._path
            finally:
                os.close(lock)
        except OSError as error:
            raise refusal("cannot_write", reason=error.strerror) from None


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()  # Reading the file will name the cause.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def _replacing(path: Path, data: bytes) -> Iterator[None]:
    """The data is on disk before the body runs, and takes the file's place, whole, once that has ended."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".glossary-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            draft.chmod(0o600)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
            if os.geteuid() == 0:  # Else an import by root would lock the service out of its glossary.
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        yield
        draft.replace(path)
