"""A damaged row or page is set aside and named, and costs no second cloud call."""

import math
import sqlite3
from contextlib import closing

import pytest

from pipeline.store.backup import repair
from pipeline.store.store import open_store
from pipeline.store.traces import Trace
from tests.fakes.model import Reply
from tests.telegram.harness import ANNA, BEN, eventually


async def database_finding(site):
    return next(line for line in (await site.command("doctor")).stdout.splitlines() if "Database" in line)


async def assert_noticed(site, tmp_path):
    assert (await database_finding(site)).startswith("MEND")
    backup = await site.command("backup", tmp_path / "copy.db")
    assert (backup.exit_code, "damaged" in backup.stderr) == (1, True)


@pytest.mark.parametrize("table", ["inbox", "outbox"])
async def test_a_damaged_waiting_message_is_reported_and_the_rest_are_answered(site, cloud, tmp_path, table):
    if table == "inbox":
        cloud.queue = [Reply(hang=True), Reply(hang=True)]
    site.telegram.fail("sendMessage", 502, times=math.inf)
    async with site.running() as bot:
        waiting = getattr(bot.sluice.store, table).waiting
        for count, user in enumerate((ANNA, BEN), 1):
            bot.telegram.say(user, "explain TCP")
            await eventually(lambda: len(cloud.requests) == count)  # noqa: B023
            while len(await waiting()) < count:
                pass
    site.telegram.mend()
    site.flip_a_bit(table, "body")
    await assert_noticed(site, tmp_path)
    async with site.running() as bot:
        await bot.settle()
        assert bot.first_lines(BEN) == ["cloud answer"]
        (told,) = bot.texts(ANNA)
        assert "damaged" in told
    assert table in await database_finding(site)


@pytest.mark.parametrize(
    ("table", "column", "answer"),
    [
        ("conversations", "vault", "local answer"),
        ("turns", "body", "local answer"),
        ("chats", "title", "cloud answer"),
        ("colleagues", "body", "cloud answer"),
        ("payloads", "body", "cloud answer"),
    ],
)
async def test_a_damaged_row_stops_nothing(site, tmp_path, caplog, table, column, answer):
    async with site.running() as bot:
        await bot.ask(ANNA, "explain TCP")
        await bot.settle()
    site.flip_a_bit(table, column)
    await assert_noticed(site, tmp_path)
    async with site.running() as bot:
        assert (await bot.says(ANNA, "explain UDP")).startswith(answer)
    assert (await site.command("audit")).exit_code == 0
    # A title is written afresh before anything reads it.
    assert table == "chats" or table in [getattr(record, "table", None) for record in caplog.records]
    assert (await site.command("repair")).exit_code == 0
    assert (await site.command("backup", tmp_path / "repaired.db")).exit_code == 0


@pytest.mark.parametrize(
    "name",
    ["traces", "traces_by_age", "spend", "ledger", "inbox", "outbox", "conversations", "chats", "access"],
)
async def test_a_damaged_page_is_repaired_at_the_start(site, cloud, tmp_path, name):
    async with site.running() as bot:
        await bot.ask(ANNA, "explain TCP")
        await bot.settle()
    site.zero_the_root_page(name)
    await assert_noticed(site, tmp_path)
    closure_in_doubt = name in ("chats", "access")
    async with site.running() as bot:
        answer = await bot.says(BEN, "explain UDP")
    assert answer.startswith("local answer" if closure_in_doubt else "cloud answer")
    assert len(cloud.requests) == 2 - closure_in_doubt
    assert "repair" in await site.changes()
    assert (await database_finding(site)).startswith("MEND")
    assert list(site.file.parent.glob("before-repair-*.db"))


@pytest.mark.parametrize("name", ["traces", "spend"])
async def test_records_that_fail_while_it_runs_cost_neither_the_answer_nor_a_second_call(
    site, cloud, caplog, name
):
    async with site.running() as bot:
        await bot.sluice.store.database.execute(
            f"CREATE TRIGGER fail BEFORE INSERT ON {name} BEGIN SELECT raise(ABORT, 'broken'); END"
        )
        assert (await bot.says(ANNA, "explain TCP")).startswith("cloud answer")
    assert len(cloud.requests) == 1
    assert "a record was not stored" in caplog.text


async def test_a_repair_loses_only_the_rows_of_the_damaged_page(make_settings):
    settings, ids = make_settings(), [f"trace-{number:04}" for number in range(600)]
    async with open_store(settings) as store:
        await store.database.write(lambda c: [store.traces.insert(c, Trace(each, "1", "1")) for each in ids])
    content = bytearray(store.database.file.read_bytes())
    start = content.index(b'{"id": "trace-0300"') // 4096 * 4096
    on_the_page = {each for each in ids if f'{{"id": "{each}"'.encode() in content[start : start + 4096]}
    content[start : start + 4096] = bytes(4096)
    store.database.file.write_bytes(content)
    assert (await repair(settings, by="1")).lost == ["traces"]
    with closing(sqlite3.connect(store.database.file)) as connection:
        assert {each for (each,) in connection.execute("SELECT id FROM traces")} == set(ids) - on_the_page


async def test_a_garbled_switch_or_standing_reads_as_closed(site, cloud):
    async with site.running() as bot:
        await bot.sluice.store.policy.set_switch(str(ANNA), "off", by="1")
        await bot.sluice.store.database.execute("UPDATE chats SET switch = 'ofg'")
        await bot.sluice.store.database.execute("INSERT INTO access VALUES ('7', 'denies')")
        assert (await bot.says(ANNA, "explain TCP")).startswith("local answer")
        assert (await bot.sluice.store.access.standings())["7"] == "denied"
    assert not cloud.requests
