import pytest

from tests.fakes.telegram import BOT
from tests.telegram.harness import ADMIN, ANNA, BEN, GROUP, eventually, keys, last_question

MENTION = f"@{BOT['username']}"
SUPERGROUP = -1009876543210


@pytest.fixture
async def bot(bot):
    await bot.enable_group()
    return bot


def topic(number):
    """Telegram marks each message of a topic as a reply to the topic's creation."""
    creation = {"message_id": number, "forum_topic_created": {"name": "Acme Pumps"}}
    return {
        "chat": GROUP,
        "message_thread_id": number,
        "is_topic_message": True,
        "reply_to_message": creation,
    }


async def test_it_answers_a_command_a_mention_or_a_reply_and_nothing_else(bot, telegram, cloud):
    for talk in ("lunch anyone?", "/ask@other_bot lunch", f"{MENTION}2 lunch"):
        telegram.say(BEN, talk, chat=GROUP)
    telegram.say(BEN, chat=GROUP, sticker={})
    question = telegram.say(ANNA, f"/ask{MENTION} one", chat=GROUP)
    answer = await bot.shown(GROUP, "cloud answer")
    await bot.ask(BEN, f"two{' ' + MENTION.upper()}", chat=GROUP)
    await bot.ask(ANNA, f"請問{MENTION}三", chat=GROUP)
    await bot.ask(ANNA, "four", chat=GROUP, reply_to_message=answer)
    assert [last_question(body).split("\n")[-1] for body in cloud.requests] == [
        "one",
        "two",
        "請問三",
        "four",
    ]
    assert not any(word in cloud.seen for word in ("lunch", "Sales floor", "Pat", str(GROUP)))
    assert (
        telegram.called("sendMessage")[1].params["reply_parameters"]["message_id"] == question["message_id"]
    )


async def test_a_reply_to_a_fixed_text_is_a_plain_question_and_one_to_other_output_stays(bot, cloud):
    for command in ("/ask", "/help", "/new", "/status"):
        said = await bot.ask(ANNA, command, chat=GROUP)
        await bot.settle()
        await bot.ask(ANNA, "Explain DNS", chat=GROUP, reply_to_message=said)
    assert [last_question(body) for body in cloud.requests] == ["Explain DNS"] * 3


async def test_each_topic_has_its_own_history_and_gets_its_own_answers(bot, cloud):
    private = await bot.ask(ANNA, "/ask Plan the layoffs", **topic(70))
    general = await bot.ask(ANNA, "/ask Explain DNS", **topic(80))
    assert (private["message_thread_id"], general["message_thread_id"]) == (70, 80)
    assert (await bot.says(BEN, "/ask Make it shorter", **topic(70))).startswith("local answer")
    assert [last_question(body) for body in cloud.requests] == ["Explain DNS"]
    assert (await bot.press(ANNA, general, "Retry"))["message_thread_id"] == 80
    assert "layoffs" not in cloud.seen


async def test_a_reply_thread_and_the_general_topic_are_the_group_itself(bot, cloud):
    await bot.ask(ANNA, "/ask Plan the layoffs", chat=GROUP)
    for fields in ({"message_thread_id": 55}, {"message_thread_id": 1, "is_topic_message": True}):
        answer = await bot.ask(ANNA, "/ask Make it shorter", chat=GROUP, **fields)
        assert answer["text"].startswith("local answer") and "message_thread_id" not in answer


async def test_why_and_check_go_to_the_asker_alone(bot):
    answer = await bot.ask(ANNA, "/ask Is jonas right?", chat=GROUP)
    for command in ("/why", "/check Is jonas right?"):
        assert await bot.says(ANNA, command, chat=GROUP) == "I have answered in our private chat."
        assert "Is [PERSON_1] right?" in bot.texts(ANNA)[-1]
    await bot.ask(BEN, "/why", chat=GROUP, reply_to_message=answer)
    assert "no message of yours" in bot.texts(BEN)[0]
    assert "PERSON" not in str(bot.texts(GROUP))


async def test_what_cannot_go_privately_does_not_go_to_the_group(bot, telegram):
    telegram.blocked.add(ANNA)
    await bot.ask(ANNA, "/ask Is jonas right?", chat=GROUP)
    assert "press Start" in await bot.says(ANNA, "/why", chat=GROUP)
    assert "PERSON" not in str(bot.texts(GROUP))


async def test_an_admins_lists_go_privately_too(bot):
    await bot.ask(ADMIN, "/chats", chat=GROUP)
    assert "Sales floor" in bot.texts(ADMIN)[0] and "Sales floor" not in str(bot.texts(GROUP))


async def test_only_the_member_who_set_local_clears_it(bot, cloud):
    await bot.ask(ANNA, f"{MENTION} /local", chat=GROUP)
    for other in (BEN, ADMIN):
        assert "only they can undo it" in await bot.says(other, "/local off", chat=GROUP)
    assert "keeps it local" in await bot.says(ADMIN, "/cloud on", chat=GROUP)
    assert "local (/local)" in await bot.says(BEN, "/ask Explain DNS", chat=GROUP)
    await bot.ask(ANNA, "/local off", chat=GROUP)
    await bot.ask(BEN, "/ask Explain ARP", chat=GROUP)
    assert "ARP" in cloud.seen and "DNS" not in cloud.seen


async def test_a_members_buttons_are_their_own(bot, cloud):
    answer = await bot.ask(ANNA, "/ask Explain DNS", chat=GROUP)
    refusal = "Only the person who asked can press that."
    assert (await bot.press(BEN, answer, "Retry"))["text"] == refusal
    assert await bot.toast(BEN, answer, keys(answer)["Wrong level?"]) == refusal
    assert len(cloud.requests) == 1


async def test_an_upgraded_group_keeps_its_access_switch_and_history(bot, telegram, local, cloud):
    await bot.ask(ADMIN, "/cloud off", chat=GROUP)
    await bot.ask(ANNA, "/ask Explain DNS", chat=GROUP)
    telegram.say(ADMIN, chat=GROUP, migrate_to_chat_id=SUPERGROUP)
    telegram.say(ADMIN, chat=SUPERGROUP, migrate_from_chat_id=GROUP)
    assert "cloud off" in await bot.says(ANNA, "/ask And ARP?", chat=SUPERGROUP)
    assert "DNS" in str(local.requests[-1]) and not cloud.requests


async def test_an_upgrade_that_shows_only_in_an_error_loses_no_answer(bot, telegram, cloud):
    await bot.ask(ANNA, "/local", chat=GROUP)
    telegram.migrated[GROUP] = SUPERGROUP
    with telegram.together():
        for text in ("/ask one", "/ask two", "/ask three"):
            telegram.say(ANNA, text, chat=GROUP)
    await eventually(lambda: bot.finals(SUPERGROUP))
    await bot.settle()
    assert bot.first_lines(SUPERGROUP) == ["local answer"] * 3
    assert not cloud.requests
