"""Checks that nobody has edited the ledger, or removed from it what no entry accounts for."""

import json
import sqlite3
from dataclasses import dataclass

from pipeline.store.cipher import Cipher
from pipeline.store.database import Database
from pipeline.store.ledger import CHAINED_COLUMNS, EXPIRY, FORGET, head_mark, link


@dataclass(frozen=True)
class Verification:
    rows: int
    last_hash: str
    """Noted elsewhere, it also shows a roll-back to an older copy of the whole database."""
    problem: str | None


async def verify_ledger(database: Database) -> Verification:
    return await database.report(lambda connection: verify_chain(connection, database.cipher))


def verify_chain(connection: sqlite3.Connection, cipher: Cipher) -> Verification:
    count, last_hash = 0, ""
    for *columns, stored_hash in connection.execute(
        f"SELECT {CHAINED_COLUMNS}, hash FROM ledger ORDER BY id"
    ):
        if columns[0] != count + 1:
            return Verification(count, last_hash, f"row {count + 1} was removed")
        if any(isinstance(value, bytes) for value in columns) or stored_hash != link(
            cipher, last_hash, columns
        ):
            return Verification(
                count, last_hash, f"row {count + 1} was edited, or rows before it were removed"
            )
        count, last_hash = count + 1, stored_hash
    head = connection.execute("SELECT value FROM meta WHERE name = 'ledger_head'").fetchone()
    if (head or count) and (not head or head[0] != head_mark(cipher, last_hash)):
        return Verification(count, last_hash, f"rows after row {count} were removed")
    return Verification(count, last_hash, _payload_problem(connection, cipher))


def _payload_problem(connection: sqlite3.Connection, cipher: Cipher) -> str | None:
    expired_through, forgotten = 0, set()
    for (text,) in connection.execute("SELECT detail FROM ledger WHERE kind IN (?, ?)", (EXPIRY, FORGET)):
        detail = json.loads(text)
        expired_through = max(expired_through, detail.get("through", 0))
        forgotten.update(detail.get("payloads", ()))
    for number, digest, body in connection.execute(
        "SELECT id, payload_digest, CAST(body AS BLOB) FROM ledger LEFT JOIN payloads USING (id) "
        "WHERE payload_digest != '' OR body IS NOT NULL"
    ):
        if body is None and number > expired_through and number not in forgotten:
            return f"the payload of row {number} was removed"
        if body is not None and cipher.digest(body) != digest:
            return f"the payload of row {number} was edited"
    return None
