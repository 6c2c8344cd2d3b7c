"""Backing the database up, and replacing it: with a backup, or with a repaired copy of itself."""

import asyncio
import logging
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from config.section import ConfigError
from config.settings import Settings
from pipeline.store.cipher import Cipher
from pipeline.store.damage import copy_rows, describe_damage, has_whole_pages, salvage
from pipeline.store.database import (
    DAMAGE_NOTE,
    FILE_NAME,
    HOW_TO_REPAIR,
    cipher_for,
    connect,
    existing_file,
    hold_state,
    open_file,
)
from pipeline.store.policy import COMPANY, SWITCHES, Switch, stored_switch, update_chat
from pipeline.store.schema import applied_migrations
from pipeline.store.store import Store
from pipeline.store.verify import verify_chain

log = logging.getLogger(__name__)
_CLOSURE_TABLES = {"chats", "local_holds", "access", "api_keys"}


@dataclass(frozen=True)
class Restored:
    former: Path | None
    """Where the former database went. It is never deleted."""
    stopped: bool
    """The company stop was set, because it is not known what was closed after the backup."""
    dropped: int
    """Messages and answers that were waiting in the backup, and whose fate is unknown."""


@dataclass(frozen=True)
class Repaired:
    former: Path
    stopped: bool
    """The company stop was set, because a switch, a hold or a denial may be among what was lost."""
    lost: list[str]
    """The tables that lost rows."""


async def back_up(settings: Settings, target: Path) -> None:
    """Raises ConfigError for a damaged database, after making the copy if one can be made."""
    source = existing_file(settings)
    if target.exists():
        raise ConfigError(f"{target} exists already, and was left as it is. Name a new file.")
    cipher = cipher_for(source, settings)
    with _draft_of(target) as draft:
        damage = await asyncio.to_thread(describe_damage, source, cipher)
        if not damage or await asyncio.to_thread(has_whole_pages, source):
            await asyncio.to_thread(_snapshot, source, draft)
            _move(draft, target)
    if damage:
        outcome = (
            f"{target} was written, with that damage in it" if target.exists() else "No backup was written"
        )
        raise ConfigError(f"The database is damaged: {damage}. {outcome}. {HOW_TO_REPAIR}")


async def restore_from(settings: Settings, source: Path, *, by: str) -> Restored:
    """Puts the backup's contents back, but reopens nothing and answers no message a second time."""
    cipher = await asyncio.to_thread(_check_backup, settings, source)
    file = settings.state_dir / FILE_NAME
    default: Switch = "on" if settings.cloud_by_default else "off"
    with hold_state(settings.state_dir, alone=True), _draft_of(file) as draft:
        await asyncio.to_thread(_snapshot, source, draft)
        async with open_file(draft, cipher) as database:
            store = Store(database, settings)
            waiting = await database.write(_drop_waiting)
            known = await database.write(partial(_keep_later_changes, file, settings, cipher, default))
            await store.ledger.record_change("restore", by=by)
            if not known:
                await store.policy.set_company_stop(True, by=by)
        return Restored(_replace(file, draft, "restore"), not known, 0 if known else waiting)


async def repair(settings: Settings, *, by: str) -> Repaired:
    """Rebuilds the database from every row that can still be read."""
    file = existing_file(settings)
    cipher = cipher_for(file, settings)
    with hold_state(settings.state_dir, alone=True), _draft_of(file) as draft:
        lost = await asyncio.to_thread(salvage, file, draft, cipher)
        async with open_file(draft, cipher) as database:
            store = Store(database, settings)
            await store.ledger.record_change("repair", by=by, lost=", ".join(lost) or "–")
            if stopped := not _CLOSURE_TABLES.isdisjoint(lost):
                await store.policy.set_company_stop(True, by=by)
        former = _replace(file, draft, "repair")
    assert former
    return Repaired(former, stopped, lost)


async def repair_if_damaged(settings: Settings) -> None:
    """For the start of the service, where a damaged page would otherwise hold up messages for good."""
    file = settings.state_dir / FILE_NAME
    if not file.exists():
        return
    cipher = cipher_for(file, settings)
    try:
        whole = await asyncio.to_thread(has_whole_pages, file)
    except sqlite3.Error as error:
        raise ConfigError(f"Cannot read {file}: {error}. Nothing was changed.") from None
    if not whole:
        repaired = await repair(settings, by="")
        log.error("the database had damaged pages, and was rebuilt; check the disk", extra=vars(repaired))
        async with open_file(file, cipher) as database:
            for table in repaired.lost or ["indexes"]:
                database.note_damage(table, repaired.former)


def _check_backup(settings: Settings, source: Path) -> Cipher:
    try:
        with closing(connect(source)) as connection:
            whole = applied_migrations(connection) and has_whole_pages(source)
    except sqlite3.Error as error:
        raise ConfigError(f"Cannot read {source}: {error}. Nothing was changed.") from None
    if not whole:
        raise ConfigError(f"{source} is damaged, or not a Sluice backup. Nothing was changed.")
    return cipher_for(source, settings)


def _drop_waiting(restored: sqlite3.Connection) -> int:
    """What was waiting at the backup may have been answered, confirmed or spent since."""
    restored.execute("UPDATE pending_actions SET state = 'cancelled' WHERE state = 'waiting'")
    restored.execute("DELETE FROM login_links")
    restored.execute("DELETE FROM web_sessions")
    restored.execute("DELETE FROM meta WHERE name LIKE ?", (f"{DAMAGE_NOTE}%",))
    messages = restored.execute("UPDATE inbox SET body = NULL WHERE body IS NOT NULL").rowcount
    return messages + restored.execute("DELETE FROM outbox").rowcount


def _keep_later_changes(
    file: Path, settings: Settings, cipher: Cipher, default: Switch, restored: sqlite3.Connection
) -> bool:
    """Takes all that it can from the present database. True if that tells all that followed the backup."""
    try:
        cipher_for(file, settings)
    except ConfigError:
        return False
    known = has_whole_pages(file)
    with closing(connect(file)) as present:
        steps: tuple[Callable[[], bool], ...] = (
            lambda: _keep_closures(present, restored, default),
            lambda: _keep_mailbox(present, restored),
            lambda: _keep_spending(present, restored),
            lambda: _keep_ledger(present, restored, cipher),
        )
        for step in steps:
            try:
                known &= step()
            except sqlite3.DatabaseError:
                known = False
    return known


def _keep_closures(present: sqlite3.Connection, restored: sqlite3.Connection, default: Switch) -> bool:
    """Each switch takes the stricter of its two positions."""
    earlier = dict(restored.execute("SELECT chat, switch FROM chats").fetchall())
    for chat, switch, opened_at in present.execute("SELECT chat, switch, opened_at FROM chats"):
        before = stored_switch(earlier.get(chat), "on" if chat == COMPANY else default)
        stricter = min(before, stored_switch(switch, before), key=SWITCHES.index)
        update_chat(restored, chat, stricter if switch else None, opened_at)
    restored.executemany(
        "REPLACE INTO access VALUES (?, 'denied')",
        present.execute("SELECT who FROM access WHERE standing NOT IN ('allowed', 'asked')"),
    )
    restored.executemany(
        "UPDATE conversations SET ended = max(ended, ?), stays_local = max(stays_local, ?) WHERE id = ?",
        present.execute("SELECT ended, stays_local, id FROM conversations"),
    )
    if present.execute("SELECT 1 FROM sqlite_master WHERE name = 'api_keys'").fetchone():
        # The present keys stand, so one that was revoked stays so and one that was made since works.
        restored.execute("DELETE FROM api_keys")
        if not copy_rows(present, restored, "api_keys"):
            return False
    return copy_rows(present, restored, "local_holds")


def _keep_mailbox(present: sqlite3.Connection, restored: sqlite3.Connection) -> bool:
    """What waits now goes on waiting, and what was answered is still known as answered."""
    restored.execute("DELETE FROM inbox")
    copied = [copy_rows(present, restored, table) for table in ("inbox", "outbox", "message_turns")]
    return all(copied)


def _keep_spending(present: sqlite3.Connection, restored: sqlite3.Connection) -> bool:
    restored.executemany(
        "INSERT INTO spend VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET usd = max(usd, excluded.usd), "
        "tokens = max(tokens, excluded.tokens), calls = max(calls, excluded.calls)",
        present.execute("SELECT * FROM spend"),
    )
    return True


def _keep_ledger(present: sqlite3.Connection, restored: sqlite3.Connection, cipher: Cipher) -> bool:
    """What left after the backup stays on record. False unless the present ledger continues the backup's."""
    last_id, last_hash = restored.execute("SELECT max(id), hash FROM ledger").fetchone()
    same = present.execute("SELECT 1 FROM ledger WHERE id = ? AND hash = ?", (last_id, last_hash))
    if (last_id and not same.fetchone()) or verify_chain(present, cipher).problem:
        return False
    for table in ("ledger", "payloads"):
        copy_rows(present, restored, table, (last_id or 0) + 1)
    head = present.execute("SELECT * FROM meta WHERE name = 'ledger_head'")
    restored.executemany("REPLACE INTO meta VALUES (?, ?)", head)
    restored.execute("DELETE FROM meta WHERE name = 'totals_zone'")  # So that the later calls are counted.
    return True


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """An empty file on the target's disk, so that the target appears whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(dir=target.absolute().parent) as folder:
            draft = Path(folder, FILE_NAME)
            draft.touch(mode=0o600)
            yield draft
    except (OSError, sqlite3.Error) as error:
        raise ConfigError(f"Cannot write {target}: {getattr(error, 'strerror', error)}.") from None


def _snapshot(source: Path, draft: Path) -> None:
    with closing(connect(source)) as connection:
        connection.execute("VACUUM INTO ?", (str(draft),))


def _move(draft: Path, target: Path) -> None:
    with draft.open("rb") as written:
        os.fsync(written.fileno())
    draft.replace(target)


def _replace(file: Path, draft: Path, occasion: str) -> Path | None:
    """Returns where the former database went."""
    former = file.with_name(f"before-{occasion}-{time.time_ns()}.db")
    # Linked and not renamed: a crash that left no database would start Sluice with nothing closed.
    if existed := file.exists():
        former.hardlink_to(file)
    for suffix in ("-wal", "-shm"):
        if (part := Path(f"{file}{suffix}")).exists():
            part.rename(f"{former}{suffix}")
    _move(draft, file)
    return former if existed else None
