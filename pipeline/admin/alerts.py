"""What admins are told unasked: a worker that stays down, a budget running out, a broken chain."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from config.texts import Language, say
from pipeline.routing.pool import Pool
from pipeline.store.budget import Spent
from pipeline.store.database import StoreUnavailable
from pipeline.store.store import Store
from pipeline.store.verify import Verification, last_verification, verify_ledger

log = logging.getLogger(__name__)
DOWN_SECONDS = 300
NEARLY_SPENT = 0.8
LOOK_SECONDS = 15
_VERIFY_SECONDS = 86_400


@dataclass(frozen=True)
class Alert:
    name: str
    """The same for as long as the trouble lasts."""
    text: Callable[[Language], str]
    """It holds names from the settings, ids and figures, and nothing that anyone typed."""


Send = Callable[[Sequence[Alert]], Awaitable[None]]


class Alerts:
    def __init__(self, store: Store, pools: Mapping[str, Pool]) -> None:
        self._store = store
        self._pools = pools

    async def watch(self, send: Send) -> None:
        """Until cancelled."""
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            try:
                await self.send_new(send)
            except StoreUnavailable:
                log.warning("the database is locked or its disk is full; alerts wait for their next turn")
            except Exception:  # The front that runs this must go on answering.
                log.exception("alerts could not be sent")

    async def send_new(self, send: Send) -> None:
        """Each trouble is told once, and again only if it has ended and come back."""
        sent = await self._store.sent_alerts.names()
        nearly_spent = await self._store.budget.spent_beyond(NEARLY_SPENT)
        down = [pool for pool in self._pools.values() if pool.seconds_down >= DOWN_SECONDS]
        present = [*map(_worker_alert, down), *map(_budget_alert, nearly_spent), *await self._chain_broken()]
        lasting = {alert.name for alert in present}
        # A restart forgets a worker's failures, so only an answer from it ends that trouble.
        working = {name for name, pool in self._pools.items() if pool.answered_at and pool.health == "ready"}
        lasting |= {f"worker {name}" for name in self._pools.keys() - working}
        # Spending falls when a call costs less than was reserved, so that trouble ends with its period.
        lasting |= {name for name in sent if name.endswith(self._store.budget.periods())}
        new = [alert for alert in present if alert.name not in sent]
        if new:
            await send(new)
        if new or sent - lasting:
            await self._store.sent_alerts.update((alert.name for alert in new), sent - lasting)

    async def _chain_broken(self) -> list[Alert]:
        check = await last_verification(self._store.database)
        if check is None or not 0 <= time.time() - check.at < _VERIFY_SECONDS:
            check = await verify_ledger(self._store.database)
        return [_chain_alert(check)] if check.fault else []


def _chain_alert(check: Verification) -> Alert:
    return Alert(
        "chain", lambda language: say(language, "admin.alert_chain", problem=check.problem_in(language))
    )


def _worker_alert(pool: Pool) -> Alert:
    values = {"worker": pool.profile.name, "minutes": int(pool.seconds_down // 60)}
    return Alert(
        f"worker {pool.profile.name}", lambda language: say(language, "admin.alert_worker", **values)
    )


def _budget_alert(spent: Spent) -> Alert:
    account = spent.account

    def text(language: Language) -> str:
        owner = say(language, f"admin.budget_of_{account.owner}", id=account.scope.partition(":")[2])
        figures = {"spent": f"${spent.usd:,.2f}", "limit": f"${account.limit:,.2f}"}
        return say(language, f"admin.alert_budget_{account.span}", owner=owner, **figures)

    return Alert(f"budget {account.scope} {account.limit} {account.period}", text)
