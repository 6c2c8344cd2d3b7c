"""The SQLite file, on aiosqlite: transactions, waiting for a lock, and what happens when one fails."""

import asyncio
import fcntl
import logging
import math
import os
import sqlite3
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import aiosqlite

from config.section import ConfigError
from config.settings import Settings
from pipeline.store.cipher import Cipher, load_cipher
from pipeline.store.schema import applied_migrations, check_compatible, migrate, needs_migration

log = logging.getLogger(__name__)
T = TypeVar("T")
FILE_NAME = "sluice.db"
DAMAGE_NOTE = "damaged "
"""Starts the name of each row of `meta` that records damage. Its value is when that was found."""
HOW_TO_REPAIR = "Check the disk, stop Sluice, and run `sluice repair` or restore a backup."
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_LOCKS = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED}
_DISK_FAULTS = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY}
_LONGEST_PAUSE = 0.1
_MOST_POSTPONED = 20_000
# Less than a worker's share of a request's time, so that a lock is not taken for that worker's failure.
_SHARE_OF_TIME_LEFT = 0.4


class StoreUnavailable(Exception):
    """The database is locked or the disk is full. Nothing was written; trying again later is safe."""


class StoreLocked(StoreUnavailable):
    """Another process is writing."""


class StoreDamaged(StoreUnavailable):
    """A page of the file cannot be read. Trying again helps only after a repair."""


@contextmanager
def _store_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGE:
            raise StoreDamaged(f"the file is damaged ({error}). {HOW_TO_REPAIR}") from error
        if code in _LOCKS:
            raise StoreLocked(str(error)) from error
        if code in _DISK_FAULTS:
            raise StoreUnavailable(str(error)) from error
        raise


@dataclass
class _RequestWait:
    deadline: float = math.inf
    has_called_cloud: bool = False
    is_waiting: bool = False


_request_wait: ContextVar[_RequestWait] = ContextVar("request_wait")


@contextmanager
def one_request(limit_ms: float | None) -> Iterator[None]:
    """Inside, and in tasks started inside, no wait for the database outlasts the request's time limit."""
    seconds = limit_ms / 1000 if limit_ms else math.inf
    token = _request_wait.set(_RequestWait(time.monotonic() + seconds))
    try:
        yield
    finally:
        _request_wait.reset(token)


def note_cloud_call() -> None:
    """The request now waits out any fault of the database: a retry would pay for the call again."""
    _request_wait.get(_RequestWait()).has_called_cloud = True


def connect(file: Path, mode: str = "ro", busy_seconds: float = 5) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{file.absolute().as_uri()}?mode={mode}", busy_seconds, uri=True, isolation_level=None
    )
    connection.row_factory = sqlite3.Row
    # One damaged character must not fail every query that reads its row.
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


def sql_where(tests: Mapping[str, object]) -> tuple[str, list[object]]:
    """Joins the tests whose value is given."""
    given = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join(given) or "1", list(given.values())


def transaction(
    connection: sqlite3.Connection, change: Callable[[sqlite3.Connection], T], *, durable: bool = False
) -> T:
    connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        return change(connection)


class _Connection(aiosqlite.Connection):
    """Gives aiosqlite's thread a whole function, where its own methods give it one statement.

    So a transaction is one round trip, and neither a cancellation nor another task can come between its
    statements.
    """

    def __init__(self, file: Path, mode: str, busy_seconds: float) -> None:
        super().__init__(lambda: connect(file, mode, busy_seconds), iter_chunk_size=64)

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """If the caller is cancelled, work that has begun runs to its end, and other work never begins."""
        wanted = [work]

        def run_if_wanted() -> T | None:
            with _store_errors():
                return next((each(self._conn) for each in wanted), None)

        try:
            result: T = await self._execute(run_if_wanted)  # type: ignore[no-untyped-call]
        finally:
            wanted.clear()
        return result


class Database:
    def __init__(self, file: Path, cipher: Cipher, connection: _Connection) -> None:
        self.file = file
        self.cipher = cipher
        self.lock_wait_seconds = 5.0
        self._connection = connection
        self._postponed: deque[Callable[[sqlite3.Connection], object]] = deque()
        self._catching_up: asyncio.Task[None] | None = None
        self._damage_noted: set[str] = set()

    async def read(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """Waits for a lock here and not inside SQLite, where it would hold up every other caller."""
        request, pause = _request_wait.get(_RequestWait()), 0.002
        now = time.monotonic()
        give_up_at = now + min(self.lock_wait_seconds, (request.deadline - now) * _SHARE_OF_TIME_LEFT)
        while True:
            try:
                return await self._connection.run(query)
            except StoreUnavailable as error:
                may_wait = isinstance(error, StoreLocked) and time.monotonic() < give_up_at
                if not (may_wait or request.has_called_cloud) or time.monotonic() + pause > request.deadline:
                    raise
                if not (may_wait or request.is_waiting):
                    request.is_waiting = True
                    log.warning("a request waits for the database", extra={"error": str(error)})
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    async def write(self, change: Callable[[sqlite3.Connection], T], *, durable: bool = False) -> T:
        """One transaction. Every commit survives a crash; a durable one survives a power cut too."""

        def transact(connection: sqlite3.Connection) -> T:
            self._write_postponed(connection)
            return transaction(connection, change, durable=durable)

        return await self.read(transact)

    async def write_or_postpone(self, *changes: Callable[[sqlite3.Connection], object]) -> None:
        """For the records of work already done, whose failure must not cost the answer.

        A change that cannot be written now waits in memory, ahead of later writes.
        """
        if len(self._postponed) > _MOST_POSTPONED:
            await self.catch_up()
        self._postponed.extend(changes)
        try:
            with suppress(StoreUnavailable):
                await self._connection.run(self._write_postponed)
        finally:
            if self._postponed and (self._catching_up is None or self._catching_up.done()):
                self._catching_up = asyncio.create_task(self._keep_catching_up())

    async def catch_up(self) -> None:
        """Writes what was postponed, for a reader that must see it."""
        if self._postponed:
            await self.read(self._write_postponed)

    async def report(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """A long read of one snapshot, on a connection of its own so that messages do not wait for it."""

        def in_snapshot(connection: sqlite3.Connection) -> T:
            connection.execute("BEGIN")
            return query(connection)

        with _store_errors():
            async with (reader := _Connection(self.file, "ro", self.lock_wait_seconds)):
                try:
                    return await reader.run(in_snapshot)
                except asyncio.CancelledError:
                    await reader.interrupt()  # Else closing it would wait for the whole read.
                    raise

    async def execute(self, sql: str, values: Sequence[object] = (), *, durable: bool = False) -> int:
        """Returns the number of rows changed."""
        return await self.write(lambda connection: connection.execute(sql, values).rowcount, durable=durable)

    async def rows(self, sql: str, values: Sequence[object] = ()) -> list[sqlite3.Row]:
        return await self.read(lambda connection: connection.execute(sql, values).fetchall())

    def decrypt(self, table: str, blob: bytes) -> str | None:
        """None for a damaged value, whose row the caller sets aside."""
        text = self.cipher.decrypt_if_whole(blob)
        if text is None:
            self.note_damage(table, blob)
        return text

    def note_damage(self, table: str, value: object) -> None:
        """Logs a damaged value once, and leaves a note for `sluice doctor` with the next write."""
        name = f"{DAMAGE_NOTE}{table} {self.cipher.digest(ascii(value).encode())[:8]}"
        if name not in self._damage_noted:
            self._damage_noted.add(name)
            log.error("a damaged row of the database was set aside; check the disk", extra={"table": table})
            note = "INSERT OR IGNORE INTO meta VALUES (?, ?)"
            self._postponed.append(lambda connection: connection.execute(note, (name, int(time.time()))))

    async def empty_log(self) -> None:
        """Drops the old pages in the write-ahead log. Beside a long report, later writes cover them."""
        # Every writer waits for as long as this does, so it waits only briefly.
        with _store_errors():
            async with _Connection(self.file, "rw", 0.1) as connection:
                await connection.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")

    async def finish(self) -> None:
        """The last chance for what was postponed."""
        if self._catching_up:
            self._catching_up.cancel()
        try:
            await self.catch_up()
        except StoreUnavailable as error:
            log.error("records were lost", extra={"count": len(self._postponed), "error": str(error)})

    def _write_postponed(self, connection: sqlite3.Connection) -> None:
        if len(changes := list(self._postponed)) > 1:
            # One commit for all. If that fails, each has its own, so that a faulty one costs no other.
            with suppress(Exception):
                transaction(connection, lambda _: [change(connection) for change in changes])
                for _ in changes:
                    self._postponed.popleft()
        while self._postponed:
            try:
                with _store_errors():
                    transaction(connection, self._postponed[0])
            except StoreDamaged as error:
                log.error("a record was not stored", extra={"error": str(error)})
            except StoreUnavailable:
                raise
            except Exception:
                log.exception("a record was not stored")
            self._postponed.popleft()

    async def _keep_catching_up(self) -> None:
        while self._postponed:
            await asyncio.sleep(_LONGEST_PAUSE)
            with suppress(StoreUnavailable):
                await self._connection.run(self._write_postponed)


def cipher_for(file: Path, settings: Settings) -> Cipher:
    """The key that opens this file. Only reads it, and raises ConfigError if it cannot be used."""
    try:
        with closing(connect(file)) as connection:
            cipher = load_cipher(settings, may_create=not applied_migrations(connection))
            check_compatible(connection, cipher)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        advice = "" if isinstance(error, sqlite3.OperationalError) else " It is damaged: restore a backup."
        raise ConfigError(f"Cannot open {file}: {error}.{advice} Nothing was changed.") from None
    return cipher


@contextmanager
def hold_state(state_dir: Path, *, alone: bool = False) -> Iterator[None]:
    """Any number of processes may use the database together, but none while it is being replaced."""
    how = fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH
    with _locked(
        state_dir, "", how, f"Sluice is running on {state_dir}. Stop it first. Nothing was changed."
    ):
        yield


@contextmanager
def sole_service(state_dir: Path) -> Iterator[None]:
    """Two services on one inbox would each answer every waiting message."""
    refusal = f"Sluice is already running on {state_dir}. Stop it first, or use another `state_dir`."
    with _locked(state_dir, "service.lock", fcntl.LOCK_EX | fcntl.LOCK_NB, refusal):
        yield


@contextmanager
def _locked(state_dir: Path, name: str, how: int, refusal: str) -> Iterator[None]:
    """Locks the file of that name, or with none the folder itself. The lock ends with its process."""
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(state_dir / name, os.O_WRONLY | os.O_CREAT if name else os.O_RDONLY, 0o666)
    except OSError as error:
        raise ConfigError(f"Cannot use state_dir {state_dir}: {error.strerror}.") from None
    try:
        try:
            fcntl.flock(lock, how)
        except BlockingIOError:
            raise ConfigError(refusal) from None
        yield
    finally:
        os.close(lock)


def existing_file(settings: Settings) -> Path:
    if not (file := settings.state_dir / FILE_NAME).exists():
        raise ConfigError(f"There is no database in {settings.state_dir}.")
    return file


@asynccontextmanager
async def open_database(settings: Settings, *, create: bool = True) -> AsyncIterator[Database]:
    file = settings.state_dir / FILE_NAME if create else existing_file(settings)
    with hold_state(settings.state_dir):
        try:
            if not file.exists():
                file.touch(mode=0o600)
        except OSError as error:
            raise ConfigError(f"Cannot write {file}: {error.strerror}.") from None
        async with open_file(file, cipher_for(file, settings)) as database:
            yield database


@asynccontextmanager
async def open_file(file: Path, cipher: Cipher) -> AsyncIterator[Database]:
    """Brings the file up to this release's format."""
    async with (connection := _Connection(file, "rw", busy_seconds=0)):
        database = Database(file, cipher, connection)
        await database.read(_configure)
        if await database.read(needs_migration):
            await database.write(lambda connection: migrate(connection, cipher), durable=True)
        try:
            yield database
        finally:
            await database.finish()


def _configure(connection: sqlite3.Connection) -> None:
    for pragma in ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
