from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from pipeline.request import Request
from pipeline.store.traces import Step, Trace
from tests.fakes.model import Reply


async def test_it_counts_messages_and_cost_by_day_person_and_worker(serve, local):
    front = await serve(workers={"vendor": {"input_price": 1000}}, budget={"company_monthly": 900})
    await front.sluice.store.policy.name_chat("42", "Dara")
    for question in ("Explain TCP", "What should jonas read?", "Acme Pumps is late"):
        await front.query(question)
    await front.say("Explain UDP")
    local.stop()
    await front.sluice.pools["office"].check()
    page = await (await front.signed_in()).read(days=7)
    today = datetime.now(front.sluice.settings.tools.zone).date()
    for told in (
        "Messages answered 4 1 local · 3 cloud Messages sent to a cloud 3",
        "Cost $0.03 in the last 7 days",
        f"{today} 3 $0.03",
        "HTTP API 2 $0.02 Dara 1 $0.01",
        "vendor 3 $0.03",
        "Spent this month $0.03 of a $900.00 budget",
        "A 1 local · 0 cloud 0 sent B 0 local · 1 cloud 1 sent C 0 local · 2 cloud 2 sent",
        "Down",
    ):
        assert told in page


async def test_a_cloud_that_fails_counts_as_sent_and_shows_as_failing_until_it_answers(front, admin, cloud):
    assert "Not tried yet" in await admin.read()
    await front.query("Explain DNS")
    cloud.reply = Reply(status=500)
    for _ in range(3):
        await front.query("Explain TCP")
    (host,) = front.sluice.pools["vendor"].hosts
    host.failed_at -= 3600
    assert host.available
    page = await admin.read()
    assert "3 local · 1 cloud Messages sent to a cloud 4" in page
    assert "Was sent, and the cloud failed 3" in page
    assert "· failed calls since: 3 Failing" in page and "Last success 20" in page
    cloud.reply = "back"
    await front.query("Explain TCP")
    assert "Failing" not in await admin.read()


async def test_a_local_model_that_passes_its_check_and_fails_every_call_is_failing(front, admin, local):
    local.reply = Reply(status=500)
    await front.say("Acme Pumps is late")
    await front.sluice.pools["office"].check()
    page = await admin.read()
    assert "No success since Sluice started · failed calls since: 1 Failing" in page
    assert "Failed or unanswered 1" in page and "42 · Had to stay local, and no local worker" in page


async def test_it_says_why_messages_stayed_local_and_which_of_them_ask_would_offer(front, admin):
    policy = front.sluice.store.policy
    await policy.set_switch("2", "off", by="7")
    await policy.hold_local("3", "3")
    for chat, text in (("1", "Acme Pumps is late"), ("2", "Explain TCP"), ("3", "Acme Pumps is late")):
        await front.say(text, chat, chat)
    await front.sluice.responder.answer(Request("4", "4", "Acme Pumps is late", interactive=False))
    page = await admin.read()
    assert "Private (level A) 3 1 The chat's switch was off 1 1" in page
    assert "2 of these 4" in page


async def test_totals_follow_the_companys_day_also_after_its_zone_changes(start):
    noon = datetime.now(UTC).replace(hour=12) - timedelta(2)
    trace = Trace(
        "t1", "42", "42", noon.timestamp(), steps=[Step("answer", "vendor", "cloud", "stopped", cost_usd=2)]
    )
    store = (await start(tools={"timezone": "UTC"})).store
    await store.record_request(trace, None)
    trace.level, trace.zone, trace.outcome, trace.steps = "C", "cloud", "answered", []
    await store.record_request(trace, None)
    assert await store.totals.by_name("unanswered", date.min) == {}
    assert await store.totals.by_name("user", date.min) == {"42": (0, 2)}
    assert await store.totals.by_day("answered", date.min) == {(str(noon.date()), "C cloud"): (1, 0)}

    zone = "Pacific/Kiritimati"
    store = (await start(tools={"timezone": zone})).store
    assert list(await store.totals.by_day("answered", date.min)) == [
        (str(noon.astimezone(ZoneInfo(zone)).date()), "C cloud")
    ]


async def test_a_worker_without_prices_is_not_shown_as_free(serve):
    front = await serve()
    await front.query("Explain TCP")
    assert "no prices are set for vendor" in await (await front.signed_in()).read()
