"""Telegram, the database or the handler fails, and nothing is lost."""

import asyncio
import math
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from bot.telegram.doctor import examine_telegram
from bot.telegram.front import run_telegram
from bot.telegram.poller import POLLED_ELSEWHERE
from bot.telegram.updates import Update
from config.section import ConfigError
from pipeline.store.inbox import Received
from tests.fakes.model import Reply
from tests.telegram.harness import ADMIN, ANNA, BEN, GROUP, eventually, last_question


def failed(telegram, method):
    return [call for call in telegram.called(method) if call.status not in (200, None)]


async def test_a_flood_limit_is_waited_out_in_order(bot, telegram, cloud):
    cloud.reply = last_question
    telegram.fail("sendMessage", 429, retry_after=1)
    for text in ("one", "two"):
        telegram.say(ANNA, text)
    await bot.settle()
    refused, again, _ = telegram.called("sendMessage")
    assert again.at - refused.at >= 1 and bot.first_lines(ANNA) == ["one", "two"]


@pytest.mark.parametrize("method", ["getMe", "getUpdates", "sendMessage"])
async def test_server_errors_and_a_stall_pass(open_bot, telegram, cloud, method):
    telegram.fail(method, 502, "Bad Gateway")
    telegram.fail(method, 500)
    telegram.stall(method)
    bot = await open_bot({"timeout_seconds": 1, "poll_seconds": 1})
    assert (await bot.says(ANNA, "hello")).startswith("cloud answer")
    assert len(failed(telegram, method)) == 2 and len(cloud.requests) == 1


async def test_a_send_that_is_acknowledged_late_is_not_repeated(open_bot, telegram):
    bot = await open_bot({"timeout_seconds": 1, "poll_seconds": 1})
    telegram.on_call = lambda call: call.method == "sendMessage" and time.sleep(1.5)
    await bot.ask(ANNA, "hello")
    await bot.settle()
    assert len(telegram.messages(ANNA)) == 1


async def test_a_draft_that_is_acknowledged_late_still_becomes_the_answer(open_bot, telegram, cloud):
    bot = await open_bot({"edit_seconds": 0.02})
    drafted = threading.Event()
    cloud.reply = lambda body: drafted.wait(30) and "cloud answer"
    telegram.on_call = lambda call: call.method == "sendMessage" and (drafted.set() or time.sleep(6))
    await bot.ask(ANNA, "hello")
    await bot.settle()
    assert [each["text"][:12] for each in telegram.messages(ANNA)] == ["cloud answer"]


async def test_the_watchdog_hears_nothing_while_a_poll_is_stalled(open_bot, telegram):
    telegram.stall("getUpdates")
    bot = await open_bot({"timeout_seconds": 30})
    await eventually(lambda: telegram.called("getUpdates"))
    before = bot.signs_of_life
    await asyncio.sleep(0.3)
    assert bot.signs_of_life == before


async def test_a_second_instance_is_one_clear_line_and_a_back_off(open_bot, telegram, caplog):
    telegram.fail("getUpdates", 409, "Conflict: terminated by other getUpdates request", times=4)
    bot = await open_bot()
    await bot.ask(ANNA, "hello")
    refusals = failed(telegram, "getUpdates")
    assert refusals[-1].at - refusals[0].at >= 0.7
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == [
        POLLED_ELSEWHERE
    ]


async def test_a_blocked_bot_gives_up_that_chat_alone_until_it_is_unblocked(bot, telegram):
    telegram.blocked.add(ANNA)
    telegram.say(ANNA, "hello")
    await bot.ask(BEN, "hello")
    await bot.settle()
    assert len(failed(telegram, "sendMessage")) == 1
    telegram.blocked.clear()
    assert (await bot.says(ANNA, "hello")).startswith("cloud answer")


async def test_an_answer_for_a_closed_topic_goes_to_the_group(bot, telegram):
    await bot.enable_group()
    telegram.fail(
        "sendMessage", 400, "TOPIC_CLOSED", times=9, when=lambda params: "message_thread_id" in params
    )
    answer = await bot.says(ANNA, "/ask hello", chat=GROUP, message_thread_id=70, is_topic_message=True)
    assert answer.startswith("cloud answer")


async def test_a_refused_token_stops_the_start_without_showing_it(start, telegram):
    sluice = await start(telegram={"api_url": telegram.url})
    with pytest.raises(ConfigError, match="BotFather") as refusal:
        await run_telegram(sluice, "1:mistyped", on_alive=lambda: None)
    assert "mistyped" not in str(refusal.value) and refusal.value.__cause__ is None


async def test_the_offset_does_not_move_while_the_database_is_locked(bot, telegram, caplog):
    await bot.ask(ANNA, "/start")
    await bot.settle()
    with closing(sqlite3.connect(bot.sluice.settings.state_dir / "sluice.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        telegram.say(ANNA, "hello")
        await eventually(lambda: "database is locked" in caplog.text)
        assert len(telegram.updates) == 1
    await bot.shown(ANNA, "cloud answer")


async def test_a_second_delivery_is_answered_once(bot, telegram, cloud):
    with telegram.together():
        telegram.say(ANNA, "hello")
        delivered = list(telegram.updates)
    await bot.settle()
    await bot.stop()
    telegram.updates += delivered
    bot.start()
    await bot.ask(BEN, "hello")
    await bot.settle()
    assert len(bot.finals(ANNA)) == 1 and len(cloud.requests) == 2


async def test_after_a_restart_the_answer_is_written_over_its_draft(open_bot, telegram, cloud):
    bot = await open_bot({"edit_seconds": 0.02})
    cloud.queue = [Reply("The first words are here. ", hang=True)]
    for text in ("Explain DNS", "/new"):
        telegram.say(ANNA, text)
    await bot.shown(ANNA, "The first words")
    async with asyncio.timeout(30):
        while not (await bot.sluice.store.inbox.waiting())[0].draft:
            await asyncio.sleep(0.005)
    await bot.restart()
    await bot.settle()
    assert [each["text"][:12] for each in telegram.messages(ANNA)] == ["cloud answer", "New conversa"]


async def test_an_undelivered_answer_outlasts_a_restart_and_is_not_made_again(bot, telegram, cloud):
    telegram.fail("sendMessage", 503, times=math.inf)
    telegram.say(ANNA, "hello")
    await eventually(lambda: failed(telegram, "sendMessage"))
    await bot.stop()
    telegram.mend()
    bot.start()
    await bot.settle()
    assert bot.first_lines(ANNA) == ["cloud answer"] and len(cloud.requests) == 1


async def test_a_message_that_waited_at_telegram_keeps_the_switch_it_was_typed_under(
    open_bot, telegram, cloud
):
    bot = await open_bot(cloud_by_default=False)
    await bot.stop()
    with telegram.together():
        telegram.say(ANNA, "Explain DNS")
        telegram.say(ADMIN, f"/cloud on {ANNA}")
    bot.start()
    assert (await bot.replies(ANNA))[0]["text"].startswith("local answer") and not cloud.requests


async def test_a_switch_opened_while_the_bot_was_down_does_not_let_the_backlog_out(open_bot, telegram, cloud):
    bot = await open_bot(cloud_by_default=False)
    await bot.stop()
    telegram.press(BEN, {"message_id": 1, "chat": {"id": BEN}}, "language:en")
    telegram.say(ANNA, "Explain DNS", date=int(time.time()) - 600)
    await bot.sluice.store.policy.set_switch(str(ANNA), "on", by="terminal")
    bot.start()
    assert (await bot.replies(ANNA))[0]["text"].startswith("local answer") and not cloud.requests


async def test_a_message_that_crashes_the_handler_is_set_aside_after_three_tries(bot, telegram):
    tries = []

    def crash(trace):
        tries.append(trace.id)
        if trace.id == tries[0]:
            raise RuntimeError

    bot.sluice.observers.append(crash)
    for text in ("poison", "hello"):
        telegram.say(ANNA, text)
    await bot.settle()
    told, answer = bot.texts(ANNA)
    assert "set it aside" in told and told.endswith(tries[0]) and tries.count(tries[0]) == 3
    assert answer.startswith("cloud answer")


async def test_a_message_that_keeps_ending_the_process_is_set_aside_and_a_bystander_is_not(
    bot, telegram, cloud, monkeypatch
):
    monkeypatch.setattr("bot.chat.dispatcher._SUSPECT_WAIT_SECONDS", 0)

    def times_asked(words):
        return sum(last_question(body) == words for body in cloud.requests)

    cloud.reply = Reply(hang=True)
    telegram.say(ANNA, "poison")
    telegram.say(BEN, "bystander")
    for tries in range(1, 10):
        await eventually(lambda: (times_asked("poison"), times_asked("bystander")) == (tries, min(tries, 6)))  # noqa: B023
        await bot.stop()
        cloud.reply = "cloud answer" if tries == 9 else cloud.reply
        bot.start()
    await bot.settle()
    assert "set it aside" in bot.texts(ANNA)[0] and bot.first_lines(BEN) == ["cloud answer"]


async def test_restarts_in_quick_succession_set_nothing_aside(bot, telegram, cloud, monkeypatch):
    monkeypatch.setattr("bot.chat.dispatcher._SUSPECT_WAIT_SECONDS", 3600)
    cloud.reply = Reply(hang=True)
    telegram.say(ANNA, "innocent")
    for restart in range(1, 13):
        await eventually(lambda: len(cloud.requests) == min(restart, 6))  # noqa: B023
        await bot.ask(BEN, "/status")
        await bot.restart()
    await bot.stop()
    monkeypatch.setattr("bot.chat.dispatcher._SUSPECT_WAIT_SECONDS", 0)
    cloud.reply = "cloud answer"
    bot.start()
    await bot.settle()
    assert bot.first_lines(ANNA) == ["cloud answer"]


async def test_the_doctor_names_each_fault_of_the_set_up(make_settings, telegram):
    async def findings(token=telegram.token, **table):
        found = await examine_telegram(make_settings(telegram={"api_url": telegram.url} | table), token)
        return [line for fine, line in found if not fine], " ".join(line for _, line in found)

    faults, everything = await findings(admins=[ADMIN])
    assert not faults and "/setprivacy" in everything
    assert "BotFather" in (await findings("1:mistyped", admins=[ADMIN]))[0][0]
    telegram.webhook = "https://example.com/hook"
    no_admin, webhook = (await findings())[0]
    assert "no admin" in no_admin and "deleteWebhook" in webhook
    assert not telegram.called("getUpdates")


async def test_a_damaged_chat_id_sends_no_answer_to_someone_else(bot, telegram):
    await bot.stop()
    body = Update("message", str(ANNA), str(ANNA), private_chat=True, text="Explain DNS").dumps("telegram")
    rows = [Received(f"t{n}", chat, time.time(), body) for n, chat in enumerate((str(BEN), "1\x1002"))]
    await bot.sluice.store.inbox.accept([*rows, Received("t2", "1\x1002", time.time(), "")])
    bot.start()
    await bot.settle()
    assert bot.first_lines(ANNA) == ["cloud answer"] * 2 and not telegram.messages(BEN)
