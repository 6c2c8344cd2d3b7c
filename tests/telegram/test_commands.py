"""The commands that everyone has."""

import json

from pipeline.store.ledger import CLOUD_CALL, Filter
from tests.telegram.harness import ADMIN, ANNA, BEN, keys, last_question


async def test_start_says_what_admins_can_read_and_help_lists_what_the_asker_can_use(open_bot):
    bot = await open_bot(retention_days=14)
    start = await bot.says(ANNA, "/start")
    assert "Admins can read exactly" in start and "14 days" in start and "/chats" not in start
    assert "/chats" in await bot.says(ADMIN, "/start")
    listed = await bot.says(ANNA, "/help")
    assert "/check" in listed and "/allow" not in listed
    assert "/allow" in await bot.says(ADMIN, "/help")


async def test_a_command_that_is_unknown_or_lacks_its_text_reaches_no_model(bot, local, cloud):
    assert "do not know that command" in await bot.says(ANNA, "/frobnicate now")
    for command in ("/ask", "/team", "/compare", "/check"):
        assert f"after {command}" in await bot.says(ANNA, command)
    assert not local.requests and not cloud.requests
    await bot.ask(ANNA, "/etc/hosts is what?")
    assert last_question(cloud.requests[0]) == "/etc/hosts is what?"


async def test_new_ends_a_private_conversation(bot, cloud):
    await bot.ask(ANNA, "Plan the layoffs")
    await bot.ask(ANNA, "/new")
    assert (await bot.says(ANNA, "Explain DNS")).startswith("cloud answer")
    assert "layoffs" not in cloud.seen


async def test_local_is_understood_however_it_is_typed(bot, cloud):
    full_width = ("／local", "／ｌｏｃａｌ", "\u3000/local", "\u200b/local", "/local。")
    for text in ("/LOCAL", "/local.", "/local, and then my plan", "/local on", *full_width):
        assert "stays local" in await bot.says(ANNA, text)
        await bot.ask(ANNA, "/local off")
    assert not cloud.requests


async def test_a_message_between_local_and_local_off_stays_even_when_all_arrive_at_once(bot, telegram, cloud):
    with telegram.together():
        for text in ("/local", "Explain DNS", "/local off", "Explain ARP"):
            telegram.say(ANNA, text)
    await bot.settle()
    assert "ARP" in cloud.seen and "DNS" not in cloud.seen


async def test_status_shows_the_switch_the_workers_and_the_ids(bot):
    await bot.ask(ANNA, "/local")
    status = await bot.says(ANNA, "/status")
    for words in ("Cloud: on", "with /local", "office (local, small): up", f"Your id: {ANNA}"):
        assert words in status


async def test_why_shows_exactly_what_left_and_never_a_secret(bot, cloud):
    assert "no message of yours" in await bot.says(ANNA, "/why")
    first = await bot.ask(ANNA, "Is jonas on Bluefin?")
    await bot.ask(ANNA, "密碼是Tiger#2291")
    latest = await bot.says(ANNA, "/why")
    assert "credential" in latest and "Nothing left" in latest and "Tiger" not in latest
    earlier = await bot.says(ANNA, "/why", reply_to_message=first)
    assert "→ jonas" in earlier and "1. vendor: cloud" in earlier
    assert all(f"{each['role']}> {each['content']}" in earlier for each in cloud.requests[0]["messages"])


async def test_why_about_a_long_message_comes_as_a_file(bot):
    await bot.ask(ANNA, "all is well. " * 1500 + "Ask jonas.")
    await bot.ask(ANNA, "/why")
    *_, file = await bot.replies(ANNA, 3)
    assert file["content"].endswith("all is well. Ask [PERSON_1].")


async def test_check_sends_nothing_and_leaves_the_conversation_as_it_was(bot, local, cloud):
    assert (await bot.says(ANNA, "/check Is jonas on Bluefin?")).endswith("Is [PERSON_1] on [PROJECT_1]?")
    private = await bot.says(ANNA, "/check 身分證A123456789請查")
    assert "Nothing would leave." in private and "A123456789" not in private
    assert not local.requests and not cloud.requests
    assert (await bot.says(ANNA, "Explain DNS")).startswith("cloud answer")


async def test_forget_erases_this_chat_alone(bot, cloud):
    answer = await bot.ask(ANNA, "Is jonas right?")
    await bot.ask(BEN, "Explain DNS")
    assert "erased" in await bot.says(ANNA, "/forget")
    calls = await bot.sluice.store.ledger.search(Filter(kind=CLOUD_CALL), 10)
    assert {call.chat: bool(call.payload) for call in calls} == {str(ANNA): False, str(BEN): True}
    assert "expired" in (await bot.press(ANNA, answer, "Retry"))["text"]
    cloud.reply = "Ask [PERSON_1]."
    assert "jonas" not in await bot.says(ANNA, "Who was it?")
    assert "right?" not in str(cloud.requests[-1])


async def test_model_picks_among_the_allowed_workers_and_never_outranks_the_level(bot, cloud):
    offer = await bot.ask(ANNA, "/model")
    assert list(keys(offer)) == ["office (local)", "vendor (cloud)", "Automatic"]
    chosen = await bot.press(ANNA, offer, "office (local)")
    assert chosen["message_id"] == offer["message_id"] and not keys(chosen)
    assert (await bot.says(ANNA, "Explain DNS")).startswith("local answer")
    await bot.ask(ANNA, "/model vendor")
    assert "has to stay local" in await bot.says(ANNA, "Plan the layoffs")
    await bot.ask(ANNA, "/local")
    refused = await bot.ask(ANNA, "/model vendor")
    assert "cannot use" in refused["text"] and list(keys(refused)) == ["office (local)", "Automatic"]
    assert not cloud.requests


async def test_usage_counts_spending_and_a_spent_budget_means_local(open_bot):
    priced = {"vendor": {"input_price": 1, "output_price": 1}}
    bot = await open_bot(workers=priced, budget={"user_daily": 1})
    await bot.ask(ANNA, "Explain DNS")
    usage = await bot.says(ANNA, "/usage")
    assert "/ $1.00 (calls: 1, tokens: 11)" in usage and "Company" not in usage
    assert "Company, today" in await bot.says(ADMIN, "/usage")
    await bot.sluice.store.budget.settle(
        await bot.sluice.store.budget.reserve(str(ANNA), str(ANNA), 0.5), 1, 0
    )
    answer = await bot.says(ANNA, "Explain ARP")
    assert answer.startswith("local answer") and "budget is used up" in answer


async def test_compare_shows_a_disagreement(bot, local, cloud):
    ruling = {"winner": 2, "agree": False, "confidence": 0.9, "notes": "On cost.", "final_answer": "Rent."}
    cloud.queue = ["Buy.", json.dumps(ruling)]
    answer = await bot.says(ANNA, "/compare Should jonas rent or buy?")
    assert answer.startswith("Rent.") and "Best: office" in answer and "disagreed. On cost." in answer
    assert "jonas" not in cloud.seen


async def test_escalate_sends_only_the_text_that_was_confirmed_and_only_once(open_bot, local, cloud):
    bot = await open_bot(escalate=True)
    await bot.ask(ANNA, "Acme Pumps is late. What now?")
    local.reply = "How do I chase a late supplier?"
    offer = await bot.ask(ANNA, "/escalate")
    assert local.reply in offer["text"] and not cloud.requests
    bot.telegram.press(ANNA, offer, keys(offer)["Send to the cloud"])
    await bot.settle()
    bot.telegram.press(ANNA, offer, keys(offer)["Send to the cloud"])
    await bot.shown(ANNA, "expired")
    (sent,) = cloud.requests
    assert [each["content"] for each in sent["messages"][1:]] == [local.reply]


async def test_a_long_local_job_asks_first(open_bot, local):
    bot = await open_bot(limits={"ask_first_seconds": 0.001})
    offer = await bot.ask(ANNA, "Plan the layoffs")
    assert list(keys(offer)) == ["Go ahead"] and not local.requests
    bot.telegram.press(ANNA, offer, keys(offer)["Go ahead"])
    assert (await bot.shown(ANNA, "local answer"))["text"].endswith("A · local · small · nothing masked")


async def test_timezone_is_shown_set_and_checked(bot):
    assert "company's time zone" in await bot.says(ANNA, "/timezone")
    assert "Asia/Taipei" in await bot.says(ANNA, "/timezone Asia/Taipei")
    assert "do not know" in await bot.says(ANNA, "/timezone ../../Mars")
    assert "Asia/Taipei" in await bot.says(ANNA, "/timezone")
