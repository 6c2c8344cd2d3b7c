"""The switches that decide whether a chat may use the cloud."""

import math
import sqlite3
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from pipeline.guard.verdict import Level
from pipeline.store.database import Database, note_cloud_call
from pipeline.store.ledger import CLOUD_CALL, POLICY, Ledger
from pipeline.store.totals import Totals

Switch = Literal["off", "c_only", "on", "ask", "mask"]
ClosedReason = Literal["company_stop", "cloud_off", "local_hold", "c_only"]
SWITCH_WORDS: dict[str, Switch] = {"off": "off", "c": "c_only", "on": "on", "ask": "ask", "mask": "mask"}
BUILT_IN_CHATS = ("http", "terminal")
KEY_CHAT_PREFIX = "key:"
COMPANY = "*"
SWITCHES: tuple[Switch, ...] = get_args(Switch)
"""From the strictest position to the most open."""


def allows(switch: Switch, needed: Switch) -> bool:
    return SWITCHES.index(switch) >= SWITCHES.index(needed)


def switch_needed_for(level: Level) -> Switch:
    """The strictest position at which text of that level can leave."""
    return "c_only" if level is Level.C else "on" if level is Level.B else "ask"


def stored_switch(value: object, default: Switch) -> Switch:
    """A damaged value reads as off."""
    return default if value is None else next((each for each in SWITCHES if each == value), "off")


@dataclass(frozen=True)
class ChatPolicy:
    chat: str
    switch: Switch
    company_stop: bool
    held_by: tuple[str, ...]
    """Users who keep the chat local."""
    opened_at: float
    """When any of these was last loosened."""
    title: str | None

    def closed_to(self, level: Level, typed_at: float = math.inf) -> ClosedReason | None:
        if self.company_stop:
            return "company_stop"
        if self.held_by:
            return "local_hold"
        # A message that waited in the inbox was typed under the stricter position.
        if self.switch == "off" or typed_at < self.opened_at:
            return "cloud_off"
        return "c_only" if self.switch == "c_only" and level > Level.C else None


class Policy:
    """`at` is when a change was asked for, if that was earlier than now."""

    def __init__(self, database: Database, ledger: Ledger, totals: Totals, cloud_by_default: bool) -> None:
        self._database = database
        self._ledger = ledger
        self._totals = totals
        self._default: Switch = "on" if cloud_by_default else "off"

    def read(self, connection: sqlite3.Connection, chat: str) -> ChatPolicy:
        found = connection.execute("SELECT * FROM chats WHERE chat IN (?, ?)", (chat, COMPANY))
        rows = {row["chat"]: row for row in found}
        own, company = rows.get(chat), rows.get(COMPANY)
        holds = connection.execute("SELECT user FROM local_holds WHERE chat = ?", (chat,))
        return ChatPolicy(
            chat,
            switch=stored_switch(own["switch"] if own else None, self._default),
            company_stop=stored_switch(company["switch"] if company else None, "on") == "off",
            held_by=tuple(user for (user,) in holds),
            opened_at=max((row["opened_at"] for row in rows.values()), default=0),
            title=self._database.decrypt("chats", own["title"]) if own and own["title"] else None,
        )

    async def of(self, chat: str) -> ChatPolicy:
        return await self._database.read(lambda connection: self.read(connection, chat))

    async def chats(self, also: Iterable[str] = ()) -> list[ChatPolicy]:
        """Those that have written or been switched, the built-in ones, and `also`."""

        def read_all(connection: sqlite3.Connection) -> list[ChatPolicy]:
            known = connection.execute("SELECT chat FROM chats WHERE chat != ? ORDER BY chat", (COMPANY,))
            names = dict.fromkeys([*(chat for (chat,) in known), *BUILT_IN_CHATS, *also])
            return [self.read(connection, chat) for chat in names]

        return await self._database.report(read_all)

    async def titles(self) -> dict[str, str]:
        """Also by the former id of a chat that has moved, under which its older calls stand in the ledger."""

        def read_all(connection: sqlite3.Connection) -> dict[str, str]:
            rows = connection.execute(
                "SELECT chat, title FROM chats WHERE title IS NOT NULL UNION ALL "
                "SELECT ledger.chat, title FROM ledger CROSS JOIN chats "
                "ON chats.chat = iif(json_valid(detail), json_extract(detail, '$.to'), NULL) "
                "WHERE user = '' AND instr(detail, 'chat_moved') AND title IS NOT NULL"
            )
            return {chat: text for chat, title in rows if (text := self._database.decrypt("chats", title))}

        return await self._database.report(read_all)

    async def record_cloud_call(
        self,
        check: Callable[[ChatPolicy], None],
        detail: dict[str, object],
        *,
        chat: str,
        user: str,
        trace: str,
        worker: str,
        level: str,
        payload: list[dict[str, str]],
    ) -> None:
        """Writes the call to the ledger, unless `check` raises for the chat's switch as it stands now."""

        # One transaction, so that no call is cleared after an admin's "off" is acknowledged.
        def record(connection: sqlite3.Connection) -> None:
            policy = self.read(connection, chat)
            check(policy)
            self._totals.add_call(connection, trace, user, worker, level)
            columns = {"chat": chat, "user": user, "trace": trace, "worker": worker, "level": level}
            with_switch = detail | {"switch": policy.switch}
            self._ledger.append(connection, CLOUD_CALL, with_switch, payload=payload, **columns)

        await self._database.write(record, durable=True)
        note_cloud_call()

    async def name_chat(self, chat: str, title: str) -> None:
        await self._database.execute(
            "INSERT INTO chats (chat, title) VALUES (?, ?) ON CONFLICT DO UPDATE SET title = excluded.title",
            (chat, self._database.cipher.encrypt(title)),
        )

    async def set_switch(self, chat: str, switch: Switch, *, by: str, at: float | None = None) -> None:
        def change(connection: sqlite3.Connection) -> None:
            before = self.read(connection, chat).switch
            loosened = not allows(before, switch)
            update_chat(connection, chat, switch, (at or time.time()) if loosened else 0)
            self._record(connection, chat, by, change="cloud", to=switch)

        await self._database.write(change, durable=True)

    async def set_company_stop(self, stop: bool, *, by: str, at: float | None = None) -> None:
        def change(connection: sqlite3.Connection) -> None:
            loosened = self.read(connection, COMPANY).company_stop and not stop
            update_chat(connection, COMPANY, "off" if stop else "on", (at or time.time()) if loosened else 0)
            self._record(connection, "", by, change="company_stop", to=stop)

        await self._database.write(change, durable=True)

    async def hold_local(self, chat: str, user: str) -> None:
        def change(connection: sqlite3.Connection) -> None:
            connection.execute("INSERT OR IGNORE INTO local_holds VALUES (?, ?)", (chat, user))
            self._record(connection, chat, user, change="local_hold", to=True)

        await self._database.write(change, durable=True)

    async def release_local(self, chat: str, user: str, *, at: float | None = None) -> None:
        """Clears this user's hold alone."""

        def change(connection: sqlite3.Connection) -> None:
            if connection.execute(
                "DELETE FROM local_holds WHERE chat = ? AND user = ?", (chat, user)
            ).rowcount:
                update_chat(connection, chat, None, at or time.time())
                self._record(connection, chat, user, change="local_hold", to=False)

        await self._database.write(change, durable=True)

    async def move_chat(self, old: str, new: str) -> None:
        """The chat has a new id, and keeps its switch, holds and history."""

        def change(connection: sqlite3.Connection) -> None:
            moved = sum(
                connection.execute(
                    f"UPDATE OR REPLACE {table} SET chat = ? WHERE chat = ?", (new, old)
                ).rowcount
                for table in ("chats", "local_holds", "conversations", "payloads", "cases")
            )
            if moved:
                self._record(connection, old, "", change="chat_moved", to=new)

        await self._database.write(change, durable=True)

    def _record(self, connection: sqlite3.Connection, chat: str, by: str, **detail: object) -> None:
        self._ledger.append(connection, POLICY, detail, chat=chat, user=by)


def update_chat(connection: sqlite3.Connection, chat: str, switch: Switch | None, opened_at: float) -> None:
    connection.execute(
        "INSERT INTO chats (chat, switch, opened_at) VALUES (?, ?, ?) ON CONFLICT DO UPDATE "
        "SET switch = coalesce(excluded.switch, switch), opened_at = max(opened_at, excluded.opened_at)",
        (chat, switch, opened_at),
    )
