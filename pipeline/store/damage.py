"""Finding damage in a database file, and copying out what is still whole."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from pipeline.store.cipher import Cipher
from pipeline.store.database import DAMAGE_NOTE, HOW_TO_REPAIR, connect
from pipeline.store.outbox import report_lost_answer
from pipeline.store.schema import applied_migrations
from pipeline.store.verify import verify_chain

_RECENT_SECONDS = 7 * 86_400
_LAST_ROWID = 2**40
_PROBES_PER_DOUBLING = 500


def has_whole_pages(file: Path, check: str = "quick_check") -> bool:
    """Raises sqlite3.OperationalError if the file cannot be read for another cause, such as a lock."""
    try:
        with closing(connect(file)) as connection:
            return bool(connection.execute(f"PRAGMA {check}(1)").fetchone()[0] == "ok")
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        return False


def describe_damage(file: Path, cipher: Cipher) -> str | None:
    """Reads every page, and decrypts every value."""
    if not has_whole_pages(file, "integrity_check"):
        return "some of its pages cannot be read"
    with closing(connect(file)) as connection:
        counts = Counter(table for table, _ in _damaged_rows(connection, cipher))
    return (
        ", ".join(f"{count:,} of the rows in `{table}` cannot be read" for table, count in counts.items())
        or None
    )


def examine_file(file: Path, cipher: Cipher) -> str | None:
    """What is wrong and what to do about it. Unlike opening the store, this never upgrades the format."""
    try:
        with closing(connect(file)) as connection:
            if not applied_migrations(connection):
                return None
            if damage := describe_damage(file, cipher):
                return f"{file} is damaged: {damage}. {HOW_TO_REPAIR}"
            connection.execute("BEGIN")
            notes = connection.execute(
                "SELECT name FROM meta WHERE name LIKE ? AND CAST(value AS REAL) > ?",
                (f"{DAMAGE_NOTE}%", time.time() - _RECENT_SECONDS),
            )
            if tables := ", ".join(sorted({name.split()[1] for (name,) in notes})):
                return f"damaged rows of {tables} were set aside this week. {HOW_TO_REPAIR}"
            if problem := verify_chain(connection, cipher).problem:
                return f"the ledger is damaged or was altered: {problem}. Restore a backup."
    except sqlite3.Error as error:
        return f"{file} cannot be read: {error}."
    return None


def salvage(source: Path, target: Path, cipher: Cipher) -> list[str]:
    """Copies every readable row into an empty file. Returns the tables that lost something."""
    with closing(connect(source)) as old, closing(connect(target, "rw")) as new, new:
        new.execute("BEGIN")
        for (statement,) in old.execute("SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'"):
            new.execute(statement)
        lost = {table for table in _tables(old) if not copy_rows(old, new, table)}
        for table, rowid in list(_damaged_rows(new, cipher)):
            _set_aside(new, cipher, table, rowid)
            # A chat's row loses only its title, so its switch is not in doubt.
            lost.add("chat titles" if table == "chats" else table)
        while orphans := new.execute("PRAGMA foreign_key_check").fetchall():
            for table, rowid, *_ in orphans:
                new.execute(f"DELETE FROM {table} WHERE rowid = ?", (rowid,))
        if "turns" in lost:
            # The next message may lean on a lost turn, whose level is unknown.
            new.execute("UPDATE conversations SET stays_local = 1")
        new.execute("DELETE FROM meta WHERE name LIKE ?", (f"{DAMAGE_NOTE}%",))
    return sorted(lost)


def copy_rows(source: sqlite3.Connection, target: sqlite3.Connection, table: str, first: int = 0) -> bool:
    """Copies from the rowid `first` on, stepping over damaged pages. False if it met one."""
    columns = [row["name"] for row in source.execute(f"PRAGMA table_info({table})")]
    select = f"SELECT rowid, * FROM {table} NOT INDEXED WHERE rowid"
    insert = f"REPLACE INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    whole, failures = True, 0

    def readable_rows() -> Iterator[sqlite3.Row]:
        nonlocal first, whole, failures
        while first < _LAST_ROWID:
            try:
                for row in source.execute(f"{select} >= ? ORDER BY rowid", (first,)):
                    yield row
                    first, failures = max(first, row[0]) + 1, 0
                return
            except sqlite3.DatabaseError:
                whole, failures = False, failures + 1
            # A scan reads one row ahead, so it fails on the last whole row before the damage too.
            with suppress(sqlite3.DatabaseError):
                yield from source.execute(f"{select} = ?", (first,)).fetchall()
            first += 2 ** (failures // _PROBES_PER_DOUBLING)

    for row in readable_rows():
        try:
            target.execute(insert, row[1:])
        except sqlite3.IntegrityError:
            whole = False
    return whole


def _tables(connection: sqlite3.Connection) -> list[str]:
    found = connection.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    )
    return [name for (name,) in found]


def _damaged_rows(connection: sqlite3.Connection, cipher: Cipher) -> Iterator[tuple[str, int]]:
    """Every BLOB is encrypted, so any change to one shows."""
    for table in _tables(connection):
        columns = connection.execute(f"PRAGMA table_info({table})")
        if encrypted := ", ".join(column["name"] for column in columns if column["type"] == "BLOB"):
            for rowid, *blobs in connection.execute(f"SELECT rowid, {encrypted} FROM {table}"):
                if any(blob is not None and cipher.decrypt_if_whole(blob) is None for blob in blobs):
                    yield table, rowid
    for (rowid,) in connection.execute("SELECT rowid FROM traces WHERE NOT json_valid(detail)"):
        yield "traces", rowid


def _set_aside(connection: sqlite3.Connection, cipher: Cipher, table: str, rowid: int) -> None:
    if table == "chats":
        connection.execute("UPDATE chats SET title = NULL WHERE rowid = ?", (rowid,))
    elif table == "inbox":
        connection.execute("UPDATE inbox SET body = ? WHERE rowid = ?", (cipher.encrypt(""), rowid))
    elif table == "outbox":
        report_lost_answer(connection, cipher, rowid)
    else:
        connection.execute(f"DELETE FROM {table} WHERE rowid = ?", (rowid,))
