"""Closed by default."""

from bot.chat.users import SHARED_IDS
from pipeline.store.ledger import POLICY, Filter
from tests.telegram.harness import ADMIN, ANNA, BEN, GROUP, STRANGER, keys


async def test_a_stranger_gets_no_model_until_an_admin_approves_and_no_cloud_until_it_is_switched_on(
    open_bot, local, cloud
):
    bot = await open_bot(cloud_by_default=False)
    for text in ("Explain DNS", "/start", f"/allow {STRANGER}", "/check hello"):
        assert (await bot.says(STRANGER, text)).endswith(f"Your id is {STRANGER}")
    await bot.settle()
    (request,) = bot.finals(ADMIN)
    assert str(STRANGER) in request["text"] and "DNS" not in request["text"]
    assert not local.requests

    approved = await bot.press(ADMIN, request, "Approve")
    await bot.shown(STRANGER, "given you access")
    assert (await bot.says(STRANGER, "Explain DNS")).endswith("local (cloud off) · small · nothing masked")
    assert not cloud.requests
    await bot.press(ADMIN, approved, "Switch its cloud on")
    assert (await bot.says(STRANGER, "Explain ARP")).startswith("cloud answer")
    assert "DNS" not in cloud.seen

    changes = await bot.sluice.store.ledger.search(Filter(kind=POLICY), 10)
    assert [(row.user, row.chat) for row in changes] == [(str(ADMIN), str(STRANGER))] * 2


async def test_only_an_admin_can_press_an_admins_button(bot):
    await bot.ask(STRANGER, "hello")
    (request,) = await bot.replies(ADMIN)
    approve = keys(request)["Approve"]
    assert await bot.toast(STRANGER, bot.finals(STRANGER)[0], approve) == "You do not have access here."
    own = await bot.ask(ANNA, "/help")
    for data in (approve, f"deny:{BEN}", f"switch:off:1:{ANNA}", "cloud:stop"):
        assert await bot.toast(ANNA, own, data) == "Only an admin can do that."
    for data in ("page:1", "settle:dismiss:x"):
        assert (await bot.press(ANNA, own, data))["text"] == "Only an admin can do that."
    assert await bot.sluice.store.ledger.search(Filter(kind=POLICY), 10) == []


async def test_staff_cannot_use_an_admins_commands(bot):
    for text in ("/cloud off", "/chats", "/allow 5", "/deny 1003", "/glossary", "/reports", "/dashboard"):
        assert await bot.says(ANNA, text) == "Only an admin can do that."


async def test_deny_outranks_the_settings_and_outlasts_a_restart(bot, cloud):
    assert await bot.says(ADMIN, f"/deny {ANNA}, {BEN}") == f"Denied: {ANNA}, {BEN}"
    await bot.settle()
    await bot.restart()
    assert "do not have access" in await bot.says(ANNA, "hello")
    assert not cloud.requests
    await bot.ask(ADMIN, f"/allow {ANNA}")
    await bot.shown(ANNA, "given you access")
    assert (await bot.says(ANNA, "hello")).startswith("cloud answer")


async def test_bad_ids_change_nothing(bot):
    for text, words in {
        "/allow": "Give one or more",
        "/allow 5 @anna": "Give one or more",
        f"/allow {SHARED_IDS[0]}": "never gets access",
        f"/deny {ADMIN}": "only there",
    }.items():
        assert words in await bot.says(ADMIN, text)
    assert await bot.sluice.store.access.standings() == {}


async def test_a_group_needs_an_admin_and_each_member_needs_access(bot, cloud):
    assert "not enabled" in await bot.says(ANNA, "/ask hello", chat=GROUP)
    assert "not enabled" in await bot.says(ANNA, "/allow", chat=GROUP)
    (request,) = await bot.replies(ADMIN)
    await bot.press(ADMIN, request, "Approve")
    await bot.shown(GROUP, "enabled this group")
    assert "do not have access" in await bot.says(STRANGER, "/ask hello", chat=GROUP)
    assert not cloud.requests
    assert (await bot.says(ANNA, "/ask hello", chat=GROUP)).startswith("cloud answer")
    await bot.ask(ADMIN, "/deny", chat=GROUP)
    assert "not enabled" in await bot.says(ANNA, "/ask hello", chat=GROUP)


async def test_an_id_that_many_share_is_never_authorised(open_bot, cloud):
    bot = await open_bot({"admins": [ADMIN, *map(int, SHARED_IDS)]})
    await bot.enable_group()
    for shared in map(int, SHARED_IDS):
        assert "cannot tell who" in await bot.says(shared, "/ask hello", chat=GROUP)
    assert "cannot tell who" in await bot.says(ADMIN, "/cloud off", chat=GROUP, sender_chat={"id": GROUP})
    assert not cloud.requests


async def test_a_flooding_stranger_is_answered_a_few_times_and_reported_once(bot, telegram):
    for _ in range(40):
        telegram.say(STRANGER, "hello")
    await bot.settle()
    assert (len(bot.finals(STRANGER)), len(bot.finals(ADMIN))) == (5, 1)
