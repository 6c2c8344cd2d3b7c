"""How an answer looks, and what it may never hold."""

import pytest

from tests.telegram.harness import ANNA, keys, last_question, styled

ROOMY = {"vendor": {"max_output_tokens": 8000, "context_tokens": 32_000}}


async def test_markdown_becomes_entities_also_after_emoji(bot, cloud):
    cloud.reply = "🎉 **注意：**先看[docs](https://example.com/a)\n```py\nx = a[1] * b_c\n```"
    assert styled(await bot.ask(ANNA, "Show me")) == [
        ("bold", "注意："),
        ("text_link", "docs"),
        ("pre", "x = a[1] * b_c"),
        ("italic", "C · cloud · large · nothing masked"),
    ]


async def test_bad_markdown_is_delivered_whole(bot, cloud):
    cloud.reply = "Use a_b *c and <b>\n```sh\necho unclosed"
    assert (await bot.says(ANNA, "Show me")).startswith("Use a_b *c and <b>\necho unclosed\n\n")


async def test_formatting_that_telegram_rejects_is_dropped_and_the_text_is_not(bot, telegram, cloud):
    telegram.fail("sendMessage", 400, "ENTITIES_TOO_LONG", times=9, when=lambda params: "entities" in params)
    cloud.reply = "**Bold** words"
    answer = await bot.ask(ANNA, "Show me")
    assert answer["text"].startswith("Bold words") and not styled(answer)


async def test_code_keeps_its_formatting_past_telegrams_limit_of_entities(bot, cloud):
    cloud.reply = "**word** " * 120 + "\n```\nlast\n```"
    assert ("pre", "last") in styled(await bot.ask(ANNA, "Show me"))


async def test_a_long_answer_comes_in_pieces_with_the_footer_and_buttons_last(open_bot, cloud):
    bot = await open_bot(workers=ROOMY)
    cloud.reply = "```\n" + "🎉 a line of code\n" * 500 + "```"
    await bot.ask(ANNA, "Write at length")
    await bot.settle()
    pieces = bot.finals(ANNA)
    assert [bool(keys(piece)) for piece in pieces] == [False, False, True]
    assert all(styled(piece)[0][0] == "pre" for piece in pieces)
    assert "".join(bot.texts(ANNA)).count("🎉 a line of code") == 500
    assert pieces[-1]["text"].endswith("nothing masked")


async def test_a_very_long_answer_is_a_file_that_passed_the_gate_and_keeps_its_level(open_bot, local, cloud):
    bot = await open_bot(workers={"office": ROOMY["vendor"]})
    local.queue = ["很長的句子。\n" * 2000 + "Call 0937-184-265"]
    await bot.ask(ANNA, "Plan the layoffs")
    note, file = await bot.replies(ANNA, 2)
    assert note["text"].startswith("This is long") and file["document"]["file_name"] == "answer.md"
    assert file["content"] == "很長的句子。\n" * 2000 + "Call [PHONE]"
    await bot.ask(ANNA, "/new")
    await bot.ask(ANNA, "Shorten it", reply_to_message=file)
    assert not cloud.requests


async def test_a_file_that_telegram_rejects_comes_as_messages(open_bot, telegram, cloud):
    bot = await open_bot(workers=ROOMY)
    telegram.fail("sendDocument", 400, "not enough rights to send documents")
    cloud.reply = "a long sentence\n" * 1000
    telegram.say(ANNA, "Write at length")
    await bot.settle()
    assert "".join(bot.texts(ANNA)).count("a long sentence") == 1000


async def test_what_was_sealed_never_comes_back_and_names_do(bot, local):
    local.reply = lambda body: f"{last_question(body)} Or 0912 345 678, Tiger#2291, YOUR_API_KEY."
    answer = await bot.says(ANNA, "Acme Pumps, 0912-345-678, 密碼是Tiger#2291")
    assert "Acme Pumps" in answer and "YOUR_API_KEY" in answer
    assert not any(sealed in answer + local.seen for sealed in ("345", "Tiger"))


@pytest.mark.parametrize(
    "reply",
    [
        "Ask [Acme](https://example.com/a) Pumps",
        "Pay 4539 1488 [0343](https://example.com/a) 6467",
        "Pay [them](https://example.com/?card=4539148803436467)",
    ],
)
async def test_markup_smuggles_nothing_past_the_gate(bot, cloud, reply):
    cloud.reply = reply
    answer = str(await bot.ask(ANNA, "Whom do I ask?"))
    assert "Pumps" not in answer and "4539" not in answer
