import threading

import pytest

from tests.fakes.model import Reply
from tests.fakes.telegram import MINIMAL_METHODS
from tests.telegram.harness import ANNA, BEN, eventually, keys, last_question


async def test_a_general_question_is_answered_by_the_cloud_with_a_footer(bot, cloud):
    reply = await bot.ask(ANNA, "Explain TCP slow start")
    assert reply["text"] == "cloud answer\n\nC · cloud · large · nothing masked"
    assert list(keys(reply)) == ["Retry", "Wrong level?"]
    assert str(ANNA) not in cloud.seen and "Pat" not in cloud.seen


async def test_a_colleague_is_masked_on_the_way_out_and_restored_on_the_way_back(bot, cloud):
    cloud.reply = "Tell [PERSON_1] to rebase."
    assert (await bot.says(ANNA, "🎉🎉請找王小明")).startswith("Tell 王小明 to rebase.\n\nB · cloud")
    assert last_question(cloud.requests[0]) == "🎉🎉請找[PERSON_1]"


async def test_after_a_secret_a_question_goes_without_it_or_stays_with_it_and_a_button_changes_that(
    bot, local, cloud
):
    await bot.ask(ANNA, "密碼是Tiger#2291")
    alone = await bot.ask(ANNA, "解釋TCP")
    assert alone["text"].startswith("cloud answer")
    assert (await bot.press(ANNA, alone, "Ask locally with them"))["text"].startswith("local answer")
    assert "密碼" in str(local.requests[-1])
    leaning = await bot.ask(ANNA, "再短一點")
    assert leaning["text"].startswith("local answer")
    fresh = await bot.press(ANNA, leaning, "Ask again without history")
    assert fresh["text"].startswith("cloud answer") and "密碼" not in cloud.seen


async def test_a_chat_keeps_its_order_while_another_overtakes_it(bot, telegram, cloud):
    release = threading.Event()
    cloud.reply = lambda body: ("slow" not in last_question(body) or release.wait(30)) and last_question(body)
    for text in ("slow one", "two", "three"):
        telegram.say(ANNA, text)
    await eventually(lambda: cloud.requests)
    assert (await bot.says(BEN, "quick")).startswith("quick")
    assert not bot.finals(ANNA)
    release.set()
    await bot.replies(ANNA, 3)
    assert bot.first_lines(ANNA) == ["slow one", "two", "three"]


async def test_retry_asks_again_and_a_double_tap_counts_once(bot, telegram, cloud):
    first = await bot.ask(ANNA, "Name a colour")
    cloud.reply = "second answer"
    with telegram.together():
        for _ in range(2):
            telegram.press(ANNA, first, keys(first)["Retry"])
    await bot.settle()
    assert bot.first_lines(ANNA) == ["cloud answer", "second answer"]
    assert "cloud answer" not in str(cloud.requests[-1])
    await eventually(lambda: len(telegram.called("answerCallbackQuery")) == 2)


async def test_with_no_local_worker_a_private_message_is_refused_and_can_be_retried(bot, local, cloud):
    local.queue = [Reply("down", status=400)]
    refusal = await bot.ask(ANNA, "Plan the layoffs")
    assert refusal["text"].startswith("I cannot answer now") and not cloud.requests
    assert list(keys(refusal)) == ["Retry"]


@pytest.mark.parametrize(
    "data", ["retry:0123456789abcdef", "retry:", "retry:a b", "nonsense", "", "confirm:x"]
)
async def test_a_stale_or_forged_button_reaches_no_model(bot, cloud, local, data):
    message = await bot.ask(ANNA, "/help")
    assert "expired" in (await bot.press(ANNA, message, data))["text"]
    assert not cloud.requests and not local.requests


async def test_someone_elses_turn_cannot_be_retried_from_another_chat(bot, cloud):
    theirs = keys(await bot.ask(ANNA, "Name a colour"))["Retry"]
    assert "expired" in (await bot.press(BEN, await bot.ask(BEN, "/help"), theirs))["text"]
    assert len(cloud.requests) == 1


async def test_a_reaction_that_telegram_reports_as_an_edit_gets_no_remark(bot, telegram):
    message = telegram.say(ANNA, "Name a colour")
    await bot.replies(ANNA)
    telegram.push(edited_message=message | {"edit_date": message["date"]})
    await bot.settle()
    await bot.restart()
    telegram.push(edited_message=message)
    await bot.settle()
    assert len(bot.finals(ANNA)) == 1


async def test_a_reply_to_a_video_says_that_the_video_was_not_read(bot, telegram):
    video = telegram.say(ANNA, video={})
    await bot.replies(ANNA)
    assert "were left out" in await bot.says(ANNA, "What is this?", reply_to_message=video)


@pytest.mark.parametrize("content", ["video", "sticker", "location", "something_new"])
async def test_what_cannot_be_read_gets_a_plain_answer(bot, cloud, content):
    assert "I cannot read videos" in await bot.says(ANNA, caption="What is this?", **{content: {}})
    assert not cloud.requests


async def test_service_messages_and_unreadable_updates_do_not_block_the_rest(bot, telegram):
    telegram.say(ANNA, pinned_message={})
    telegram.push(message={"from": {"id": ANNA}, "text": "no chat"})
    telegram.push(poll={"id": "1"})
    assert (await bot.says(ANNA, "half a pair \ud83d")).startswith("cloud answer")
    await bot.settle()
    assert len(bot.finals(ANNA)) == 1


async def test_a_flooding_user_is_told_once_and_can_still_go_local(open_bot, telegram, cloud):
    bot = await open_bot(limits={"messages_per_minute": 3})
    for number in range(10):
        telegram.say(ANNA, f"question {number}")
    await bot.settle()
    assert len(cloud.requests) == 3
    assert len(bot.finals(ANNA)) == 4 and sum("too many messages" in text for text in bot.texts(ANNA)) == 1
    assert "stays local" in await bot.says(ANNA, "/local")
    assert (await bot.says(BEN, "hello")).startswith("cloud answer")


async def test_a_minimal_server_is_enough(open_bot, telegram, cloud):
    telegram.methods, telegram.sparse, telegram.long_poll = MINIMAL_METHODS, True, False
    bot = await open_bot({"merge_wait_seconds": 0.2, "edit_seconds": 0.02})
    cloud.queue = [Reply(["one. ", "two. ", "three."], delay=0.1), "word " * 2600]
    first = await bot.ask(ANNA, "Count")
    assert first["text"].startswith("one. two. three.")
    await bot.press(ANNA, first, "Retry")
    await bot.settle()
    assert "".join(bot.texts(ANNA)).count("word") == 2600
    polls = telegram.called("getUpdates")
    assert len(polls) < 10 + 11 * (polls[-1].at - polls[0].at)
