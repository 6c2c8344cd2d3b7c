"""Records the present format, after a new migration: pytest tests/store/formats/record.py"""

import math
import time

from bot.http.web.messages import WebMessage
from pipeline.guard.verdict import Level
from pipeline.messages import ToolCall
from pipeline.store.api_keys import KeyLimits
from pipeline.store.backup import back_up
from pipeline.store.web_messages import Changes, MessageRow
from tests.fakes.model import Reply
from tests.store.formats.use import FOLDER, KEY, open_ageless_bot
from tests.telegram.harness import ADMIN, ANNA, BEN, GROUP, STRANGER, eventually, keys


async def test_every_table_gets_rows(start, local, cloud, monkeypatch):
    monkeypatch.setenv("SLUICE_STORAGE_KEY", KEY)
    async with open_ageless_bot(start) as bot:
        sluice, store = bot.sluice, bot.sluice.store
        await bot.ask(ADMIN, f"/allow {STRANGER}")
        await bot.enable_group()
        await bot.ask(ADMIN, f"/cloud on {ANNA}")
        await bot.ask(STRANGER, "/language zh-TW")
        await bot.ask(BEN, "/local")
        await bot.ask(BEN, "/timezone Asia/Taipei")
        await store.logins.issue(str(ADMIN), 600)
        await store.web_sessions.open(str(ANNA), 600)
        await store.web_files.add(str(ANNA), str(ANNA), "web:recorded", b"an upload")
        body = WebMessage("user", "asked in a browser").dumps()
        row = MessageRow(-1, str(ANNA), str(ANNA), str(ANNA), "web:recorded", time.time(), 0, "asked", body)
        await store.web_messages.apply(Changes([row]), answered="")
        await store.api_keys.add("editor", KeyLimits(60, 1, 20), by=str(ADMIN))
        await store.known_parts.put("key:editor", {b"a part": True})

        await bot.says(BEN, document=bot.telegram.document("stock.csv", b"Item,Count\nvalve,3"))

        for text in ("jonas asks about Bluefin", "王小明也想知道"):
            trace = keys(await bot.ask(ANNA, text))["Retry"].partition(":")[2]
            await sluice.reports.file(trace, str(ANNA), Level.A)
        await sluice.reports.to_case(trace, by=str(ADMIN))

        local.reply = Reply(tool_calls=[ToolCall("create_event", {})])
        await bot.press(BEN, await bot.ask(BEN, "/do book a meeting tomorrow at 3pm"), "Confirm")
        await bot.settle()
        assert "Confirm" in keys(await bot.ask(BEN, "/do book a meeting tomorrow at 5pm"))
        await bot.settle()

        local.reply = "written, not delivered"
        bot.telegram.fail("sendMessage", 502, times=math.inf)
        calls = len(bot.telegram.called("sendMessage"))
        bot.telegram.say(ADMIN, "/ask what is TCP?", chat=GROUP)
        await eventually(lambda: len(bot.telegram.called("sendMessage")) > calls)
        local.reply = Reply(hang=True)
        bot.telegram.say(STRANGER, "accepted, not answered")
        await eventually(lambda: "accepted, not answered" in local.seen)

        tables = await store.database.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
        assert [name for (name,) in tables if not await store.database.rows(f"SELECT 1 FROM {name}")] == []
        ((newest,),) = await store.database.rows("SELECT max(name) FROM migrations")
        await back_up(sluice.settings, FOLDER / f"{newest}.db")
