import asyncio
import re

import anthropic
import openai
import pytest

from pipeline.gateway import fair_share
from pipeline.store.api_keys import KeyLimits
from pipeline.store.backup import back_up, restore_from
from pipeline.store.ledger import CLOUD_CALL, Filter
from pipeline.store.store import open_store
from tests.fakes.model import Reply
from tests.http.clients import ChatClient, MessagesClient
from tests.http.gateway import add_key
from tests.http.running import KEY, until, words


async def ask(front, key: str) -> str:
    return (await ChatClient(front.url, key).ask("Explain TCP")).text


async def test_each_key_has_its_own_switch_and_ledger_rows(serve):
    front = await serve(cloud_by_default=False)
    anna, ben = await add_key(front, "anna", "on"), await add_key(front, "ben")
    assert [await ask(front, key) for key in (anna, ben, KEY)] == [
        "cloud answer",
        "local answer",
        "local answer",
    ]
    task = {"type": "query", "input": {"question": "Explain UDP"}}
    assert (await front.visitor(**{"x-api-key": anna}).post("/v1/ai/execute", json=task)).is_success
    calls = await front.sluice.store.ledger.search(Filter(kind=CLOUD_CALL))
    assert [(call.chat, call.user) for call in calls] == [("key:anna", "key:anna")] * 2
    assert 'front="http"' in (await front.api.get("/metrics")).text


async def test_a_keys_budget_stops_that_key_alone_also_at_a_worker_with_no_prices(front):
    poor, rich = await add_key(front, "poor", daily_usd=0.01), await add_key(front, "rich", monthly_usd=50)
    assert [await ask(front, key) for key in (poor, rich, KEY)] == [
        "local answer",
        "cloud answer",
        "cloud answer",
    ]
    spent = await front.sluice.store.budget.usage("key:rich", "key:rich")
    assert [each.usd > 0 for each in spent if each.account.limit == 50] == [True, True]


async def test_a_rate_limit_refuses_with_the_time_to_wait(front):
    slow, other = await add_key(front, "slow", per_minute=2), await add_key(front, "other")
    assert [await ask(front, slow) for _ in range(2)] == ["cloud answer"] * 2
    with pytest.raises(anthropic.RateLimitError) as refusal:
        await MessagesClient(front.url, slow).ask("Explain TCP")
    assert 0 < int(refusal.value.response.headers["retry-after"]) <= 60
    assert await ask(front, other) == "cloud answer"


async def test_a_revoked_key_is_refused_at_once_and_its_waiting_request_reaches_no_cloud(serve, cloud):
    front = await serve(workers={"vendor": {"concurrency": 1}})
    key, cloud.queue = await add_key(front), [Reply(hang=True)]
    holding = asyncio.create_task(ask(front, KEY))
    await until(lambda: cloud.requests)
    waiting = asyncio.create_task(ask(front, key))
    await until(lambda: front.sluice.pools["vendor"].waiting)
    await front.sluice.store.api_keys.revoke("editor", by="admin")
    holding.cancel()
    assert (await waiting, len(cloud.requests)) == ("local answer", 1)
    with pytest.raises(openai.AuthenticationError):
        await ask(front, key)
    assert await ask(front, await add_key(front)) == "local answer"


async def test_a_restore_brings_no_revoked_key_back(make_settings, tmp_path):
    settings = make_settings()
    async with open_store(settings) as store:
        old = await store.api_keys.add("old", KeyLimits(), by="admin")
        await back_up(settings, tmp_path / "copy.db")
        await store.api_keys.revoke("old", by="admin")
        new = await store.api_keys.add("new", KeyLimits(), by="admin")
    await restore_from(settings, tmp_path / "copy.db", by="admin")
    async with open_store(settings) as store:
        assert (await store.api_keys.find(old), (await store.api_keys.find(new)).name) == (None, "new")


async def test_the_admin_page_makes_limits_switches_and_revokes_a_key(front, admin):
    made = await admin.post("/keys", action="add", name="editor", per_minute="30")
    key = re.search(r'id="new-key">([\w-]+)<', made.text)[1]
    assert (await ask(front, key), key in await admin.read("/keys")) == ("cloud answer", False)
    await admin.post("/keys", action="switch", name="editor", to="off")
    assert await ask(front, key) == "local answer"
    assert "$2.50" in words(await admin.post("/keys", action="limits", name="editor", daily_usd="2.5"))
    for fields, problem in [
        ({"name": "<b>x</b>"}, "ASCII letters"),
        ({"name": "editor"}, "exists"),
        ({"name": "x", "daily_usd": "nan"}, "budget"),
        ({"name": "x", "per_minute": "0"}, "rate limit is"),
    ]:
        assert problem in words(await admin.post("/keys", action="add", **fields))
    await admin.post("/keys", action="revoke", name="editor")
    with pytest.raises(openai.AuthenticationError):
        await ask(front, key)
    assert "Revoked the API key" in await admin.read("/ledger", kind="policy")


async def test_programs_leave_a_slot_for_the_chats(serve, cloud):
    front = await serve(workers={"vendor": {"concurrency": 3}})
    await front.say("Explain TCP")
    cloud.queue = [Reply(hang=True)] * 2
    heavy = [asyncio.create_task(ask(front, KEY)) for _ in range(5)]
    await until(lambda: front.sluice.pools["vendor"].waiting == 3 and not cloud.queue)
    assert (await front.say("Explain UDP")).text == "cloud answer"
    for each in heavy:
        each.cancel()


async def test_one_long_text_is_judged_at_a_time_and_holds_up_no_short_one(front, judge):
    begun, gate, original = [], asyncio.Event(), judge.judge

    async def held(text, previous="", **how):
        if len(text) > 1000:
            begun.append(text)
            await gate.wait()
        return await original(text, previous, **how)

    judge.judge, texts = held, [f"{number}" + " word" * 1000 for number in range(4)]
    heavy = asyncio.gather(
        *map(front.query, texts[:2]), *(ChatClient(front.url, KEY).ask(each) for each in texts[2:])
    )
    await until(lambda: begun)
    assert ((await front.say("Explain TCP")).text, await ask(front, KEY)) == ("cloud answer",) * 2
    assert len(begun) == 1
    gate.set()
    await heavy
    assert sorted(begun) == texts


async def test_callers_take_turns_and_a_chat_goes_first(monkeypatch):
    monkeypatch.setattr(fair_share, "CHAT_FIRST_SECONDS", 300)
    share, served = fair_share.FairShare(), []

    async def piece(chat: str) -> None:
        async with share.turn(chat, is_long=True):
            served.append(chat)

    async with share.for_a_chat():
        pieces = asyncio.gather(*map(piece, ("heavy", "heavy", "heavy", "light")))
        for _ in range(10):
            await asyncio.sleep(0)
        assert served == []
    await pieces
    assert served == ["heavy", "light", "heavy", "heavy"]
