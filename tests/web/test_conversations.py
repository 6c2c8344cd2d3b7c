"""Questions, hand-overs, edits, files and erasing, through the page's endpoints."""

import json
import time

import pytest

from pipeline.messages import ToolCall
from tests.fakes.model import Reply
from tests.http.gateway import add_key
from tests.telegram.harness import ADMIN, ANNA, BEN, eventually, keys, last_question
from tests.web.harness import COMPLAINT


def texts(messages):
    return [each["text"] for each in messages if not each["outcome"]]


async def test_a_hand_over_with_hidden_words_and_a_follow_up(site, anna, cloud):
    cloud.reply = "Dear [PERSON_1], about [TERM_1]: we will call [PHONE_1]."
    first = await anna.ask(COMPLAINT)
    second = await anna.do("hide", message=first["id"], words="Taichung\njob")
    assert (
        second["preview"]
        == "[PERSON_1] at [ORG_1] wants [AMOUNT_1] back for the [TERM_1] [TERM_2]. Call [PHONE_1]."
    )
    assert len(await anna.settled()) == 2 and not cloud.requests
    stale = await anna.post("press", message=first["id"], data=first["buttons"][0][0]["data"])
    assert stale.status_code == 404

    answer = await anna.press(second, "Send to the cloud")
    assert (answer["text"], answer["zone"]) == (
        "Dear Marlowe, about Taichung: we will call [PHONE_1].",
        "cloud",
    )
    approved = (await anna.settled())[1]
    assert (approved["outcome"], approved["buttons"]) == ("approved", [])
    follow_up = await anna.ask("shorter, please")
    (call,) = (await anna.about("what-left", follow_up)).json()["calls"]
    assert call["messages"] == cloud.requests[-1]["messages"]
    assert second["preview"] in [each["content"] for each in call["messages"]]
    assert "Marlowe" not in cloud.seen + site.through_telegram


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Acme Pumps owes us 1,250,000 valves", "1,250,000"),
        ("宏達幫浦的台中廠要退貨", "廠"),
        ("Acme Pumps hired O'Neil's firm", "O'Neil's"),
        ("Acme Pumps wants plan B", "B"),
    ],
)
async def test_any_word_can_be_hidden(anna, text, word):
    first = await anna.ask(text)
    if "[AMOUNT_1]" in first["preview"]:
        first = await anna.press(first, "Keep the figures")
    second = await anna.do("hide", message=first["id"], words=word)
    assert word in first["preview"] and "[TERM_1]" in second["preview"] and word not in second["preview"]


async def test_a_local_answer_shows_that_nothing_left(anna, cloud):
    answer = await anna.press(await anna.ask(COMPLAINT), "Keep it here")
    shown = (await anna.about("what-left", answer)).json()
    assert (answer["zone"], shown["calls"], cloud.requests) == ("local", [], [])
    assert "Level A" in shown["why"]


async def test_typed_numbers_are_filled_in_and_credentials_never(site, anna, local):
    await anna.ask("/local")
    local.reply = "[PHONE_1] [PHONE_2] [ID_1] [CARD_1] [SECRET_1] [SECRET_2] 0955-111-222"
    typed = (
        "Call 0912-345-678, id A123456789, card 4111 1111 1111 1111.\n"
        "password: Xk9!mq2Zr7\npassword: 0987654321"
    )
    answer = await anna.ask(typed)
    assert answer["fillable"] and "0912" not in json.dumps(answer)
    assert (await anna.about("fill", answer)).json() == {"[PHONE_1]": "0912-345-678", "[ID_1]": "A123456789"}
    shown = json.dumps(await anna.read())
    assert "0912-345-678" in shown and "Xk9!mq2Zr7" not in shown and "0987654321" not in shown


async def test_the_switch_the_hold_and_the_budget_are_those_of_telegram(site, anna, cloud):
    await site.bot.ask(ANNA, "/local")
    assert (await anna.ask("What is TCP?"))["zone"] == "local"
    assert (await anna.read())["switch"] == {"position": "held", "held": True}
    await anna.post("setting", command="local", value="off")
    assert (await site.bot.says(ANNA, "What is UDP?")).startswith("cloud answer")
    assert "calls: 2" in (await anna.ask("/usage"))["text"]
    await site.bot.ask(ADMIN, f"/cloud off {ANNA}")
    assert (await anna.ask("What is DNS?"))["zone"] == "local" and len(cloud.requests) == 1


async def test_nothing_of_a_web_conversation_goes_through_telegram(site, anna, cloud):
    admin = await site.person(ADMIN)
    await site.bot.ask(ANNA, "What is TCP?")
    cloud.reply = "about quinces"
    answer = await anna.ask("jonas likes marmalade")
    assert "TCP" not in json.dumps(cloud.requests[-1])
    await anna.press(await anna.press(answer, "Wrong level?"), "A: must stay local")
    admin.thread = "notices"
    assert "marmalade" in (await admin.settled())[0]["text"]
    assert "TCP" in await site.bot.says(ANNA, "/why")
    await site.bot.ask(ADMIN, "/reports")
    await site.bot.shown(ADMIN, "comes from the web chat")
    assert not any(word in site.through_telegram for word in ("jonas", "marmalade", "quinces"))
    await anna.ask("/forget")
    assert await admin.settled() == []


async def test_a_press_in_telegram_cannot_ask_a_web_turn_again(site, anna, cloud):
    retry = (await anna.ask("What is marmalade?"))["buttons"][0][0]["data"]
    in_telegram = await site.bot.ask(ANNA, "What is TCP?")
    cloud.reply = "about quinces"
    await site.bot.toast(ANNA, in_telegram, retry)
    await site.bot.settle()
    assert retry.startswith("retry:") and len(cloud.requests) == 2 and "quinces" not in site.through_telegram


async def test_a_command_that_is_typed_over_a_question_is_run(anna):
    await anna.ask("What is TCP?")
    await anna.ask("/local", edits=(await anna.settled())[0]["id"])
    assert (await anna.read())["switch"]["held"]


async def test_a_message_that_was_too_fast_is_answered_when_its_page_sends_it_again(open_site):
    site = await open_site(limits={"messages_per_minute": 1})
    anna = await site.person(ANNA)
    await anna.ask("What is TCP?")
    assert (await anna.post("messages", text="What is DNS?", key="the-same-key")).status_code == 429
    await site.restart()
    await anna.ask("What is DNS?", key="the-same-key")
    assert texts(await anna.settled())[2:] == ["What is DNS?", "cloud answer"]


async def test_a_confirmation_and_its_notice_stay_off_telegram(site, anna, local):
    await site.bot.ask(BEN, "/start")
    local.reply = Reply(tool_calls=[ToolCall("create_event", {})])
    asked = await anna.ask("/do book a meeting tomorrow at 3pm and notify Pat1003")
    await anna.press(asked, "Confirm")
    *_, confirmed, _, unsent = await anna.settled()
    assert confirmed["buttons"] == [] and "tell them yourself" in unsent["text"]
    ben = await site.person(BEN)
    await anna.press(await anna.ask("/do book a meeting tomorrow at 5pm and notify Pat1003"), "Confirm")
    ben.thread = "notices"
    assert "17:00" in (await ben.settled())[0]["text"]
    assert len(site.bot.texts(BEN)) == 1


async def test_a_word_typed_here_does_not_answer_a_groups_preview(site, anna):
    await site.bot.enable_group()
    await site.switch(-1001234567890, "ask")
    await site.bot.ask(ANNA, f"/ask {COMPLAINT}", chat=-1001234567890)
    assert texts([await anna.ask("Taichung")]) == ["cloud answer"]


async def test_conversations_are_listed_and_keep_their_own_history_for_days(site, anna, cloud):
    await anna.ask("What is TCP?")
    first, anna.thread = anna.thread, "another"
    await anna.ask("What is DNS?")
    await site.store.database.execute("UPDATE conversations SET last_at = last_at - 200000")
    anna.thread = first
    await anna.ask("more")
    assert "TCP" in json.dumps(cloud.requests[-1]) and "DNS" not in json.dumps(cloud.requests[-1])
    assert [each["title"] for each in (await anna.read())["threads"]] == ["What is TCP?", "What is DNS?"]


async def test_stop_keeps_the_text_so_far_and_retry_folds_it_away(anna, cloud):
    cloud.queue = [Reply("A first sentence. And a second one. ", hang=True)]
    trace = (await anna.post("messages", text="What is TCP?")).json()["trace"]
    await anna.until(lambda shown: shown["waiting"][0]["progress"].get("tree"))
    stopped = await anna.do("stop", trace=trace)
    assert stopped["text"].startswith("A first sentence.") and stopped["notes"] == ["Stopped."]
    await anna.press(stopped, "Retry")
    assert texts(await anna.settled()) == ["What is TCP?", "cloud answer"]


async def test_an_edit_takes_its_questions_place_and_keeps_its_file(site, anna, cloud):
    await anna.ask("Summarise", files=[await anna.upload("notes.txt", b"Sockets are files.")])
    question = (await anna.settled())[0]
    for text in ("Translate", "Shorten"):
        await anna.ask(text, edits=question["id"])
    assert texts(await anna.settled()) == ["Shorten", "cloud answer"]
    sent = json.dumps(cloud.requests[-1])
    assert "Sockets are files." in sent and "Shorten" in sent and "Translate" not in sent
    await anna.ask("What is DNS?")
    assert await site.store.database.rows("SELECT 1 FROM web_files") == []
    await anna.ask("Too late", edits=question["id"])
    assert texts(await anna.settled())[:5] == [
        "Shorten",
        "cloud answer",
        "What is DNS?",
        "cloud answer",
        "Too late",
    ]


async def test_a_message_can_be_edited_after_a_word_was_hidden(anna):
    await anna.do("hide", message=(await anna.ask(COMPLAINT))["id"], words="Taichung")
    question = (await anna.settled())[0]
    preview = await anna.ask("Acme Pumps is in Taichung", edits=question["id"])
    assert preview["preview"] == "[ORG_1] is in [TERM_1]" and len(await anna.settled()) == 2


async def test_a_restart_in_mid_answer_loses_nothing_and_a_resend_repeats_nothing(site, anna, cloud):
    cloud.queue = [Reply("So far ", hang=True)]
    file = await anna.upload("notes.txt", b"Sockets are files.")
    await anna.post("messages", text="Summarise", files=[file], key="the-same-key")
    await anna.post("messages", text="What is DNS?")
    await eventually(lambda: cloud.requests)
    await site.restart()
    await anna.post("messages", text="Summarise", files=[file], key="the-same-key")
    assert texts(await anna.settled()) == ["Summarise", "cloud answer", "What is DNS?", "cloud answer"]
    assert "Sockets are files." in last_question(cloud.requests[1]) and not site.bot.texts(ANNA)


async def test_text_is_encrypted_and_expires(site, anna, tmp_path):
    await anna.ask("about marmalade", files=[await anna.upload("quince.txt", b"more gooseberries")])
    stored = b"".join(file.read_bytes() for file in (tmp_path / "state").iterdir())
    cookie = anna.web.cookies["sluice_chat"].encode()
    assert not any(
        word in stored for word in (b"marmalade", b"quince", b"gooseberries", b"cloud answer", cookie)
    )
    await site.store.erasure.expire(time.time() + 31 * 86_400)
    assert (await anna.read())["threads"] == await site.store.database.rows("SELECT 1 FROM web_files") == []


@pytest.mark.parametrize("how", ["/forget in Telegram", "the list"])
async def test_erasing_takes_an_answer_under_way_too(site, anna, cloud, how):
    await anna.ask("Summarise", files=[await anna.upload("notes.txt", b"Sockets are files.")])
    cloud.reply = Reply("So far ", hang=True)
    await anna.post("messages", text="What is DNS?")
    await eventually(lambda: len(cloud.requests) == 2)
    await (anna.web.delete(anna.path()) if how == "the list" else site.bot.ask(ANNA, "/forget"))
    await site.bot.settle()
    assert (await anna.read())["threads"] == []
    for table in ("web_messages", "web_files", "turns", "conversations"):
        assert await site.store.database.rows(f"SELECT 1 FROM {table}") == []


async def test_a_menu_is_rewritten_in_place_and_a_forged_button_is_refused(site, anna):
    menu = await anna.ask("/language")
    chosen = await anna.press(menu, "繁體中文")
    assert (chosen["id"], chosen["buttons"], (await anna.read())["language"]) == (menu["id"], [], "zh-TW")
    in_telegram = keys(await site.bot.ask(ANNA, COMPLAINT))
    assert (
        await anna.post("press", message=menu["id"], data=next(iter(in_telegram.values())))
    ).status_code == 409


async def test_what_is_over_a_limit_or_malformed_is_refused_with_its_cause(open_site):
    site = await open_site(
        limits={"message_characters": 50, "file_megabytes": 0.001, "messages_per_minute": 1}
    )
    anna = await site.person(ANNA)
    refused = [
        await anna.post("messages", text="x" * 51),
        await anna.post("messages", text="x" * 30_000),
        await anna.web.post(anna.path("files"), content=b"x" * 2000),
        await anna.post("messages", text=" "),
        await anna.post("messages", text=5),
        await anna.web.post(anna.path("messages"), content=b'{"text": "\\ud800'),
        await anna.post("setting", command="forget", value=""),
    ]
    await anna.ask("What is TCP?")
    refused += [await anna.post("messages", text="What is DNS?") for _ in range(2)]
    codes = ["too_long", "too_long", "file_too_large", "empty", *["bad_request"] * 3, "too_fast", "too_fast"]
    assert [each.json()["error"]["code"] for each in refused] == codes
    assert texts(await anna.settled()) == ["What is TCP?", "cloud answer"]


async def test_metrics_count_the_web_chat_as_its_own_front(site, anna):
    await anna.ask("explain TCP")
    key = await add_key(site)
    metrics = await site.visitor().get("/metrics", headers={"x-api-key": key})
    assert 'front="web"' in metrics.text
