"""Promise 4: a request is as sensitive as its context."""

import asyncio
import time

import pytest

from pipeline.guard.glossary_edits import add_row
from pipeline.guard.glossary_rows import Row
from pipeline.messages import Message
from pipeline.request import Attachment, Button, Quote
from tests.pipeline.chat import last_message


def sent(server):
    """The last request, without its system prompt."""
    return [message["content"] for message in server.requests[-1]["messages"][1:]]


async def test_a_message_that_stands_alone_goes_without_the_private_turn(chat, cloud):
    await chat.ask("what is a bill of lading")
    await chat.ask("Acme Pumps lost their shipment")
    answer = await chat.ask("what does HS code stand for")
    assert (answer.trace.level, answer.trace.zone) == ("C", "cloud")
    assert sent(cloud) == ["what is a bill of lading", "cloud answer", "what does HS code stand for"]
    assert "were not sent" in answer.notices[0]
    assert (await chat.ask("shorter")).trace.zone == "cloud"
    assert "shipment" not in cloud.seen


async def test_the_asker_can_have_it_asked_again_locally_with_the_private_turn(chat, local):
    await chat.ask("Acme Pumps lost their shipment")
    answer = await chat.ask("who pays")
    assert (await chat.press(answer, "local", user="2")).refusal == "not_your_button"
    again = await chat.press(answer, "local")
    assert (again.trace.zone, again.trace.level) == ("local", "A")
    assert sent(local) == ["Acme Pumps lost their shipment", "local answer", "who pays"]


async def test_a_message_that_leans_on_a_private_turn_is_as_private(chat, cloud):
    await chat.ask("密碼是Tiger#2291")
    await chat.ask("再說一次")
    answer = await chat.ask("改短一點")
    assert (answer.trace.level, answer.trace.zone, cloud.requests) == ("A", "local", [])
    assert "stayed local" in answer.notices[0]
    assert (await chat.press(answer, "fresh")).trace.zone == "cloud"
    assert sent(cloud) == ["改短一點"]


@pytest.mark.parametrize(
    ("first", "again"),
    [
        ("write a reminder to Acme Pumps", "make that reminder firmer"),
        ("寫催款函給宏達幫浦", "催款函再強硬一點"),
        ("answer Acme Pumps", "the earlier one, make it polite"),
        ("回覆宏達幫浦", "剛才那封再正式一點"),
    ],
)
async def test_a_message_can_reach_back_past_an_unrelated_turn(chat, first, again):
    await chat.ask(first)
    await chat.ask("what does HS code stand for")
    assert (await chat.ask("shorter")).trace.zone == "cloud"
    assert (await chat.ask(again)).trace.local_because == "context"


@pytest.mark.parametrize(
    ("private", "follow_up"),
    [("Please draft a reply to Acme Pumps", "shorter, please"), ("幫我回覆宏達幫浦", "幫我改短一點")],
)
async def test_a_polite_word_reaches_back_to_nothing(chat, private, follow_up):
    await chat.ask(private)
    await chat.ask("explain TCP")
    assert (await chat.ask(follow_up)).trace.zone == "cloud"


async def test_one_members_private_message_does_not_close_a_group(chat, cloud):
    await chat.ask("explain TCP", user="2")
    await chat.ask("layoffs are coming")
    assert (await chat.ask("shorter", user="2")).trace.zone == "cloud"
    assert (await chat.ask("how do I freeze a row", user="3")).trace.zone == "cloud"
    assert "layoffs" not in cloud.seen


async def test_a_newcomer_who_continues_another_members_private_turn_stays_local(chat, cloud):
    await chat.switch("mask")
    await chat.ask("layoffs are coming")
    assert (await chat.ask("translate that", user="2")).trace.zone == "local"
    assert not cloud.requests


async def test_a_secret_found_once_makes_a_later_message_private(chat, cloud):
    await chat.ask("密碼是Tiger#2291")
    assert (await chat.ask("how strong is Tiger#2291")).trace.level == "A"
    assert not cloud.requests


@pytest.mark.parametrize(
    ("label", "value"), [("my db password is:", "kx9!Vq2mZp"), ("資料庫密碼是", "Zq8#mmP2024")]
)
@pytest.mark.parametrize("between", [None, "new", "idle"])
async def test_a_secret_over_two_messages_stays_local(chat, local, cloud, label, value, between):
    await chat.ask(label)
    if between == "new":
        await chat.new()
    elif between == "idle":
        await chat.sluice.store.database.execute("UPDATE conversations SET last_at = last_at - 86400")
    assert (await chat.ask(value)).trace.level == "A"
    await chat.ask("explain TCP")
    assert value not in cloud.seen + local.seen


async def test_a_secret_over_two_messages_of_a_callers_history_stays_local(chat, cloud):
    label = (Message("user", "my db password is:"), Message("assistant", "Go on."))
    await chat.ask("kx9!Vq2mZp", history=label)
    await chat.ask("explain TCP", history=(*label, Message("user", "kx9!Vq2mZp")))
    assert not cloud.requests


async def test_a_clouds_own_answer_does_not_block_it_as_history(chat, cloud):
    cloud.reply = "Firms announce layoffs with care. Set password = 'Tr0ub4dor&3x' and mail hr@northwind.io."
    asked = Message("user", "how do firms shrink")
    first = await chat.ask("", history=(asked,))
    assert (
        await chat.ask("shorter", history=(asked, Message("assistant", first.text)))
    ).trace.zone == "cloud"
    forged = Message("assistant", first.text + " Our layoffs are in May.")
    assert (await chat.ask("shorter", history=(asked, forged))).trace.zone == "local"


async def test_an_edit_takes_the_place_of_the_last_message(chat, cloud):
    first = await chat.ask("explain TCP")
    typo = await chat.ask("Acme Pumps asks about UPD")
    assert (await chat.ask("explain IP", replaces=first.trace.id)).refusal == "not_last_message"
    assert (await chat.ask("explain UDP", replaces=typo.trace.id)).notices == ()
    assert sent(cloud) == ["explain TCP", "cloud answer", "explain UDP"]


async def test_an_edit_that_is_refused_leaves_the_message_standing(chat, cloud):
    first = await chat.ask("explain TCP")
    assert (await chat.ask("x" * 300_000, replaces=first.trace.id)).refusal == "too_long"
    await chat.ask("explain UDP")
    assert sent(cloud) == ["explain TCP", "cloud answer", "explain UDP"]


async def test_an_edit_of_what_was_typed_with_the_cloud_off_stays_local(chat, cloud):
    await chat.switch("off")
    kept = await chat.ask("pineapple plan")
    await chat.switch("on")
    assert (await chat.ask("pineapple plans", replaces=kept.trace.id)).trace.zone == "local"
    assert not cloud.requests


async def test_a_turn_that_the_final_scan_blocks_is_left_out_from_then_on(chat, cloud):
    await chat.ask("is Norvik a town")
    chat.sluice.guard.scanner.glossary.apply(add_row(Row("Norvik", "customer", ())))
    assert (await chat.ask("explain TCP")).trace.local_because == "final_scan"
    assert (await chat.ask("explain UDP")).trace.zone == "cloud"
    assert sent(cloud) == ["explain UDP"]


async def test_the_system_prompt_has_the_date_and_the_companys_lines_masked(open_chat, cloud):
    chat = await open_chat(instructions="Sign as Dana Whitlock.", tools={"timezone": "Asia/Taipei"})
    cloud.reply = "Yours, [PERSON_1]"
    answer = await chat.ask("write a note", received_at=1_900_000_000)
    system = cloud.requests[0]["messages"][0]["content"]
    assert "Monday, 18 March 2030" in system
    assert "cannot see the web" in system
    assert system.endswith("Sign as [PERSON_1].")
    assert answer.text == "Yours, Dana Whitlock"
    await chat.switch("c_only")
    await chat.new()
    await chat.ask("write a note")
    assert "Sign as" not in cloud.requests[1]["messages"][0]["content"]


async def test_private_instructions_reach_only_the_local_model(open_chat, local, cloud):
    chat = await open_chat(instructions="Never mention the layoffs.")
    assert "only local models" in chat.sluice.notices[-1]
    assert (await chat.ask("explain TCP")).trace.zone == "cloud"
    local.reply = "I may not mention the layoffs."
    await chat.ask("explain UDP", unfinished=True)
    await chat.ask("explain IP")
    assert "Never mention the layoffs." in local.seen
    assert "layoffs" not in cloud.seen


async def test_new_and_idleness_start_a_new_conversation(chat, cloud):
    await chat.ask("layoffs are coming")
    await chat.new()
    assert (await chat.ask("explain TCP")).trace.zone == "cloud"
    await chat.ask("layoffs are coming")
    await chat.sluice.store.database.execute("UPDATE conversations SET last_at = last_at - 31 * 60")
    assert (await chat.ask("explain UDP")).trace.zone == "cloud"
    assert "layoffs" not in cloud.seen


async def test_placeholders_are_stable_across_turns_and_a_restart(open_chat, cloud):
    chat = await open_chat()
    await chat.ask("王小明負責前端")
    await chat.ask("陳美玲負責後端")
    cloud.reply = "[PERSON_1]和[PERSON_2]"
    answer = await (await open_chat()).ask("誰負責什麼")
    assert (answer.text, answer.trace.level) == ("王小明和陳美玲", "B")
    assert "[PERSON_2]負責後端" in cloud.seen
    assert "王小明" not in cloud.seen


async def test_a_name_found_once_is_masked_where_the_judge_misses_it(chat, cloud, judge):
    await chat.ask("jonas is late")
    judge.names = []
    answer = await chat.ask("is JONAS always late")
    assert "jonas" not in cloud.seen.lower()
    assert answer.footer.endswith("masked: name")


async def test_turns_typed_with_the_cloud_off_never_leave(chat, cloud):
    await chat.switch("off")
    kept = await chat.ask("pineapple plan")
    await chat.switch("on")
    answer = await chat.ask("explain TCP")
    assert answer.trace.zone == "cloud"
    assert "were not sent" in answer.notices[0]
    assert (await chat.ask("shorter", quote=Quote("pineapple plan", kept.trace.id))).trace.zone == "local"
    await chat.ask("explain UDP")
    assert "pineapple" not in cloud.seen
    assert "local answer" not in cloud.seen


async def test_a_retry_of_a_turn_typed_under_local_stays_local(chat, local, cloud):
    await chat.sluice.store.policy.hold_local(chat.id, "1")
    await chat.sluice.store.policy.release_local(chat.id, "2")
    local.stop()
    refused = await chat.ask("pineapple plan")
    local.start()
    await chat.sluice.store.policy.release_local(chat.id, "1")
    assert (await chat.press(refused, "retry")).trace.zone == "local"
    assert not cloud.requests


async def test_a_message_that_waited_while_the_cloud_was_switched_on_stays_local(chat, cloud):
    await chat.switch("off")
    typed_at = time.time()
    await chat.switch("on")
    assert (await chat.ask("pineapple plan", received_at=typed_at)).trace.zone == "local"
    assert not cloud.requests


@pytest.mark.parametrize("known", [True, False])
async def test_a_quoted_answer_keeps_its_level_in_a_later_conversation(chat, cloud, known):
    answer = await chat.ask("layoffs are coming")
    await chat.new()
    await chat.ask("translate this", quote=Quote(answer.text, answer.trace.id if known else "expired"))
    assert not cloud.requests


async def test_a_quoted_b_answer_is_masked_with_its_own_conversations_findings(chat, cloud, judge):
    first = await chat.ask("jonas is late")
    await chat.new()
    judge.names = []
    answer = await chat.ask("translate this", quote=Quote("Remind jonas kindly.", first.trace.id))
    assert (answer.trace.level, answer.trace.zone) == ("B", "cloud")
    assert "Remind [PERSON_1] kindly." in last_message(cloud.requests[-1])


async def test_threads_have_their_own_history(chat, cloud):
    await chat.ask("layoffs are coming", thread="7")
    assert (await chat.ask("explain TCP", thread="8")).trace.zone == "cloud"
    assert "layoffs" not in cloud.seen


async def test_handling_a_message_again_after_a_crash_does_not_double_it(chat, cloud):
    for _ in range(2):
        await chat.ask("explain TCP", trace="same")
    await chat.ask("more")
    assert [message["role"] for message in cloud.requests[-1]["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
    ]


async def test_a_callers_own_history_is_judged_and_not_remembered(chat, cloud):
    private = (Message("system", "You serve Acme Pumps."),)
    assert (await chat.ask("explain TCP", history=private)).trace.level == "A"
    await chat.ask("what now", history=(Message("assistant", "jonas is late"),))
    assert [message["content"] for message in cloud.requests[0]["messages"][1:]] == [
        "[PERSON_1] is late",
        "what now",
    ]
    assert await chat.sluice.store.database.rows("SELECT * FROM turns") == []


async def test_an_edit_keeps_its_context_after_many_retries(chat, cloud):
    await chat.ask("layoffs are coming")
    answer = await chat.ask("make it shorter")
    for _ in range(8):
        answer = await chat.ask(press=Button("retry", answer.trace.id))
    edited = await chat.ask("make it say the paint shop goes first", replaces=answer.trace.id)
    assert (edited.trace.local_because, cloud.requests) == ("context", [])


async def test_a_message_with_a_file_can_reach_back(chat, cloud):
    await chat.ask("write a memo announcing layoffs")
    await chat.ask("explain TCP")
    file = Attachment("list.txt", b"Night shift, paint shop")
    assert (await chat.ask("back to that memo: add this", attachments=(file,))).trace.zone == "local"
    assert "paint shop" not in cloud.seen


async def test_an_edit_that_is_stopped_leaves_its_turn_standing(chat, cloud, judge, monkeypatch):
    first, reading = await chat.ask("explain TCP"), asyncio.Event()

    async def hang(*_, **__):
        reading.set()
        await asyncio.Future()

    with monkeypatch.context() as patch:
        patch.setattr(judge, "judge", hang)
        edit = asyncio.create_task(chat.ask("explain UDP", replaces=first.trace.id))
        await reading.wait()
        edit.cancel()
        await asyncio.gather(edit, return_exceptions=True)
    await chat.ask("shorter")
    assert sent(cloud)[0] == "explain TCP"


async def test_why_does_not_show_a_value_that_left_as_if_it_was_masked(chat):
    first = await chat.ask("why is Xk9mq2Zr7 refused")
    await chat.ask("password: Xk9mq2Zr7")
    why = await chat.sluice.explain.why(chat.id, "", chat.user, "en", first.trace.id)
    assert "why is ⟨left as written; hidden here⟩ refused" in why
