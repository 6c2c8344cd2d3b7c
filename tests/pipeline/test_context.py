"""Promise 4: a request is as sensitive as its context."""

import time

import pytest

from pipeline.messages import Message
from pipeline.request import Quote
from tests.pipeline.chat import Chat, last_message


async def test_after_an_a_turn_the_conversation_stays_local_until_asked_afresh(chat, cloud):
    await chat.ask("密碼是Tiger#2291")
    answer = await chat.ask("解釋TCP")
    assert (answer.trace.level, answer.trace.zone, cloud.requests) == ("A", "local", [])
    assert "stays local" in answer.notices[0]
    assert (await chat.press(answer, "fresh", user="2")).refusal == "not_your_button"
    assert (await chat.press(answer, "fresh")).trace.zone == "cloud"
    assert [message["content"] for message in cloud.requests[0]["messages"][1:]] == ["解釋TCP"]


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


async def test_escalate_sends_only_the_confirmed_text_once(open_chat, local, cloud):
    chat = await open_chat(escalate=True)
    await chat.ask("Acme Pumps will not pay, what can we do")
    local.reply = "What can a firm do when an invoice is unpaid?"
    proposal = await chat.ask(mode="escalate")
    assert local.reply in proposal.text
    assert not cloud.requests
    assert (await chat.press(proposal, "escalate", user="2")).refusal == "not_your_button"
    assert (await Chat(chat.sluice, "200").press(proposal, "escalate")).refusal == "stale_button"
    assert (await chat.press(proposal, "escalate")).text == "cloud answer"
    assert (await chat.press(proposal, "escalate")).refusal == "stale_button"
    assert [[message["content"] for message in body["messages"][1:]] for body in cloud.requests] == [
        [local.reply]
    ]
    assert f"user> {local.reply}" in await chat.why()
    assert (await chat.ask("explain TCP")).trace.zone == "local"


async def test_escalate_refuses_a_version_that_is_still_private(open_chat, local):
    assert (await (await open_chat()).ask("anything", mode="escalate")).refusal == "escalate_off"
    local.reply = "What if Acme Pumps will not pay?"
    answer = await (await open_chat(escalate=True)).ask("Acme Pumps will not pay", mode="escalate")
    assert (answer.refusal, answer.buttons) == ("escalate_not_general", ())
