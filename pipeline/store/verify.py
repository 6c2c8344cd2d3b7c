"""Checks that nobody has edited the ledger, or removed from it what no entry accounts for."""

import json
import sqlite3
import time
from dataclasses import asdict, dataclass, field
from typing import Literal, get_args

from config.texts import Language, say
from pipeline.store.cipher import Cipher
from pipeline.store.database import Database
from pipeline.store.ledger import CHAINED_COLUMNS, EXPIRY, FORGET, head_mark, link

Fault = Literal["row_removed", "row_edited", "end_removed", "payload_removed", "payload_edited"]


@dataclass(frozen=True)
class Verification:
    rows: int
    last_hash: str
    """Noted elsewhere, it also shows a roll-back to an older copy of the whole database."""
    fault: Fault | None = None
    faulty_row: int = 0
    at: float = field(default_factory=time.time)

    @property
    def problem(self) -> str | None:
        return self.problem_in("en")

    def problem_in(self, language: Language) -> str | None:
        return self.fault and say(language, f"admin.chain_{self.fault}", row=self.faulty_row)


async def verify_ledger(database: Database) -> Verification:
    """Also keeps the result, so that a failed check stays on show until one passes."""
    result = await database.report(lambda connection: verify_chain(connection, database.cipher))
    await database.write_or_postpone(
        lambda connection: connection.execute(
            "REPLACE INTO meta VALUES ('ledger_check', ?)", (json.dumps(asdict(result)),)
        )
    )
    return result


async def last_verification(database: Database) -> Verification | None:
    """None if there has been none, or its record is damaged."""
    rows = await database.rows("SELECT value FROM meta WHERE name = 'ledger_check'")
    try:
        result = Verification(**json.loads(rows[0][0]))
    except (IndexError, ValueError, TypeError):
        return None
    return result if result.fault in (None, *get_args(Fault)) else None


def verify_chain(connection: sqlite3.Connection, cipher: Cipher) -> Verification:
    count, last_hash = 0, ""
    rows = connection.execute(f"SELECT {CHAINED_COLUMNS}, hash FROM ledger ORDER BY id")
    for *columns, stored_hash in rows:
        if columns[0] != count + 1:
            return Verification(count, last_hash, "row_removed", count + 1)
        if bytes in map(type, columns) or stored_hash != link(cipher, last_hash, columns):
            return Verification(count, last_hash, "row_edited", count + 1)
        count, last_hash = count + 1, stored_hash
    head = connection.execute("SELECT value FROM meta WHERE name = 'ledger_head'").fetchone()
    if (head or count) and (not head or head[0] != head_mark(cipher, last_hash)):
        return Verification(count, last_hash, "end_removed", count)
    return Verification(count, last_hash, *_payload_fault(connection, cipher))


def _payload_fault(connection: sqlite3.Connection, cipher: Cipher) -> tuple[Fault | None, int]:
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
            return "payload_removed", number
        if body is not None and cipher.digest(body) != digest:
            return "payload_edited", number
    return None, 0
