"""A restore reopens nothing, and repeats nothing."""

import itertools

import pytest

from pipeline.store.backup import back_up, restore_from
from pipeline.store.policy import SWITCHES
from pipeline.store.store import open_store
from tests.fakes.model import Reply
from tests.telegram.harness import ADMIN, ANNA, BEN, eventually


async def test_later_closures_survive_and_the_ledger_keeps_what_left(site, cloud, tmp_path):
    async with site.running() as bot:
        await bot.ask(ANNA, "explain TCP")
        await site.command("backup", tmp_path / "copy.db")
        await bot.ask(ANNA, "explain UDP")
        for user, command in ((ADMIN, "/local"), (ADMIN, f"/deny {ANNA}"), (ADMIN, f"/cloud off {BEN}")):
            await bot.ask(user, command)
        await bot.settle()
    assert (await site.command("restore", tmp_path / "copy.db")).exit_code == 0
    async with site.running() as bot:
        bot.telegram.say(ANNA, "explain DNS")
        for user in (ADMIN, BEN):
            assert (await bot.says(user, "explain DNS")).startswith("local answer")
        await bot.settle()
    assert len(cloud.requests) == 2
    assert (await site.changes())[0] == "restore"
    assert "explain UDP" in (await site.command("audit")).stdout
    assert (await site.command("audit", "verify")).exit_code == 0


async def test_an_answered_message_is_not_answered_again_and_a_waiting_one_is_not_lost(site, cloud, tmp_path):
    cloud.queue = [Reply(hang=True)]
    async with site.running() as bot:
        bot.telegram.say(ANNA, "explain TCP")
        await eventually(lambda: cloud.requests)
        await site.command("backup", tmp_path / "copy.db")
    async with site.running() as bot:
        await bot.replies(ANNA)
        await bot.settle()
        cloud.queue = [Reply(hang=True)]
        bot.telegram.say(BEN, "explain UDP")
        await eventually(lambda: "UDP" in cloud.seen)
    await site.command("restore", tmp_path / "copy.db")
    async with site.running() as bot:
        await bot.replies(BEN)
        await bot.settle()
        assert bot.first_lines(ANNA) == bot.first_lines(BEN) == ["cloud answer"]


@pytest.mark.parametrize("harm", ["overwritten", "deleted", "emptied", "page", "started afresh"])
async def test_without_a_readable_present_database_the_company_is_stopped(site, cloud, tmp_path, harm):
    async with site.running() as bot:
        await bot.ask(ANNA, "explain TCP")
        await site.command("backup", tmp_path / "copy.db")
        await bot.ask(ANNA, "/local")
        await bot.settle()
    if harm == "page":
        site.zero_the_root_page("local_holds")
    elif harm in ("overwritten", "emptied"):
        site.file.write_bytes(b"noise" * 2000 * (harm == "overwritten"))
    else:
        site.file.unlink()
    if harm == "started afresh":
        await site.command("cloud")
    restored = await site.command("restore", tmp_path / "copy.db")
    async with site.running() as bot:
        assert (await bot.says(ANNA, "explain DNS")).startswith("local answer")
    assert len(cloud.requests) == 1
    assert "sluice cloud resume" in restored.stdout
    assert (await site.changes())[:2] == ["company_stop", "restore"]


async def test_each_switch_takes_the_stricter_position_and_spending_stays(make_settings, tmp_path):
    settings, pairs = make_settings(), list(itertools.product(range(len(SWITCHES)), repeat=2))
    async with open_store(settings) as store:
        for pair in pairs:
            await store.policy.set_switch(str(pair), SWITCHES[pair[0]], by="1")
        await back_up(settings, tmp_path / "copy.db")
        for pair in pairs:
            await store.policy.set_switch(str(pair), SWITCHES[pair[1]], by="1")
        await store.policy.set_company_stop(True, by="1")
        await store.budget.reserve("7", "7", 2.5)
    await restore_from(settings, tmp_path / "copy.db", by="1")
    async with open_store(settings) as store:
        policies = [await store.policy.of(str(pair)) for pair in pairs]
        assert {each.usd for each in await store.budget.usage("7", "7")} == {2.5}
    assert [each.switch for each in policies] == [SWITCHES[min(pair)] for pair in pairs]
    assert policies[0].company_stop
