"""Typing, edits, the queue, team progress and Stop."""

import json
import re
import threading
from itertools import pairwise

import pytest

from tests.fakes.model import Reply
from tests.telegram.harness import ADMIN, ANNA, BEN, GROUP, eventually, is_final, keys, styled

LIVELY = {"edit_seconds": 0.02, "sends_per_second": 1000}
UNFINISHED = Reply("The first words are here. ", hang=True)


@pytest.fixture
async def bot(open_bot):
    return await open_bot(LIVELY)


def stop_button(telegram, user, draft):
    telegram.press(user, draft, keys(draft)["Stop"])


async def test_typing_shows_while_nothing_has_come(open_bot, telegram, cloud):
    await open_bot()
    cloud.reply = Reply(hang=True)
    telegram.say(ANNA, "Explain DNS", message_thread_id=70, is_topic_message=True)
    (typing, *_) = await eventually(lambda: telegram.called("sendChatAction"))
    assert typing.params == {"chat_id": ANNA, "message_thread_id": 70, "action": "typing"}


@pytest.mark.parametrize(
    ("begun", "rest", "hidden"),
    [
        ("File 536-90", "-4399 today.", "536-"),
        ("Use ghp_R7kQ2mXv9LpT", "4nWz8BcY3hJd6FsA1uEg5oKi today.", "R7kQ"),
        ("Ask [PER", "SON_1] today.", "PER"),
        ("Pay **4539 1488", " 0343 6467** today.", "4539"),
    ],
    ids=["id", "key", "placeholder", "card"],
)
async def test_no_edit_shows_part_of_an_identifier(bot, telegram, cloud, begun, rest, hidden):
    cloud.queue = [
        Reply(f"Here you are. {begun}", hang=True),
        Reply([f"Here you are. {begun}", rest], delay=0.15),
    ]
    telegram.say(ANNA, "Is jonas right?")
    stop_button(telegram, ANNA, await bot.shown(ANNA, "Here you are."))
    await bot.shown(ANNA, "Stopped.")
    assert "today." in await bot.says(ANNA, "Is jonas right?")
    assert not any(hidden in text for text in bot.ever_shown())


async def test_stop_ends_the_call_keeps_what_came_and_offers_retry(bot, telegram, cloud):
    cloud.queue = [UNFINISHED]
    telegram.say(ANNA, "Explain DNS")
    draft = await bot.shown(ANNA, "The first words")
    stop_button(telegram, ANNA, draft)
    (stopped,) = await bot.replies(ANNA)
    assert (stopped["message_id"], stopped["text"]) == (draft["message_id"], f"{draft['text']}\n\nStopped.")
    await eventually(cloud.abandoned.is_set)
    assert (await bot.press(ANNA, stopped, "Retry"))["text"].startswith("cloud answer")
    assert "Nothing of yours" in await bot.toast(ANNA, draft, keys(draft)["Stop"])


async def test_the_stop_command_also_drops_what_waits(bot, telegram, cloud):
    cloud.queue = [UNFINISHED]
    for text in ("Explain DNS", "Explain ARP"):
        telegram.say(ANNA, text)
    await bot.shown(ANNA, "The first words")
    telegram.say(ANNA, "/stop")
    await bot.settle()
    assert [text[-8:] for text in bot.texts(ANNA)] == ["Stopped."] * 2 and "ARP" not in cloud.seen


async def test_another_member_cannot_stop_an_answer_but_a_deny_does(bot, telegram, cloud):
    await bot.enable_group()
    cloud.queue = [UNFINISHED]
    telegram.say(ANNA, "/ask Explain DNS", chat=GROUP)
    draft = await bot.shown(GROUP, "The first words")
    assert "Nothing of yours" in await bot.toast(BEN, draft, keys(draft)["Stop"])
    assert not cloud.abandoned.is_set()
    await bot.ask(ADMIN, f"/deny {ANNA}")
    await bot.shown(GROUP, "Stopped.")


async def test_a_switch_overtakes_the_queue(bot, telegram, cloud):
    cloud.queue = [UNFINISHED]
    for text in ("Explain DNS", "Explain ARP"):
        telegram.say(ANNA, text)
    draft = await bot.shown(ANNA, "The first words")
    assert "stays local" in await bot.says(ANNA, "/local")
    stop_button(telegram, ANNA, draft)
    await bot.shown(ANNA, "local answer")
    assert "ARP" not in cloud.seen


async def test_a_broken_stream_is_replaced_by_the_fallbacks_answer(bot, telegram, cloud):
    cloud.reply = UNFINISHED
    telegram.say(ANNA, "Explain DNS")
    draft = await bot.shown(ANNA, "The first words")
    cloud.stop()
    (answer,) = await bot.replies(ANNA)
    assert answer["message_id"] == draft["message_id"]
    assert answer["text"].startswith("local answer\n\nDegraded: vendor failed, and office answered.")


async def test_an_answer_whose_draft_was_deleted_comes_anew_with_its_formatting(bot, telegram, cloud):
    release = threading.Event()
    cloud.reply = lambda body: release.wait(30) and "**Done**"
    telegram.say(ANNA, "Explain DNS")
    telegram.delete(await bot.shown(ANNA, "Working on it"))
    release.set()
    (answer,) = await bot.replies(ANNA)
    assert ("bold", "Done") in styled(answer)


async def test_a_wait_shows_the_place_in_the_queue(open_bot, telegram, local):
    bot = await open_bot(LIVELY, workers={"office": {"concurrency": 1}})
    local.queue = [UNFINISHED]
    telegram.say(ANNA, "Plan the layoffs")
    draft = await bot.shown(ANNA, "The first words")
    for place, user in enumerate((BEN, ADMIN), 1):
        telegram.say(user, "Plan the layoffs")
        await bot.shown(user, f"Your place in the queue: {place}")
    stop_button(telegram, ANNA, draft)
    await bot.settle()
    assert [bot.first_lines(user) for user in (BEN, ADMIN)] == [["local answer"]] * 2
    assert all(map(is_final, telegram.messages(BEN)))


async def test_a_team_shows_each_facets_progress_and_ends_in_one_answer(open_bot, telegram, cloud):
    bot = await open_bot(LIVELY, team={"facets": ["security", "testing"]})
    release = threading.Event()

    def specialist(body):
        if body["messages"][0]["content"].endswith("testing."):
            release.wait(30)
        return "merged" if "Notes:" in json.dumps(body) else "notes"

    cloud.reply = specialist
    telegram.say(ANNA, "/team Review jonas's login form")
    await bot.shown(ANNA, "✅ security\n⏳ testing")
    release.set()
    await bot.settle()
    assert bot.first_lines(ANNA) == ["merged"] and "jonas" not in cloud.seen


async def test_edits_are_spaced_and_a_flooded_one_does_not_cost_the_answer(open_bot, telegram, cloud):
    bot = await open_bot({"edit_seconds": 0.2})
    cloud.reply = Reply([f"Word {letter} here. " for letter in "abcdefghijklmnopqrstuvwxyz"], delay=0.08)
    telegram.fail("editMessageText", 429, retry_after=1)
    assert len(re.findall("here", await bot.says(ANNA, "Recite"))) == 26
    calls = telegram.called("sendMessage", "editMessageText")
    assert len(calls) <= 3 + (calls[-1].at - calls[0].at) / 0.2
    assert all(after.at - before.at >= 1 for before, after in pairwise(calls) if before.status == 429)
