"""What has been spent, and whether a call may be made."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from config.routing import BudgetSettings
from pipeline.store.api_keys import key_of_chat
from pipeline.store.database import Database


class OverBudget(Exception):
    pass


@dataclass(frozen=True)
class Account:
    owner: str
    """`user`, `chat` or `company`."""
    span: str
    """`daily` or `monthly`."""
    scope: str
    period: str
    limit: float | None


@dataclass(frozen=True)
class Spent:
    account: Account
    usd: float = 0
    tokens: int = 0
    calls: int = 0


@dataclass(frozen=True)
class Reservation:
    accounts: tuple[Account, ...]
    usd: float


class Budget:
    def __init__(self, database: Database, settings: BudgetSettings) -> None:
        self._database = database
        self._settings = settings

    async def reserve(self, chat: str, user: str, usd: float) -> Reservation:
        """Charges the most that a call could cost, so that parallel calls, or a crash, cannot overspend."""
        reservation = Reservation(tuple(self._accounts(chat, user)), usd)

        def charge(connection: sqlite3.Connection) -> None:
            for account in self._with_key_limits(connection, chat, user):
                if account.limit is not None and _spent(connection, account).usd + usd > account.limit:
                    raise OverBudget
            _add(connection, reservation, usd, tokens=0, calls=0)

        if usd:
            await self._database.write(charge)
        return reservation

    async def settle(self, reservation: Reservation, usd: float, tokens: int) -> None:
        await self._database.write_or_postpone(
            lambda connection: _add(
                connection, reservation, usd - reservation.usd, tokens, calls=int(tokens > 0)
            )
        )

    async def usage(self, chat: str, user: str) -> list[Spent]:
        """Today and this month, for the user, the chat and the company."""
        return await self._database.read(
            lambda connection: [
                _spent(connection, account) for account in self._with_key_limits(connection, chat, user)
            ]
        )

    async def of_chat(self, chat: str) -> list[Spent]:
        """Today, then this month."""
        return [each for each in await self.usage(chat, chat) if each.account.owner == "chat"]

    async def spent_beyond(self, share: float) -> list[Spent]:
        """Every budget of today and this month of which that share is gone."""

        def find(connection: sqlite3.Connection) -> list[Spent]:
            found = []
            for period, scope, *spent in connection.execute(
                "SELECT * FROM spend WHERE period IN (?, ?) AND usd > 0", self.periods()
            ).fetchall():
                who = scope.partition(":")[2]
                own = key_of_chat(connection, who)
                if own and scope.startswith("user:") and own.limits.has_budget:
                    continue  # The key's chat has the same budget.
                found += [
                    Spent(account, *spent)
                    for account in self._with_key_limits(connection, who, who)
                    if (account.scope, account.period) == (scope, period)
                    and account.limit
                    and spent[0] >= account.limit * share
                ]
            return found

        return await self._database.report(find)

    def periods(self) -> tuple[str, str]:
        """Today and this month."""
        today = datetime.now(UTC).date().isoformat()
        return today, today[:7]

    def _with_key_limits(self, connection: sqlite3.Connection, chat: str, user: str) -> Iterator[Account]:
        """An API key is one user in one chat, and its own budget takes the place of both of theirs."""
        key = key_of_chat(connection, chat)
        for account in self._accounts(chat, user):
            own = getattr(key.limits, f"{account.span}_usd") if key and account.owner != "company" else None
            yield account if own is None else replace(account, limit=own)

    def _accounts(self, chat: str, user: str) -> Iterator[Account]:
        for owner, scope in (("user", f"user:{user}"), ("chat", f"chat:{chat}"), ("company", "company")):
            for span, period in zip(("daily", "monthly"), self.periods(), strict=True):
                yield Account(owner, span, scope, period, getattr(self._settings, f"{owner}_{span}"))


def _spent(connection: sqlite3.Connection, account: Account) -> Spent:
    row = connection.execute(
        "SELECT usd, tokens, calls FROM spend WHERE period = ? AND scope = ?", (account.period, account.scope)
    ).fetchone()
    return Spent(account, *(row or ()))


def _add(
    connection: sqlite3.Connection, reservation: Reservation, usd: float, tokens: int, calls: int
) -> None:
    connection.executemany(
        "INSERT INTO spend VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
        "SET usd = max(0, usd + excluded.usd), "
        "tokens = tokens + excluded.tokens, calls = calls + excluded.calls",
        [(account.period, account.scope, usd, tokens, calls) for account in reservation.accounts],
    )
