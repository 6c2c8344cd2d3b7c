"""Private work reaches a cloud only masked, and at `ask` only as the asker approved it."""

import json
import time

import pytest

from pipeline.guard.verdict import Finding, Kind, Level, Opinion
from pipeline.messages import Message
from pipeline.request import Attachment, Button, Quote
from pipeline.store.ledger import Filter
from tests.fakes.model import Reply
from tests.pipeline.chat import Chat, last_message, worker

COMPLAINT = "Marlowe at Acme Pumps (0912-345-678) wants $4,200 back for the Taichung job. Draft a reply."
MASKED = "[PERSON_1] at [ORG_1] ([PHONE_1]) wants [AMOUNT_1] back for the Taichung job. Draft a reply."
PRIVATE = ("Marlowe", "Acme", "345-678", "4,200")


@pytest.fixture
async def chat(open_chat, cloud):
    cloud.reply = "Dear [PERSON_1], we will refund [AMOUNT_1] to [ORG_1]."
    opened = await open_chat()
    await opened.switch("ask")
    return opened


def kinds(answer):
    return [button.kind for button in answer.buttons]


def leaked(cloud):
    return [text for text in PRIVATE if text in cloud.seen]


async def test_the_preview_comes_at_once_and_exactly_that_leaves(chat, local, cloud):
    offer = await chat.ask(COMPLAINT)
    assert (offer.preview, kinds(offer), offer.private) == (MASKED, ["send", "keep", "figures"], True)
    assert (local.requests, cloud.requests) == ([], [])
    answer = await chat.press(offer, "send")
    assert last_message(cloud.requests[0]) == MASKED
    assert (answer.text, answer.private) == ("Dear Marlowe, we will refund $4,200 to Acme Pumps.", False)
    assert answer.footer == "A · cloud (handed over) · large · masked: name, outside party, phone, amount"
    assert "after your approval" in await chat.why()
    (call,) = await chat.sluice.store.ledger.search(Filter(kind="cloud_call"))
    assert (call.level, call.detail["approved_by"], call.detail["switch"]) == ("A", "1", "ask")


async def test_follow_ups_need_no_press_and_bring_no_restored_value_back(chat, cloud):
    await chat.press(await chat.ask(COMPLAINT), "send")
    assert (await chat.ask("shorter")).trace.zone == "cloud"
    cloud.reply = "[AMOUNT_2], not [AMOUNT_1]"
    assert (await chat.ask("make it $3,900, not 4,200")).text == "$3,900, not $4,200"
    await chat.ask("what is 15% of 80")
    assert last_message(cloud.requests[-1]) == "what is 15% of 80"
    assert cloud.requests[-1]["messages"][1]["content"] == MASKED
    assert (leaked(cloud), "3,900" in cloud.seen) == ([], False)


async def test_a_reply_to_the_answer_is_a_follow_up(chat, cloud):
    answer = await chat.press(await chat.ask(COMPLAINT), "send")
    reply = await chat.ask("politer", quote=Quote(f"{answer.text}\n{answer.footer}", answer.trace.id))
    assert (reply.trace.zone, last_message(cloud.requests[-1]), leaked(cloud)) == ("cloud", "politer", [])


async def test_keep_it_here_answers_locally_and_ends_the_offer(chat, local, cloud):
    offer = await chat.ask(COMPLAINT)
    assert (await chat.press(offer, "keep")).trace.zone == "local"
    assert "wants $4,200 back" in last_message(local.requests[0])
    assert (await chat.press(offer, "send")).refusal == "stale_button"
    assert not cloud.requests


async def test_keep_the_figures_offers_again(chat, cloud):
    first = await chat.ask(COMPLAINT)
    second = await chat.press(first, "figures")
    assert (second.preview, kinds(second)) == (MASKED.replace("[AMOUNT_1]", "$4,200"), ["send", "keep"])
    assert (await chat.press(first, "send")).refusal == "stale_button"
    assert not cloud.requests
    await chat.press(second, "send")
    assert [message["content"] for message in cloud.requests[0]["messages"][1:]] == [second.preview]


async def test_figures_that_are_the_secret_cannot_be_kept(chat, cloud, judge):
    judge.opinions["$4,200"] = judge.opinions["layoffs"]
    answer = await chat.press(await chat.ask(COMPLAINT), "figures")
    assert (answer.trace.zone, kinds(answer), cloud.requests) == ("local", ["general"], [])


@pytest.mark.parametrize("as_reply", [True, False])
async def test_the_asker_hides_words(chat, cloud, as_reply):
    first = await chat.ask(COMPLAINT)
    second = await chat.ask(
        "taichung，“job”, Marlowe", quote=Quote(first.preview, first.trace.id) if as_reply else None
    )
    assert second.preview == MASKED.replace("Taichung job", "[TERM_1] [TERM_2]")
    assert (await chat.press(first, "send")).refusal == "stale_button"
    cloud.reply = "Sorry about [TERM_1]."
    assert (await chat.press(second, "send")).text == "Sorry about Taichung."
    await chat.ask("is Taichung warm")
    assert "taichung" not in cloud.seen.lower()


async def test_an_ordinary_message_after_a_preview_hides_nothing(chat, judge):
    judge.opinions["perhaps"] = Opinion(Level.C, unsure=True)
    for _ in range(2):
        assert (await chat.ask("perhaps a reply is a draft")).preview == "perhaps a reply is a draft"
    assert (await chat.ask("draft a reply")).trace.zone == "cloud"
    await chat.ask(COMPLAINT)
    await chat.new()
    assert (await chat.ask("Taichung")).trace.zone == "cloud"


async def test_a_word_that_is_not_in_the_preview_is_named_and_the_offer_stands(chat, cloud):
    offer = await chat.ask(COMPLAINT)
    refused = await chat.ask("Taichung, Tainan", quote=Quote(offer.preview, offer.trace.id))
    assert (refused.refusal, "Tainan" in refused.text, cloud.requests) == ("not_in_preview", True, [])
    assert (await chat.press(offer, "send")).trace.zone == "cloud"


async def test_an_approval_is_the_askers_once_and_survives_a_restart(chat, open_chat, cloud):
    offer = await chat.ask(COMPLAINT)
    chat = await open_chat()
    assert (await chat.press(offer, "send", user="2")).refusal == "not_your_button"
    assert (await Chat(chat.sluice, "200").press(offer, "send")).refusal == "stale_button"
    for _ in range(2):  # The same press is handled again after a crash.
        assert (await chat.press(offer, "send", trace="press")).trace.zone == "cloud"
    assert (await chat.press(offer, "send")).refusal == "stale_button"
    assert [len(request["messages"]) for request in cloud.requests] == [2, 2]


@pytest.mark.parametrize("meanwhile", ["time", "new", "on", "reopened", "local", "stop", "edit"])
async def test_an_offer_ends(chat, cloud, meanwhile):
    offer, policy = await chat.ask(COMPLAINT), chat.sluice.store.policy
    if meanwhile == "new":
        await chat.new()
    elif meanwhile in ("on", "reopened"):
        await chat.switch("on")
        await chat.switch("on" if meanwhile == "on" else "ask")
    elif meanwhile == "local":
        await policy.hold_local(chat.id, "2")
        await policy.release_local(chat.id, "2")
    elif meanwhile == "stop":
        await policy.set_company_stop(True, by="admin")
    elif meanwhile == "edit":
        await chat.ask(COMPLAINT + " Be brief.", replaces=offer.trace.id)
    pressed_at = time.time() + (31 * 60 if meanwhile == "time" else 0)
    assert (await chat.press(offer, "send", received_at=pressed_at)).refusal == "stale_button"
    assert not cloud.requests


async def test_a_press_cannot_send_a_turn_that_was_never_offered(chat, cloud):
    answer = await chat.ask("layoffs are coming")
    assert (await chat.ask(press=Button("send", answer.trace.id))).refusal == "stale_button"
    assert not cloud.requests


@pytest.mark.parametrize("reason", ["switch_lowered", "local_hold"])
async def test_a_retry_meets_a_switch_that_was_lowered_meanwhile(chat, cloud, reason):
    offer, policy = await chat.ask(COMPLAINT), chat.sluice.store.policy
    record = policy.record_cloud_call

    async def lower_after_the_first(*given, **named):
        await record(*given, **named)
        await (chat.switch("on") if reason == "switch_lowered" else policy.hold_local(chat.id, "2"))

    policy.record_cloud_call = lower_after_the_first
    cloud.reply = Reply(status=429, headers={"Retry-After": "0"})
    answer = await chat.press(offer, "send")
    assert (answer.trace.local_because, len(cloud.requests)) == (reason, 1)


async def test_unapproved_turns_that_a_message_leans_on_are_shown_and_go_with_it(chat, local, cloud):
    await chat.press(await chat.ask("Acme Pumps has a new buyer"), "keep")
    local.reply = "Dear Marlowe, $4,200 is on its way."
    await chat.press(await chat.ask(COMPLAINT), "keep")
    offer = await chat.ask("shorter")
    await chat.press(offer, "send")
    sent = [message["content"] for message in cloud.requests[0]["messages"][1:]]
    assert sent == [MASKED, "Dear [PERSON_1], [AMOUNT_1] is on its way.", "shorter"]
    assert offer.preview == "\n\n———\n\n".join(sent)
    assert (await chat.ask("shorter")).trace.zone == "cloud"
    assert (leaked(cloud), "buyer" in cloud.seen) == ([], False)


async def test_a_preview_that_was_added_to_stays_in_the_history_once_approved(chat, cloud):
    await chat.ask(COMPLAINT)
    await chat.press(await chat.ask("make it polite"), "send")
    await chat.ask("explain TCP")
    assert [request["messages"][1]["content"] for request in cloud.requests] == [MASKED, MASKED]


async def test_what_was_typed_with_the_cloud_off_is_never_offered(chat, cloud):
    await chat.switch("off")
    first = await chat.ask(COMPLAINT)
    await chat.switch("mask")
    for answer in (
        await chat.ask("shorter"),
        await chat.ask("in French", quote=Quote(first.text, first.trace.id)),
    ):
        assert (answer.preview, answer.trace.zone) == (None, "local")
    assert not cloud.requests


async def test_approved_turns_stay_behind_once_the_switch_is_back_at_on(chat, cloud):
    await chat.press(await chat.ask(COMPLAINT), "send")
    await chat.switch("on")
    assert (await chat.ask("shorter")).trace.zone == "local"
    await chat.ask("explain TCP")
    assert len(cloud.requests[-1]["messages"]) == 2


async def test_a_file_is_offered_whole_with_its_name_masked(chat, cloud):
    file = Attachment("Acme Pumps order.txt", b"Marlowe pays $4,200.\n" * 400)
    offer = await chat.ask("summarise", attachments=(file,))
    assert offer.preview.count("[PERSON_1] pays [AMOUNT_1].") == 400
    await chat.press(offer, "send")
    assert (last_message(cloud.requests[0]), leaked(cloud)) == (offer.preview, [])


async def test_a_team_passes_no_restored_amount_between_its_calls(open_chat, cloud, serve):
    other = serve("[PERSON_1] is owed [AMOUNT_1]")
    cloud.reply = other.reply
    chat = await open_chat(workers={"other": worker(other)})
    await chat.switch("ask")
    answer = await chat.press(await chat.ask(COMPLAINT, mode="team"), "send")
    assert (answer.text, answer.trace.mode) == ("Marlowe is owed $4,200", "team")
    assert leaked(cloud) + leaked(other) == []


async def test_mask_hands_over_at_once_but_asks_about_a_person(chat, cloud):
    await chat.switch("mask")
    answer = await chat.ask(COMPLAINT)
    assert (answer.trace.hand_over, last_message(cloud.requests[0])) == ("automatic", MASKED)
    offer = await chat.ask("jonas has diabetes")
    assert (offer.preview, len(cloud.requests)) == ("[PERSON_2] has diabetes", 1)
    assert "health" in offer.notices[0]


@pytest.mark.parametrize(("switch", "zone"), [("on", "local"), ("ask", "local"), ("mask", "cloud")])
async def test_where_nobody_can_be_asked(chat, cloud, switch, zone):
    await chat.switch(switch)
    history = (Message("system", "You serve Acme Pumps."), Message("user", "Marlowe paid $4,200"))
    assert (await chat.ask(COMPLAINT, history=history)).trace.zone == zone
    assert (await chat.ask(COMPLAINT, interactive=False)).trace.zone == zone
    assert (await chat.ask("jonas has diabetes", history=())).trace.zone == "local"
    assert (leaked(cloud), "diabetes" in cloud.seen) == ([], False)


async def test_doubt_is_offered_but_a_failed_judge_is_not(chat, cloud, judge):
    judge.opinions |= {"perhaps": Opinion(Level.C, unsure=True)}
    offer = await chat.ask("perhaps so")
    assert (offer.preview, "no name to mask" in offer.notices[0]) == ("perhaps so", True)
    judge.opinions["closing"] = Opinion(Level.A)
    assert "may show a private matter" in (await chat.ask("the plant is closing")).notices[0]
    judge.opinions = {"outage": RuntimeError()}
    assert (await chat.ask("an outage at Acme Pumps")).trace.zone == "local"
    assert not cloud.requests


async def test_a_general_question_is_written_approved_and_applied(chat, local, cloud):
    answer = await chat.ask("The layoffs hit Marlowe and cost $4,200. How do I tell him?")
    assert (answer.trace.zone, kinds(answer)) == ("local", ["general"])
    local.reply = "How should a manager give bad news?"
    offer = await chat.press(answer, "general")
    assert "The layoffs hit someone and cost an amount." in last_message(local.requests[-1])
    assert (offer.preview, kinds(offer), cloud.requests) == (local.reply, ["send"], [])
    cloud.reply, local.reply = "In person, and early.", "Tell Marlowe today."
    applied = await chat.press(offer, "send")
    assert [message["content"] for message in cloud.requests[0]["messages"][1:]] == [offer.preview]
    assert all(text in last_message(local.requests[-1]) for text in ("In person", "Marlowe and cost $4,200"))
    assert len(local.requests[-1]["messages"]) == 2
    assert (applied.text, applied.files[0].text) == ("Tell Marlowe today.", "In person, and early.")
    assert (await chat.press(offer, "send")).refusal == "stale_button"
    assert f"user> {offer.preview}" in await chat.why()
    await chat.ask("explain TCP")
    assert "layoffs" not in json.dumps(cloud.requests)


async def test_escalate_works_at_on_where_the_setting_allows_it(open_chat, local, cloud):
    assert (await (await open_chat()).ask("anything", mode="escalate")).refusal == "escalate_off"
    chat = await open_chat(escalate=True)
    await chat.ask("Acme Pumps will not pay, what can we do")
    local.reply = "What if Acme Pumps will not pay?"
    refused = await chat.ask(mode="escalate")
    assert (refused.refusal, refused.buttons) == ("escalate_not_general", ())
    local.reply = "What can a firm do when an invoice is unpaid?"
    await chat.press(await chat.ask(mode="escalate"), "send")
    assert [last_message(request) for request in cloud.requests] == [local.reply]


async def test_check_shows_what_would_be_offered(chat, cloud):
    explain = chat.sluice.explain
    assert (await explain.check(chat.id, COMPLAINT, "en")).endswith(
        f"approval, the cloud would get:\n{MASKED}"
    )
    assert "With /cloud ask" in await explain.check("200", COMPLAINT, "en")
    assert (await explain.check(chat.id, "layoffs are coming", "en")).endswith("Nothing would leave.")
    assert not cloud.requests


async def test_a_hidden_figure_stays_hidden_in_any_message_that_goes_with_its_hand_over(chat, cloud):
    await chat.press(await chat.ask(COMPLAINT), "send")
    await chat.ask("what does HS code stand for")
    cloud.reply = "[AMOUNT_2] is a lot"
    assert (await chat.ask("is 4,200 a lot for 12 pumps")).text == "4,200 is a lot"
    assert last_message(cloud.requests[-1]) == "is [AMOUNT_2] a lot for 12 pumps"
    await chat.ask("shorter")
    assert (len(cloud.requests), leaked(cloud)) == (4, [])


async def test_an_approval_does_not_cover_a_turn_that_changed_after_the_preview(chat, local, cloud):
    first = await chat.ask(COMPLAINT)
    second = await chat.ask("make it polite")
    await chat.press(first, "keep")
    await chat.ask("explain TCP")
    again = await chat.press(second, "send")
    assert again.preview == "\n\n———\n\n".join([MASKED, "local answer", "make it polite"])
    assert len(cloud.requests) == 1
    assert (await chat.press(again, "send")).trace.zone == "cloud"


async def test_at_mask_a_turn_that_was_held_back_never_leaves_unseen(chat, cloud, judge):
    await chat.switch("on")
    kept = await chat.ask(COMPLAINT)
    await chat.switch("mask")
    assert (await chat.ask(press=Button("retry", kept.trace.id))).preview == MASKED
    judge.opinions["[AMOUNT_1]"] = judge.opinions["diabetes"]
    offer = await chat.ask(COMPLAINT)
    assert "$4,200" in (await chat.press(offer, "figures")).preview
    assert not cloud.requests


@pytest.mark.parametrize("phrase", ["Marlowe at", "$4,200 back for the Taichung job"])
async def test_a_phrase_to_hide_may_run_over_a_placeholder(chat, phrase):
    first = await chat.ask(COMPLAINT)
    second = await chat.ask(phrase, quote=Quote(first.preview, first.trace.id))
    assert second.preview == MASKED.replace(f" {phrase.partition(' ')[2]}", " [TERM_2]")


@pytest.mark.parametrize("switch", ["ask", "mask"])
async def test_nothing_is_offered_where_no_cloud_would_answer(chat, open_chat, local, switch):
    await chat.switch(switch)
    picked = await chat.ask(COMPLAINT, worker="office")
    alone = await (await open_chat(workers={"vendor": None})).ask(COMPLAINT)
    assert [(each.text, each.trace.hand_over) for each in (picked, alone)] == [("local answer", None)] * 2
    assert all("wants $4,200 back" in last_message(request) for request in local.requests)


async def test_another_members_private_message_is_not_offered_by_quoting_it_later(chat, cloud):
    first = await chat.ask(COMPLAINT)
    await chat.press(first, "keep")
    answer = await chat.ask("in French", user="2", quote=Quote(COMPLAINT, first.trace.id))
    assert (answer.preview, answer.trace.zone, cloud.requests) == (None, "local", [])


@pytest.mark.parametrize("text", ["", "more on that"])
async def test_a_general_question_copies_nothing_that_was_typed_under_local(chat, local, cloud, text):
    await chat.sluice.store.policy.hold_local(chat.id, "1")
    await chat.ask("should we move the pineapple line to the north hall")
    await chat.sluice.store.policy.release_local(chat.id, "1")
    local.queue = ["Should a firm move the pineapple line to the north hall?", "When is a line worth moving?"]
    await chat.press(await chat.ask(text, mode="escalate"), "send")
    assert [last_message(request) for request in cloud.requests] == ["When is a line worth moving?"]


async def test_going_ahead_with_a_long_local_job_is_not_met_by_the_preview_again(open_chat):
    chat = await open_chat(limits={"ask_first_seconds": 0.001})
    await chat.switch("ask")
    chat.sluice.pools["vendor"].hosts[0].failed(times=9)
    warning = await chat.press(await chat.ask(COMPLAINT), "send")
    assert (await chat.press(warning, "proceed")).text == "local answer"


async def approve(chat, text):
    return await chat.press(await chat.ask(text), "send")


async def test_a_follow_up_is_masked_past_a_harmless_question(chat, cloud):
    await approve(chat, COMPLAINT)
    await chat.ask("what does HS code stand for")
    await chat.ask("make it $3,900 instead")
    assert last_message(cloud.requests[-1]) == "make it [AMOUNT_2] instead"


async def test_a_sum_in_view_is_continued_in_view(chat, cloud):
    await approve(chat, COMPLAINT)
    await chat.ask("what is 15% of $80")
    await chat.ask("make it 20%")
    assert last_message(cloud.requests[-1]) == "make it 20%"


@pytest.mark.parametrize(
    ("private", "later", "sent"),
    [
        ("Offer Acme Pumps $85 a unit, $12M in all", "is $85 high for a $12M order of 12", ["$85", "12M"]),
        ("宏達幫浦報價85萬，訂金三十萬，請擬信", "85萬的訂單收三十萬元訂金合理嗎", ["85", "三十"]),
        ("Acme Pumps owes $4,200.00", "is $4,200 a lot for 12 pumps", ["4,200"]),
    ],
)
async def test_a_short_figure_stays_hidden(chat, cloud, private, later, sent):
    await approve(chat, private)
    assert (await chat.ask(later)).trace.zone == "cloud"
    assert [each for each in sent if each in last_message(cloud.requests[-1])] == []


async def test_keeping_one_texts_figures_shows_no_other_texts(chat, cloud):
    await approve(chat, COMPLAINT)
    offer = await chat.ask("Total 12 pumps at $310 for Acme Pumps")
    await chat.press(await chat.press(offer, "figures"), "send")
    await chat.ask("make it $310 net of the $4,200")
    assert last_message(cloud.requests[-1]) == "make it $310 net of the [AMOUNT_1]"


async def test_the_facts_behind_a_general_question_stay_whatever_their_level(chat, local, cloud):
    local.queue = ["When is a line worth moving?", "Move the pineapple line in May."]
    offer = await chat.ask("should jonas move the pineapple line", mode="escalate")
    await chat.press(offer, "send")
    assert (await chat.ask("explain TCP")).trace.zone == "cloud"
    assert "pineapple" not in cloud.seen


async def test_a_general_question_is_written_from_the_whole_thread(chat, local):
    await chat.ask("Plan the layoffs at the north plant")
    await chat.ask("shorter")
    answer = await chat.ask("more formal")
    local.queue = ["How is a team made smaller?"]
    await chat.press(answer, "general")
    assert "north plant\n\nshorter\n\nmore formal" in last_message(local.requests[-1])


async def test_a_name_that_has_become_level_a_does_not_block_the_history(chat, cloud, judge):
    for opening, level in (("Harlow Tiles:", Level.B), ("Harlow Tiles wants", Level.A)):
        firm = Finding(0, 12, "Harlow Tiles", Kind.ORG, level, "encoder")
        judge.opinions[opening] = Opinion(level, findings=(firm,))
    await chat.ask("Harlow Tiles: how do I pronounce it")
    assert (await approve(chat, "Harlow Tiles wants a refund")).trace.zone == "cloud"
    assert "Harlow" not in cloud.seen


@pytest.mark.parametrize(
    ("private", "words"),
    [
        (COMPLAINT, "hide Taichung"),
        (COMPLAINT, "Taichung, Tainan"),
        (f"{COMPLAINT} Order 4471.", "hide 4471"),
        (COMPLAINT, "please also hide Taichung and the kind of work"),
        ("宏達幫浦的台中案要退款", "台中也要遮"),
    ],
)
async def test_words_to_hide_never_leave_as_a_question(chat, cloud, private, words):
    await chat.ask(private)
    assert (await chat.ask(words)).preview
    assert not cloud.requests


async def test_words_are_hidden_in_a_preview_that_must_be_made_again(chat):
    first, second = await chat.ask(COMPLAINT), await chat.ask("make it polite")
    await chat.press(first, "keep")
    again = await chat.ask("Taichung", quote=Quote(second.preview, second.trace.id))
    assert "[TERM_1] job" in again.preview


@pytest.mark.parametrize(
    "between",
    [["is $4,200 a lot for 12 pumps"], ["what is 15% of $80", "make it 20%", "what does HS code stand for"]],
)
async def test_a_new_figure_is_hidden_unless_it_continues_one_in_view(chat, cloud, between):
    await approve(chat, COMPLAINT)
    for text in (*between, "make it $3,900 instead"):
        await chat.ask(text)
    assert last_message(cloud.requests[-1]) == "make it [AMOUNT_2] instead"


async def test_another_members_figures_stay_in_view(chat, cloud):
    await approve(chat, COMPLAINT)
    for text in ("how is interest computed", "do that for $5,000"):
        await chat.ask(text, user="2")
    assert last_message(cloud.requests[-1]) == "do that for $5,000"


async def test_an_offer_counts_its_time_from_the_preview(chat):
    await chat.sluice.store.policy.set_switch("200", "ask", by="admin", at=time.time() - 7200)
    late = Chat(chat.sluice, "200")
    offer = await late.ask(COMPLAINT, received_at=time.time() - 35 * 60)
    assert (await late.press(offer, "send")).trace.zone == "cloud"


async def test_a_word_that_the_closer_reading_clears_is_not_masked(chat, judge, monkeypatch):
    read = judge.judge

    async def hasty(text, previous="", *, sensitive=False):
        judge.names = ["jonas"] if sensitive else ["jonas", "overdue"]
        return await read(text, previous, sensitive=sensitive)

    monkeypatch.setattr(judge, "judge", hasty)
    assert (await chat.ask("jonas: Acme Pumps is overdue")).preview == "[PERSON_1]: [ORG_1] is overdue"


@pytest.mark.parametrize("words", ["Please also hide 台中", "把台中遮掉", "台中也要遮", "隱藏台中"])
async def test_a_request_to_hide_a_word_hides_it(chat, words):
    await chat.ask("宏達幫浦的台中案要退款")
    assert (await chat.ask(words)).preview == "[ORG_1]的[TERM_1]案要退款"


async def test_a_figure_from_a_handed_over_answer_stays_hidden(chat, local, cloud):
    local.reply, cloud.reply = "Offer them $7,350.", "Done."
    await chat.press(await chat.ask("Acme Pumps is late. What do I offer?"), "keep")
    await approve(chat, "make it politer")
    await chat.ask("is $7,350 a lot for 12 pumps")
    assert last_message(cloud.requests[-1]) == "is [AMOUNT_1] a lot for 12 pumps"
