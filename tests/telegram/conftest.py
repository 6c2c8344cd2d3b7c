import pytest

from tests.fakes.telegram import FakeTelegram
from tests.fakes.telegram_spec import type_faults
from tests.telegram.harness import QUICK, Bot


@pytest.fixture
def telegram():
    """Every call of every test is checked for previews, and against the specification."""
    with FakeTelegram() as server:
        yield server
    for call in server.called("sendMessage", "editMessageText"):
        assert call.params["link_preview_options"] == {"is_disabled": True}
    assert [fault for call in server.calls for fault in type_faults(call.method, call.params)] == []


@pytest.fixture
async def open_bot(start, telegram):
    """Keywords are settings; `front` changes those of [telegram]."""
    bots = []

    async def open_one(front=None, **changes):
        # No test but those of streaming should meet a draft, however slow the machine.
        table = QUICK | {"api_url": telegram.url, "edit_seconds": 600} | (front or {})
        bots.append(bot := Bot(await start(telegram=table, **changes), telegram))
        bot.start()
        return bot

    yield open_one
    for bot in bots:
        await bot.stop()


@pytest.fixture
async def bot(open_bot):
    return await open_bot()
