"""Promise 6, and the database's own safety."""

import logging
import sqlite3
import time
from contextlib import closing

import pytest

from bot.logs import JsonFormatter
from config.section import ConfigError
from pipeline.guard.verdict import Level
from pipeline.store.database import StoreUnavailable
from pipeline.store.ledger import Filter
from pipeline.store.store import open_store
from tests.pipeline.chat import Chat

TEXTS = ["pineapple", "jonas", "A123456789", "cloud answer", "local answer", "Secret Room"]


async def use(sluice, chat_id="100"):
    chat = Chat(sluice, chat_id)
    await sluice.store.policy.name_chat(chat_id, "Secret Room")
    first = await chat.ask("jonas likes pineapple")
    await chat.ask("身分證A123456789")
    await sluice.reports.file(first.trace.id, chat.user, Level.A)
    return first


async def count(store, table):
    return (await store.database.rows(f"SELECT count(*) FROM {table}"))[0][0]


async def test_no_text_is_in_the_files_or_the_debug_log(start, caplog):
    caplog.set_level(logging.DEBUG)
    sluice = await start()
    first = await use(sluice)
    await sluice.reports.to_case(first.trace.id, by="admin")
    stored = b"".join(file.read_bytes() for file in sluice.settings.state_dir.iterdir())
    logged = "".join(map(JsonFormatter().format, caplog.records))
    assert first.trace.id.encode() in stored
    assert first.trace.id in logged
    assert [text for text in TEXTS if text.encode() in stored or text in logged] == []


def test_a_librarys_message_and_an_exceptions_text_are_not_logged():
    failure = (ValueError, ValueError("pineapple"), None)
    record = logging.makeLogRecord({"name": "httpx", "msg": "GET /bot123:TOKEN/getMe", "exc_info": failure})
    line = JsonFormatter().format(record)
    assert "ValueError" in line
    assert "TOKEN" not in line
    assert "pineapple" not in line


async def test_text_expires_and_the_records_stay(start):
    sluice = await start()
    await use(sluice)
    await sluice.store.erasure.expire(time.time() + 29 * 86_400)
    assert await count(sluice.store, "turns") == 2
    await sluice.store.erasure.expire(time.time() + 31 * 86_400)
    tables = ("conversations", "turns", "payloads", "reports", "traces")
    assert [await count(sluice.store, table) for table in tables] == [0, 0, 0, 0, 2]


async def test_forget_erases_one_chat_alone(start):
    sluice = await start()
    await use(sluice, "100")
    await use(sluice, "200")
    await sluice.store.erasure.forget("100", by="1")
    calls = await sluice.store.ledger.search(Filter(kind="cloud_call"))
    assert [(call.chat, call.payload is not None) for call in calls] == [("200", True), ("100", False)]
    assert [report.chat for report in await sluice.reports.pending()] == ["200"]
    assert (await sluice.store.conversations.current("100", "")).vault.find("jonas") == []


async def test_a_locked_database_stops_the_send_and_passes(start, cloud):
    sluice = await start()
    sluice.store.database.lock_wait_seconds = 0
    with closing(sqlite3.connect(sluice.store.database.file)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreUnavailable):
            await Chat(sluice).ask("explain TCP")
    assert not cloud.requests
    assert (await Chat(sluice).ask("explain TCP")).text == "cloud answer"


@pytest.mark.parametrize(
    ("harm", "message"), [("lose", "key is missing"), ("swap", "another key"), ("newer", "newer Sluice")]
)
async def test_a_database_that_cannot_be_used_is_left_untouched(make_settings, harm, message):
    settings = make_settings()
    async with open_store(settings) as store:
        if harm == "newer":
            await store.database.execute("INSERT INTO migrations VALUES ('9999_future')")
    if harm == "lose":
        settings.key_file.unlink()
    elif harm == "swap":
        settings.key_file.write_text("another key, long enough")
    before = store.database.file.read_bytes()
    with pytest.raises(ConfigError, match=message):
        async with open_store(settings):
            pass
    assert store.database.file.read_bytes() == before
    assert settings.key_file.exists() == (harm != "lose")


async def test_the_key_may_not_live_in_state_dir(make_settings):
    with pytest.raises(ConfigError, match="inside state_dir"):
        async with open_store(make_settings(key_file="state/key")):
            pass
