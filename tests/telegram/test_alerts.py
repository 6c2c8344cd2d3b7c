import pytest

from pipeline.admin import alerts
from pipeline.admin.alerts import Alerts
from pipeline.request import Request
from pipeline.store.verify import verify_ledger
from tests.fakes.model import Reply
from tests.telegram.harness import ADMIN, ANNA, eventually


async def news(sluice) -> list[str]:
    """As after a restart: only the database remembers what was sent."""
    told = []

    async def send(new):
        told.extend(alert.text("en") for alert in new)

    await Alerts(sluice.store, sluice.pools).send_new(send)
    return told


async def ask(sluice, times=1):
    for _ in range(times):
        for host in sluice.pools["vendor"].hosts:
            host.failed_at -= 3600  # The breaker's pause is over.
        await sluice.responder.answer(Request("42", "42", "Explain TCP"))


async def test_a_worker_that_stays_down_is_told_once_and_again_after_it_has_recovered(start, cloud):
    sluice = await start()
    (host,) = sluice.pools["vendor"].hosts
    for _ in range(2):
        cloud.reply = Reply(status=500)
        await ask(sluice, 3)
        assert await news(sluice) == []
        host.failing_since -= alerts.DOWN_SECONDS
        (told,) = await news(sluice)
        assert "The worker vendor has been failing for 5 minutes" in told
        assert await news(await start()) + await news(sluice) == []
        cloud.reply = "back"
        await ask(sluice)
        assert await news(sluice) == []


async def test_one_failed_call_before_a_quiet_night_is_no_outage(start, cloud):
    sluice = await start()
    cloud.reply = Reply(status=500)
    await ask(sluice)
    sluice.pools["vendor"].hosts[0].failing_since -= 3600
    assert await news(sluice) == []


@pytest.mark.parametrize(
    ("budget", "told"),
    [("company_monthly", "This month's budget of the company"), ("user_daily", "Today's budget of user 42")],
)
async def test_a_nearly_spent_budget_is_told_once(start, budget, told):
    sluice = await start(budget={budget: 10})
    heard = []
    for most, cost in ((7, 7), (1.5, 0.5), (2, 2)):
        reserved = await sluice.store.budget.reserve("42", "42", most)
        heard.append(await news(sluice))
        await sluice.store.budget.settle(reserved, cost, 1)
        heard.append(await news(sluice))
    assert heard == [[], [], [f"⚠️ {told} is nearly spent: $8.50 of $10.00."], [], [], []]


async def test_the_chain_is_checked_daily_with_nobody_asking(start):
    sluice = await start()
    await ask(sluice, 2)
    assert await news(sluice) == []
    await sluice.store.database.execute("DELETE FROM ledger WHERE id = 1")
    await sluice.store.database.execute(
        "UPDATE meta SET value = json_set(value, '$.at', 0) WHERE name = 'ledger_check'"
    )
    assert ["row 1 was removed" in told for told in await news(sluice)] == [True]
    assert await news(sluice) == []


async def test_only_admins_hear_in_telegram_and_in_their_own_language(open_bot, telegram, monkeypatch):
    monkeypatch.setattr(alerts, "LOOK_SECONDS", 0.02)
    bot = await open_bot()
    telegram.languages[ADMIN] = "zh-hant"
    await bot.ask(ADMIN, "/start")
    await bot.ask(ANNA, "Explain DNS")
    await bot.sluice.store.database.execute("UPDATE ledger SET worker = 'other'")
    await verify_ledger(bot.sluice.store.database)
    await eventually(lambda: "第 1 筆遭到修改" in bot.texts(ADMIN)[-1])
    await bot.ask(ANNA, "Explain ARP")
    await bot.settle()
    assert [sum("⚠️" in text for text in bot.texts(chat)) for chat in (ADMIN, ANNA)] == [1, 0]
