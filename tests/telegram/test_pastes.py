"""A part of a paste can be late by any time, also across a restart."""

import json
import time

import pytest

from pipeline.store.inbox import Received
from tests.telegram.harness import ANNA, GROUP, eventually, last_question

SECRET = "kx9Vq2mZpLr"
KEY = "ghp_" + "R7kQ2mXv9LpT4nWz8BcY3hJd6FsA1uEg5oKi"


def part(ending, length=4096, start=""):
    return start + ("all is well. " * 400)[: length - len(start) - len(ending) - 1] + " " + ending


async def say_late(bot, *texts, restart=False, chat=None):
    """Each comes an hour after the one before it was answered."""
    date = {}
    for text in texts:
        date = {"date": bot.telegram.say(ANNA, text, chat=chat, **date)["date"] + 3600}
        await bot.settle()
        if restart:
            await bot.restart()


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    ("ending", "rest", "private"),
    [
        ("the password is", f"{SECRET} and it fails. Why?", SECRET),
        ("資料庫密碼是", f"{SECRET} 為什麼連不上？", SECRET),
        (KEY[:14], f"{KEY[14:]} fails. Why?", KEY[4:14]),
        ("revenue fell by 9%", "That is for the layoffs", "9%"),
        ("on the layoffs:", "Forty people go in March", "Forty"),
    ],
    ids=["password", "chinese", "key", "private tail", "private head"],
)
async def test_neither_half_of_a_private_paste_leaves(bot, local, cloud, ending, rest, private, restart):
    await say_late(bot, part(ending), rest, restart=restart)
    assert bot.first_lines(ANNA) == ["local answer"] * 2
    assert private not in cloud.seen and not cloud.requests


async def test_a_general_paste_leaves_whole_once_its_rest_has_come(bot, cloud):
    await say_late(bot, part("and"), part("then"), "what does it mean?")
    assert bot.first_lines(ANNA) == ["local answer", "local answer", "cloud answer"]
    (sent,) = cloud.requests
    assert [len(each["content"]) for each in sent["messages"][1:]] == [2 * 4096 + len("what does it mean?")]


async def test_retry_says_that_a_full_message_was_all(bot, cloud):
    held = await bot.ask(ANNA, part("Sum up"))
    assert "more may follow" in held["text"] and not cloud.requests
    assert (await bot.press(ANNA, held, "Retry"))["text"].startswith("cloud answer")
    await bot.ask(ANNA, "Explain DNS")
    assert last_question(cloud.requests[-1]) == "Explain DNS"


async def test_the_wait_for_a_part_outlasts_a_failure_of_polling(open_bot, telegram, cloud):
    bot = await open_bot({"paste_wait_seconds": 0.2})
    telegram.fail("getUpdates", 429, retry_after=1, times=2, when=lambda params: "offset" in params)
    telegram.say(ANNA, part("revenue fell by 9%", 3000))
    await eventually(lambda: any(call.status == 429 for call in telegram.called("getUpdates")))
    telegram.say(ANNA, "That is for the layoffs")
    await bot.settle()
    assert bot.first_lines(ANNA) == ["local answer"] and not cloud.requests


async def test_a_late_part_after_a_shorter_cut_is_as_private_as_the_first(bot, telegram, cloud):
    first = telegram.say(ANNA, part("on the layoffs:", 2500))
    await bot.settle()
    assert (await bot.says(ANNA, "Forty people go", date=first["date"])).startswith("local answer")
    assert not cloud.requests


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("length", [4096, 2500])
@pytest.mark.parametrize("command", ["/check ", "/chekc ", "/why "])
async def test_the_rest_of_a_check_reaches_no_model(bot, local, cloud, command, length, restart):
    texts = part("and", length, command), part("then", length), "/usr is full"
    await say_late(bot, *texts, restart=restart)
    assert not cloud.requests and not local.requests
    assert "sent nothing" in bot.texts(ANNA)[-1]
    assert (await bot.says(ANNA, "Explain DNS")).startswith("cloud answer")


async def test_a_late_part_is_checked_together_with_the_first(bot):
    await say_late(bot, part("the password is", start="/check "), f"{SECRET} fails")
    shown = "".join(bot.texts(ANNA))
    assert "Level A" in shown and SECRET not in shown


@pytest.mark.parametrize("again", ["{}", "/ask {} Sum up"])
async def test_a_long_text_can_be_asked_after_it_was_checked(bot, cloud, again):
    text = part("then", 2500)
    await say_late(bot, f"/check {text}", again.format(text))
    assert last_question(cloud.requests[0]).startswith(text)


async def test_the_late_files_and_forwards_of_a_check_reach_no_model(bot, telegram, local, cloud):
    for fields in ({"caption": "/check"}, {}):
        await bot.ask(ANNA, document=telegram.document("a.txt", b"Ask jonas"), media_group_id="7", **fields)
    check = telegram.say(ANNA, "/check")
    await bot.settle()
    await bot.ask(ANNA, "Ask jonas", forward_origin={"type": "hidden_user"}, date=check["date"])
    assert "Ask [PERSON_1]" in bot.texts(ANNA)[-1] and not cloud.requests and not local.requests


@pytest.mark.parametrize(
    "rest", ["/usr is full", "/ask " + "and so on " * 20, "/forget " + "and so on " * 20]
)
async def test_a_cut_just_before_a_slash_makes_no_command(bot, telegram, local, cloud, rest):
    with telegram.together():
        first = telegram.say(ANNA, part("on the layoffs:"))
        telegram.say(ANNA, rest, date=first["date"])
    await bot.settle()
    assert bot.first_lines(ANNA) == ["local answer"] and not cloud.requests
    assert last_question(local.requests[0]).endswith(rest.strip())


async def test_the_rest_of_a_paste_that_came_too_fast_is_dropped_with_it(open_bot, telegram, cloud):
    bot = await open_bot(limits={"messages_per_minute": 1})
    telegram.say(ANNA, "/help")
    await bot.settle()
    await say_late(bot, part("the password is"), SECRET)
    assert "too many messages" in bot.texts(ANNA)[-1] and not cloud.requests


async def test_a_late_part_in_a_group_needs_no_mention_of_its_own(bot, cloud):
    await bot.enable_group()
    await say_late(bot, part("and", start="/ask "), "what does it mean?", chat=GROUP)
    assert last_question(cloud.requests[0]).endswith("what does it mean?")


async def test_a_paste_that_version_0_1_left_in_the_inbox_is_still_one_message(bot, local, cloud):
    await bot.stop()
    ids = {"chat": ANNA, "user": ANNA, "thread": 0, "new_chat": 0}
    common = {"kind": "message", **ids, **dict.fromkeys(("document", "quoted", "quoted_document"))}
    parts = [{"command": "check", "text": part("and"), "length": 4096}, {"text": "ask jonas", "length": 9}]
    await bot.sluice.store.inbox.accept(
        [Received(f"t{n}", str(ANNA), time.time(), json.dumps(common | each)) for n, each in enumerate(parts)]
    )
    bot.start()
    await bot.settle()
    assert "[PERSON_1]" in bot.texts(ANNA)[-1] and not cloud.requests and not local.requests
