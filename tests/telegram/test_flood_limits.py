"""Drafts and typing signs give way to answers."""

from types import SimpleNamespace

import pytest

from bot.telegram import flood_limits
from config.telegram import TelegramSettings


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(flood_limits, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_typing_is_rationed_however_many_chats_wait(clock):
    limits = flood_limits.FloodLimits(TelegramSettings())
    assert sum(limits.take_typing() for _ in range(500)) == 10
    clock.now += 1
    assert limits.take_typing()


async def test_typing_and_edits_stop_while_answers_fill_the_rate(clock):
    limits = flood_limits.FloodLimits(TelegramSettings())
    for chat in range(25):
        await limits.wait_turn(chat)
    assert (limits.take_typing(), limits.take_spare(99)) == (False, False)
    clock.now += 1
    assert (limits.take_typing(), limits.take_spare(99)) == (True, True)
