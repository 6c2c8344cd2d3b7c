"""What a released Sluice stored opens whole. The files in formats/ never change."""

import shutil
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from zoneinfo import ZoneInfo

import pytest

from config.texts import say
from pipeline.store.ledger import Filter
from pipeline.store.verify import verify_ledger
from pipeline.tools.calendar.embedded import EmbeddedCalendar
from tests.store.formats.use import FOLDER, KEY, open_ageless_bot
from tests.telegram.harness import ADMIN, ANNA, BEN, GROUP, STRANGER


@pytest.fixture(params=sorted(FOLDER.glob("*.db")), ids=lambda file: file.stem)
async def bot(request, start, tmp_path, monkeypatch):
    monkeypatch.setenv("SLUICE_STORAGE_KEY", KEY)
    (tmp_path / "state").mkdir()
    shutil.copy(request.param, tmp_path / "state" / "sluice.db")
    async with open_ageless_bot(start) as opened:
        await opened.settle()
        yield opened


def test_the_present_format_is_recorded():
    newest = max(file.name for file in (files("pipeline.store") / "migrations").iterdir())
    assert (FOLDER / newest).with_suffix(".db").exists()


async def test_waiting_messages_are_answered_and_delivered(bot, local):
    assert "accepted, not answered" in local.seen
    assert bot.texts(STRANGER)[0].startswith("local answer")
    assert say("zh-TW", "reply.local") in bot.texts(STRANGER)[0]
    assert bot.texts(GROUP)[0].startswith("written, not delivered")


async def test_a_conversation_goes_on_with_its_placeholders(bot, cloud):
    cloud.reply = "[PERSON_1], [PERSON_2], [PROJECT_1]"
    assert (await bot.says(ANNA, "Who asked about what?")).startswith("jonas, 王小明, Bluefin")
    assert "[PERSON_1] asks about [PROJECT_1]" in cloud.seen


async def test_the_admins_records_are_whole(bot):
    store = bot.sluice.store
    assert (await verify_ledger(store.database)).problem is None
    calls = await store.ledger.search(Filter(kind="cloud_call"))
    assert [call.payload[-1]["content"] for call in calls] == [
        "[PERSON_2]也想知道",
        "[PERSON_1] asks about [PROJECT_1]",
    ]
    assert [report.text for report in await bot.sluice.reports.pending()] == ["jonas asks about Bluefin"]
    assert [case["text"] for case in await store.cases.all()] == ["王小明也想知道"]
    assert (await store.policy.of(str(BEN))).held_by == (str(BEN),)
    assert (await store.policy.of(str(GROUP))).title == "Sales floor"
    assert "Level B" in await bot.says(ANNA, "/why")
    assert await store.access.standings() == {str(STRANGER): "allowed", str(GROUP): "allowed"}
    assert str(ADMIN) in {each.user for each in await bot.sluice.colleagues.everyone()}


async def test_events_and_a_waiting_confirmation_are_kept(bot):
    database, zone = bot.sluice.store.database, await bot.sluice.colleagues.timezone(str(BEN))
    (event,) = await EmbeddedCalendar(bot.sluice.store.calendar_events).between(
        datetime(2026, 1, 1, tzinfo=UTC), datetime.now(UTC) + timedelta(3)
    )
    assert (zone, event.start.astimezone(ZoneInfo(zone)).hour) == ("Asia/Taipei", 15)
    ((waiting,),) = await database.rows(
        "SELECT id FROM pending_actions WHERE state = 'waiting' ORDER BY rowid DESC LIMIT 1"
    )
    asked = {"message_id": 1, "chat": {"id": BEN, "type": "private"}}
    assert (await bot.press(BEN, asked, f"cancel:{waiting}"))["text"].startswith("Dropped")
