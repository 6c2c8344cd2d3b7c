"""Hand-overs, general questions and edits, as Telegram shows them."""

import pytest

from tests.telegram.harness import ADMIN, ANNA, BEN, GROUP, eventually, keys, last_question, styled

COMPLAINT = "🎉 Marlowe at Acme Pumps wants $4,200 back for the *Taichung* job_1. Draft a reply."
MASKED = "🎉 [PERSON_1] at [ORG_1] wants [AMOUNT_1] back for the *Taichung* job_1. Draft a reply."
SEND, KEEP, FIGURES = "Send to the cloud", "Keep it here", "Keep the figures"
TOPIC = {"chat": GROUP, "message_thread_id": 70, "is_topic_message": True}


@pytest.fixture
async def bot(bot, cloud):
    cloud.reply = "Dear [PERSON_1], we refund [AMOUNT_1]."
    await bot.enable_group()
    for chat in (ANNA, GROUP):
        assert "once its asker approves" in await bot.says(ADMIN, f"/cloud ask {chat}")
    return bot


def previewed(message):
    (text,) = [text for style, text in styled(message) if style == "blockquote"]
    return text


async def after(bot, act, chat=ANNA):
    """The chat's last message once all is handled."""
    await bot.settle()
    act()
    await bot.settle()
    return bot.finals(chat)[-1]


async def press(bot, message, label, user=ANNA, chat=ANNA):
    return await after(bot, lambda: bot.telegram.press(user, message, keys(message).get(label, label)), chat)


async def say(bot, text, **fields):
    return await after(bot, lambda: bot.telegram.say(ANNA, text, **fields))


async def edit(bot, message, text):
    edited = message | {"text": text, "edit_date": message["date"]}
    return await after(bot, lambda: bot.telegram.push(edited_message=edited))


async def test_exactly_the_preview_leaves_once_it_is_approved_also_after_a_restart(bot, local, cloud):
    offer = await say(bot, COMPLAINT)
    assert (previewed(offer), list(keys(offer))) == (MASKED, [SEND, KEEP, FIGURES])
    assert [text for style, text in styled(offer) if style == "bold"] == [
        "[PERSON_1]",
        "[ORG_1]",
        "[AMOUNT_1]",
    ]
    assert not local.requests and not cloud.requests
    await bot.restart()
    assert (await press(bot, offer, SEND))["text"].startswith("Dear Marlowe, we refund $4,200.")
    await eventually(lambda: not keys(bot.finals(ANNA)[0]))
    assert "expired" in (await press(bot, offer, SEND))["text"]
    assert [last_question(body) for body in cloud.requests] == [MASKED]
    assert "· cloud" in (await say(bot, "shorter"))["text"] and "Marlowe" not in cloud.seen


async def test_keep_it_here_and_keep_the_figures(bot, cloud):
    first = await say(bot, COMPLAINT)
    second = await press(bot, first, FIGURES)
    assert previewed(second) == MASKED.replace("[AMOUNT_1]", "$4,200")
    assert (await press(bot, second, KEEP))["text"].startswith("local answer")
    for offer in (first, second):
        assert "expired" in (await press(bot, offer, SEND))["text"]
    assert not cloud.requests


async def test_a_forged_press_or_one_after_the_switch_closed_sends_nothing(bot, cloud):
    offer = await say(bot, COMPLAINT)
    own = await bot.ask(BEN, "/help")
    for data in (keys(offer)[SEND], "send:", "send:0123456789abcdef", "send:a b", "figures:é", "general:x"):
        assert "expired" in (await press(bot, own, data, BEN, BEN))["text"]
    for position in ("on", "ask"):
        await bot.ask(ADMIN, f"/cloud {position} {ANNA}")
        assert "expired" in (await press(bot, offer, SEND))["text"]
    assert not cloud.requests


async def test_replying_hides_words_and_an_edit_of_that_reply_asks_nothing(bot, telegram, cloud):
    first = await say(bot, COMPLAINT)
    assert "Tainan" in (await say(bot, "Tainan", reply_to_message=first))["text"]
    words = telegram.say(ANNA, "Taichung", reply_to_message=first)
    second = await after(bot, lambda: None)
    assert previewed(second) == MASKED.replace("Taichung", "[TERM_1]")
    await eventually(lambda: not keys(bot.finals(ANNA)[0]))
    assert "last message" in (await edit(bot, words, "job_1"))["text"]
    await press(bot, second, SEND)
    assert [last_question(body) for body in cloud.requests] == [previewed(second)]


async def test_a_long_preview_is_a_whole_file_that_comes_before_its_buttons(bot, telegram, cloud):
    text = "all is well. " * 1000 + COMPLAINT
    await say(bot, None, document=telegram.document("notes.txt", text.encode()), caption="Sum up")
    heading, file, question = bot.finals(ANNA)
    assert not keys(heading) and SEND in keys(question) and MASKED in file["content"]
    question = await say(bot, "Taichung", reply_to_message=file)
    await press(bot, question, SEND)
    assert [last_question(body) for body in cloud.requests] == [bot.finals(ANNA)[4]["content"]]
    assert "Taichung" not in cloud.seen


@pytest.mark.parametrize("by_reply", [True, False])
async def test_a_group_sees_the_answer_and_only_the_asker_the_preview(bot, cloud, by_reply):
    first = await say(bot, f"/ask {COMPLAINT}", **TOPIC)
    assert previewed(first) == MASKED and "private chat" in bot.texts(GROUP)[-1]
    assert "Tainan" in (await say(bot, "Tainan", reply_to_message=first))["text"]
    second = await say(bot, "Taichung", **({"reply_to_message": first} if by_reply else {}))
    assert (
        "Only the person" in (await press(bot, bot.finals(GROUP)[-1], keys(second)[SEND], BEN, GROUP))["text"]
    )
    assert not cloud.requests
    await bot.restart()
    answer = await press(bot, second, SEND, chat=GROUP)
    assert answer["text"].startswith("Dear Marlowe") and answer["message_thread_id"] == 70
    assert [last_question(body) for body in cloud.requests] == [MASKED.replace("Taichung", "[TERM_1]")]
    assert not any(word in str(bot.texts(GROUP)) for word in ("PERSON", "Tainan", "Taichung"))
    assert (await bot.sluice.store.policy.of(str(GROUP))).title == "Sales floor"


@pytest.mark.parametrize("closing", [f"/deny {GROUP}", f"/cloud on {GROUP}"])
async def test_a_groups_offer_follows_the_groups_access_and_switch(bot, cloud, closing):
    offer = await say(bot, f"/ask {COMPLAINT}", chat=GROUP)
    await bot.ask(ADMIN, closing)
    assert "expired" in (await press(bot, offer, SEND))["text"] and not cloud.requests


async def test_mask_sends_at_once_but_asks_about_a_personal_matter(bot, cloud):
    listing = await bot.ask(ADMIN, f"/chats {GROUP}")
    assert "✓ 1: mask" in keys(await bot.press(ADMIN, listing, "1: mask"))
    assert (await bot.says(ANNA, f"/ask {COMPLAINT}", chat=GROUP)).startswith("Dear Marlowe")
    assert "health" in (await say(bot, "/ask jonas has diabetes", chat=GROUP))["text"]
    assert [last_question(body) for body in cloud.requests] == [MASKED]


@pytest.mark.parametrize("by_button", [True, False])
async def test_a_general_question_is_approved_and_applied(bot, local, cloud, by_button):
    answer = await say(bot, "Plan the layoffs")
    local.queue, cloud.reply = ["How is a team made smaller?"], "Slowly."
    offer = await (press(bot, answer, "Ask a general question") if by_button else say(bot, "/escalate"))
    assert previewed(offer) == "How is a team made smaller?" and not cloud.requests
    assert (await press(bot, offer, SEND))["content"] == "Slowly."
    assert bot.texts(ANNA)[-2].startswith("local answer") and "Slowly." in last_question(local.requests[-1])
    assert [each["content"] for each in cloud.requests[0]["messages"][1:]] == [previewed(offer)]


async def test_check_shows_what_would_be_offered(bot, cloud):
    assert MASKED in (await say(bot, f"/check {COMPLAINT}"))["text"] and not cloud.requests


@pytest.mark.parametrize(("tag", "label"), [("zh-hant", "送到雲端"), ("zh-hans", "发到云端")])
async def test_a_hand_over_in_chinese(bot, telegram, cloud, tag, label):
    telegram.languages[ANNA] = tag
    offer = await say(bot, "宏達幫浦的王小明要求退款，請擬回覆")
    assert previewed(offer) == "[ORG_1]的[PERSON_1]要求退款，請擬回覆"
    assert "王小明" in (await press(bot, offer, label))["text"] and "王小明" not in cloud.seen


async def test_an_edit_of_the_last_message_asks_it_again_in_its_place(bot, telegram, cloud):
    older, last = telegram.say(ANNA, "Name a fruit"), telegram.say(ANNA, "Name a colour")
    await press(bot, await after(bot, lambda: None), "Retry")
    for text in ("Name a bird", "Name a tree"):
        await edit(bot, last, text)
        asked = [each["content"] for each in cloud.requests[-1]["messages"] if each["role"] == "user"]
        assert asked == ["Name a fruit", text]
        await bot.restart()
    for message, text in ((older, "Name a nut"), (last, "/forget")):
        assert "last message" in (await edit(bot, message, text))["text"]
    assert len(cloud.requests) == 5


async def test_an_edit_voids_the_offer_of_the_old_text(bot, telegram, cloud):
    message = telegram.say(ANNA, COMPLAINT)
    first = await after(bot, lambda: None)
    second = await edit(bot, message, "Acme Pumps is late")
    assert previewed(second) == "[ORG_1] is late"
    assert "expired" in (await press(bot, first, SEND))["text"] and not cloud.requests


async def test_an_edit_lets_out_nothing_that_was_held_back(bot, telegram, cloud):
    checked = telegram.say(ANNA, "/check Explain ARP")
    assert "last message" in (await edit(bot, checked, "Explain ARP"))["text"]
    await say(bot, "/local")
    typed = telegram.say(ANNA, "Explain DNS")
    await say(bot, "/local off")
    assert (await edit(bot, typed, "Explain DNS now"))["text"].startswith("local answer")
    with telegram.together():
        telegram.say(ANNA, "On the layoffs: " + "all is well. " * 200)
        tail = telegram.say(ANNA, "Forty people go")
    assert "last message" in (await edit(bot, tail, "Fifty people go"))["text"]
    assert not cloud.requests


@pytest.mark.parametrize("as_file", [False, True])
async def test_replying_to_ones_own_message_asks_about_it_also_after_its_preview(bot, telegram, as_file):
    if as_file:
        own = telegram.say(ANNA, None, document=telegram.document("a.txt", COMPLAINT.encode()), caption="Go")
    else:
        own = telegram.say(ANNA, COMPLAINT)
    await press(bot, await after(bot, lambda: None), SEND)
    shown = previewed(await say(bot, "Put it in French", reply_to_message=own))
    assert MASKED in shown and shown.endswith("Put it in French")


async def test_a_reply_to_ones_own_follow_up_keeps_its_quote(bot, telegram, cloud):
    await press(bot, await say(bot, COMPLAINT), SEND)
    own = telegram.say(ANNA, "make it end on: we are truly sorry for the trouble")
    await bot.settle()
    assert "truly sorry" in previewed(await say(bot, "Is my grammar right?", reply_to_message=own))


@pytest.mark.parametrize("chat", [ANNA, GROUP])
@pytest.mark.parametrize("by_reply", [True, False])
async def test_words_to_hide_are_taken_at_the_second_try(bot, local, cloud, chat, by_reply):
    first = await say(bot, f"/ask {COMPLAINT}", chat=chat)
    refusal = await say(bot, "Tainan", reply_to_message=first)
    second = await say(bot, "Marlowe, Taichung", **({"reply_to_message": refusal} if by_reply else {}))
    assert (local.requests, cloud.requests) == ([], [])
    assert previewed(second) == MASKED.replace("Taichung", "[TERM_1]")


@pytest.mark.parametrize("words", ["hide the town, Taichung", "Taichung, Tainan"])
async def test_words_for_a_groups_preview_never_leave_as_a_question(bot, cloud, words):
    await say(bot, f"/ask {COMPLAINT}", chat=GROUP)
    assert "in the preview" in (await say(bot, words))["text"]
    assert not cloud.requests
