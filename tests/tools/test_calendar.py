import asyncio
from datetime import timedelta

import icalendar
import pytest

from pipeline.guard.verdict import Level, Opinion
from pipeline.request import Quote
from tests.tools.support import (
    MEILING,
    NOW,
    PRIYA,
    TOM,
    ZONE,
    calls,
    events,
    intend,
    kinds,
    offered,
    start_of,
)


async def test_a_chinese_request_books_the_meeting_and_nothing_leaves(morgan, cloud):
    morgan.language = "zh-TW"
    asked = await morgan.ask("幫我約週五下午三點和李老師開會")
    assert "3月9日（週五） 15:00–16:00" in asked.text
    assert (kinds(asked), await events(morgan.sluice)) == (["confirm", "cancel"], [])

    done = await morgan.press(asked)
    (event,) = await events(morgan.sluice)
    assert (start_of(event), [guest.name for guest in event.guests]) == ("03-09 15:00", ["李老師"])
    assert done.text.startswith("已預訂")
    assert (done.trace.level, cloud.requests) == ("A", [])


async def test_what_the_model_invents_is_dropped(morgan, local):
    local.reply = calls("create_event", title="Merger talks", when="2023-01-05 09:00", attendees=["Alice"])
    await morgan.have_done("book a retro on friday at 3pm")
    (event,) = await events(morgan.sluice)
    assert (event.title, start_of(event), event.guests) == ("Retro", "03-09 15:00", ())
    assert event.end - event.start == timedelta(hours=1)


async def test_the_models_copy_says_which_of_two_days_is_meant(morgan, local):
    local.reply = calls("create_event", title="rehearsal", when="on Thursday")
    await morgan.have_done("on Thursday, book a rehearsal for Friday at 1pm")
    assert [start_of(event) for event in await events(morgan.sluice)] == ["03-08 13:00"]


async def test_the_model_chooses_among_few_tools_where_the_words_do_not_say(morgan, local):
    local.reply = calls("create_event", title="haircut", when="saturday 10")
    assert "“Haircut”, Sat 10 Mar 10:00–11:00" in (await morgan.ask("haircut saturday 10")).text
    (body,) = local.requests
    assert len(offered(body)) == 4
    assert body["temperature"] <= 0.2


async def test_a_missing_time_is_asked_for_step_by_step(morgan):
    assert (await morgan.ask("set up a review with Priya")).text == "Which day, and at what time?"
    assert (await morgan.ask("friday")).text == "At what time on Fri 9 Mar?"
    await morgan.have_done("3")
    (event,) = await events(morgan.sluice)
    assert (event.title, start_of(event), event.guests[0].user) == ("Review", "03-09 15:00", PRIYA)


async def test_a_correction_withdraws_the_earlier_confirmation(morgan):
    first = await morgan.ask("book a review friday at 3pm")
    second = await morgan.ask("make it 4pm")
    assert "Nothing was changed" in (await morgan.press(first)).text
    await morgan.press(second)
    assert [start_of(event) for event in await events(morgan.sluice)] == ["03-09 16:00"]


@pytest.mark.parametrize(
    ("request_text", "reply"),
    [
        ("book a retro yesterday at 3", "has passed"),
        ("book a retro on february 30 at 10", "Which day"),
        ("book a retro on 2040-01-01 at 10", "a year ahead"),
        ("book a retro tomorrow at 10 for 30 hours", "24 hours"),
        ("book a room for 50 people tomorrow at 10", "No room seats 50"),
    ],
)
async def test_what_cannot_be_booked_is_said(morgan, request_text, reply):
    answer = await morgan.ask(request_text)
    assert reply in answer.text
    assert kinds(answer) == []


async def test_times_are_in_the_chats_zone(morgan):
    await morgan.sluice.colleagues.set_timezone(morgan.user, "america/new_york")
    asked = await morgan.ask("book a call on March 12 at 9am")
    assert "America/New_York" in asked.text
    await morgan.press(asked)
    assert [start_of(event) for event in await events(morgan.sluice)] == ["03-12 21:00"]


async def test_find_book_and_tell_takes_one_confirmation(morgan):
    await morgan.colleague(TOM).have_done("book Orchid tomorrow 9-12")
    asked = await morgan.ask("Find a room tomorrow morning, book it and tell the team")
    assert "in Lotus" in asked.text
    assert "I will tell Priya Nair, Tom Becker." in asked.text
    assert asked.notifications == ()

    done = await morgan.press(asked)
    assert [each.user for each in done.notifications] == [PRIYA, TOM]
    assert all("Thu 8 Mar 09:00–10:00, in Lotus" in each.text for each in done.notifications)
    assert {event.room for event in await events(morgan.sluice)} == {"Orchid", "Lotus"}
    assert kinds(done) == []


async def test_a_room_found_first_is_booked_next(morgan):
    assert "Orchid (4 seats)" in (await morgan.ask("which rooms are free friday at 2pm?")).text
    await morgan.have_done("book Lotus")
    assert [(each.room, start_of(each)) for each in await events(morgan.sluice)] == [("Lotus", "03-09 14:00")]


async def test_of_many_who_confirm_at_once_one_gets_the_room(morgan):
    people = [morgan.colleague(str(user)) for user in range(10, 18)]
    asked = [await each.ask(f"book Orchid friday at 3:{10 + at}pm") for at, each in enumerate(people)]
    done = await asyncio.gather(*(each.press(answer) for each, answer in zip(people, asked, strict=True)))
    assert sorted(each.text.split()[0] for each in done) == ["Booked"] + ["Nothing"] * 7
    assert len(await events(morgan.sluice)) == 1


async def test_a_taken_room_gets_another_offered_and_back_to_back_is_fine(morgan):
    await morgan.colleague(TOM).have_done("book Orchid friday at 3pm")
    assert "Free then: Lotus" in (await morgan.ask("book Orchid friday at 3:30pm")).text
    assert "in Lotus" in (await morgan.have_done("Lotus")).text
    assert "in Orchid" in (await morgan.have_done("book Orchid friday at 4pm")).text


async def test_nobody_sees_or_changes_anothers_event(morgan):
    await morgan.have_done("book Orchid friday at 3pm for the salary review with Priya")
    tom, before = morgan.colleague(TOM), await events(morgan.sluice)
    for text in (
        "what's on my calendar friday?",
        "what is on Morgan's calendar on friday?",
        "is Orchid free friday at 3pm?",
        "book Orchid friday at 3pm",
        "cancel friday's 3pm",
        "move friday's 3pm to 5pm",
        "tell everyone in friday's 3pm that it is off",
    ):
        await tom.start_afresh()
        answer = await tom.ask(text)
        assert "alary" not in answer.text
        assert kinds(answer) == []
    assert await events(morgan.sluice) == before


async def test_an_unclear_event_is_chosen_from_a_list(morgan):
    await morgan.have_done("book a retro friday at 10")
    await morgan.have_done("book a demo friday at 2pm with Priya")
    assert "2. “Demo”" in (await morgan.ask("cancel friday's meeting and tell the attendees")).text
    done = await morgan.have_done("the second one")
    assert [event.title for event in await events(morgan.sluice)] == ["Retro"]
    assert [each.user for each in done.notifications] == [PRIYA]


async def test_another_subject_after_a_question_is_answered_as_usual(morgan, judge):
    await morgan.have_done("book a retro friday at 10")
    await morgan.have_done("book a demo friday at 2pm")
    for asking in ("cancel friday's meeting", "book a review"):
        intend(judge, "calendar")
        await morgan.ask(asking)
        intend(judge, "query")
        assert (await morgan.ask("explain tcp")).text == "cloud answer"


async def test_a_move_keeps_the_length_and_the_room(morgan):
    await morgan.have_done("book a retro in Orchid friday 10-10:30")
    await morgan.have_done("push the retro back an hour")
    (event,) = await events(morgan.sluice)
    assert (start_of(event), event.end - event.start) == ("03-09 11:00", timedelta(minutes=30))
    assert event.room == "Orchid"


async def test_an_event_that_changed_since_the_question_is_left_alone(morgan):
    await morgan.have_done("book a retro friday at 10")
    cancelling = await morgan.ask("cancel the retro")
    await morgan.start_afresh()
    await morgan.have_done("move the retro to 11")
    assert "has since been moved" in (await morgan.press(cancelling)).text
    assert len(await events(morgan.sluice)) == 1


async def test_a_quoted_message_gives_the_time(morgan):
    asked = await morgan.ask("book this", quote=Quote("Shall we talk on Friday at 3pm?"))
    assert "Fri 9 Mar 15:00–16:00" in asked.text


async def test_the_ics_file_holds_the_title_as_text(morgan):
    title = r"Q1; plan, END:VEVENT *x* \n " + "長" * 40
    done = await morgan.have_done(f'book "{title}" friday at 3pm in Orchid with Priya')
    (file,) = done.files
    (event,) = icalendar.Calendar.from_ical(file.text).events
    assert (event["SUMMARY"], event["LOCATION"], event["DESCRIPTION"]) == (title, "Orchid", "Priya Nair")
    assert f"{event.start.astimezone(ZONE):%m-%d %H:%M}" == "03-09 15:00"
    assert file.name.endswith(".ics")
    assert "SLUICE" not in file.text


async def test_a_phone_number_reaches_the_calendar_and_no_model_chat_or_file(morgan, local):
    done = await morgan.have_done('book "ring 0912-345-678" friday at 3pm with Tom and tell him')
    await morgan.start_afresh()
    listed = await morgan.ask("what's on friday?")
    assert [event.title for event in await events(morgan.sluice)] == ["Ring 0912-345-678"]
    shown = [local.seen, done.text, done.files[0].text, done.notifications[0].text, listed.text]
    assert not any("345" in text and "678" in text for text in shown[1:]) and "0912-345" not in shown[0]
    assert "Ring [PHONE_1]" in listed.text


async def test_a_customer_is_shown_only_in_a_conversation_that_named_it(morgan):
    asked = await morgan.ask('book "Acme Pumps renewal" friday at 3pm', chat="-100")
    done = await morgan.press(asked)
    assert "Acme Pumps renewal" in done.text
    assert "Acme Pumps renewal" in done.files[0].text
    await morgan.start_afresh()
    assert "“[ORG] renewal”" in (await morgan.ask("what's on friday?")).text


async def test_a_message_goes_as_typed_in_the_readers_language(morgan):
    done = await morgan.have_done("tell 陳美玲 that file_a* costs $5 and the password is Tiger#2291")
    (note,) = done.notifications
    assert note.user == MEILING
    assert note.text == "來自 Morgan Reyes：\n\nfile_a* costs $5 and the password is [SECRET]"


async def test_only_known_colleagues_are_messaged(morgan):
    answer = await morgan.ask("tell Zoltan I am late")
    assert "I cannot message Zoltan" in answer.text
    assert kinds(answer) == []


async def test_an_asker_from_another_front_can_message_nobody(morgan):
    answer = await morgan.colleague("root").ask("tell Tom I am late", chat="terminal")
    assert "I cannot message Tom" in answer.text
    assert kinds(answer) == []


async def test_namesakes_get_a_question(morgan):
    await morgan.sluice.colleagues.remember("9", "Tom Okafor", "tomo", "en")
    assert "Which Tom do you mean" in (await morgan.ask("tell Tom I am late")).text
    assert [each.user for each in (await morgan.have_done("Okafor")).notifications] == ["9"]


async def test_a_tool_that_is_not_allowed_does_not_exist(open_office, local):
    morgan = await open_office(calendar=["list_events", "create_event"])
    assert (await morgan.ask("cancel the retro")).refusal == "tools.not_allowed"
    await morgan.ask("haircut saturday 10")
    assert offered(local.requests[0]) == ["list_events", "create_event"]
    done = await morgan.have_done("book a retro friday at 3 with Tom and tell him")
    assert done.notifications == ()


async def test_an_ordinary_question_never_enters_the_loop(morgan, judge, local, cloud):
    await morgan.have_done("book a design review friday at 3pm")
    intend(judge, "query")
    for text in (
        "explain tcp slow start",
        "how do I cancel a meeting in Outlook?",
        "remove duplicates from a list",
        "what is the lotus position?",
        "schedule a cron job for friday at 3pm",
        "tell me about Tom Hanks",
        "when is a review needed?",
        "create an event listener that fires tomorrow at 10am",
        "python code to create an event on friday at 3pm",
        "how do I share what is on my calendar next week?",
    ):
        await morgan.start_afresh()
        assert (await morgan.ask(text)).text == "cloud answer"
    assert (len(local.requests), len(cloud.requests)) == (1, 10)


EDITS = [
    "tell them we can talk next month",
    "改成週三早上十點",
    "move it to the 14th",
    "make it thursday at noon",
    "actually cancel it altogether",
    "let everyone know to gather in the car park",
    "tell Mr Okafor the fitter comes on monday",
    "提醒大家帶筆電",
    "drop the friday one",
    "提醒大家週五三點集合",
    "add a second session on tuesday at noon",
]


@pytest.mark.parametrize("intent", ["query", "calendar"])
async def test_an_edit_of_a_draft_is_not_taken_even_if_the_judge_errs(morgan, judge, cloud, intent):
    await morgan.have_done("book a retro friday at 3pm with Tom")
    judge.leaning = EDITS
    for edit in EDITS:
        await morgan.start_afresh()
        intend(judge, "query")
        await morgan.ask("write a notice about the fire drill")
        intend(judge, intent)
        assert (await morgan.ask(edit)).text == "cloud answer", edit
        assert "fire drill" in str(cloud.requests[-1])


async def test_an_edit_that_points_at_nothing_is_not_taken_even_if_it_seems_to_stand_alone(morgan, judge):
    await morgan.have_done("book a retro friday at 3pm with Tom")
    for edit in ("tell them we can talk next month", "改成週三早上十點", "cancel it"):
        await morgan.start_afresh()
        intend(judge, "query")
        await morgan.ask("write a notice about the fire drill")
        intend(judge, "calendar")
        assert (await morgan.ask(edit)).text == "cloud answer", edit


async def test_after_a_draft_a_request_that_names_its_event_or_colleague_is_taken(morgan, judge):
    await morgan.have_done("book a retro friday at 3pm with Tom")
    judge.leaning = [""]
    for text in ("cancel the retro", "move my 3pm to 4", "tell Priya I am late", "book a demo monday at 10"):
        await morgan.start_afresh()
        intend(judge, "query")
        await morgan.ask("write a notice about the fire drill")
        intend(judge, "calendar")
        assert kinds(await morgan.ask(text)) == ["confirm", "cancel"], text


async def test_the_companys_names_give_away_a_missed_request_unless_it_leans_on_an_answer(morgan, judge):
    await morgan.have_done("book a design review friday at 3pm")
    intend(judge, "query")
    for text in ("cancel the design review", "tell Priya I am late", "book Orchid friday at 10"):
        await morgan.start_afresh()
        await morgan.ask("draft an agenda")
        assert kinds(await morgan.ask(text)) == ["confirm", "cancel"]
        judge.leaning.append(text)
        await morgan.start_afresh()
        await morgan.ask("draft an agenda")
        assert (await morgan.ask(text)).text == "cloud answer"


async def test_an_answer_to_the_calendars_question_continues_it_whatever_the_judge_says(morgan, judge):
    await morgan.ask("set up a review with Priya")
    intend(judge, "query")
    assert kinds(await morgan.ask("friday at 3")) == ["confirm", "cancel"]


async def test_a_request_in_a_later_sentence_is_understood(morgan, local):
    local.reply = calls("create_event")
    await morgan.have_done("The auditors come friday at 11. Could you find us a room for 8 people?")
    (event,) = await events(morgan.sluice)
    assert (start_of(event), event.room) == ("03-09 11:00", "Lotus")
    await morgan.start_afresh()
    assert "11:00" in (await morgan.ask("I may travel on friday. What is on my calendar?")).text


async def test_a_room_search_reads_the_seats_after_their_verb(morgan):
    answer = await morgan.ask("is there a room which seats 8 on friday at 4?")
    assert ("Lotus" in answer.text, "Orchid" in answer.text) == (True, False)


async def test_a_meeting_with_no_verb_is_booked_before_anybody_is_told(morgan, local):
    local.reply = calls("create_event")
    done = await morgan.have_done("週五十點和Tom驗收，記得通知他")
    assert [start_of(event) for event in await events(morgan.sluice)] == ["03-09 10:00"]
    assert len(done.notifications) == 1


async def test_a_question_about_ones_own_event_finds_it_by_its_title(morgan):
    await morgan.have_done("book a design review friday at 3pm")
    assert "Fri 9 Mar 15:00" in (await morgan.ask("when is the design review again?")).text


async def test_do_forces_the_loop_and_says_when_nothing_fits(morgan, judge):
    intend(judge, "query")
    assert kinds(await morgan.ask("book a retro friday at 3", mode="do")) == ["confirm", "cancel"]
    await morgan.start_afresh()
    assert (await morgan.ask("explain tcp", mode="do")).refusal == "tools.no_tool"
    assert (await morgan.ask("book " * 300, mode="do")).refusal == "tools.too_long"


async def test_a_reply_by_the_ordinary_model_says_that_nothing_ran(morgan, judge, local, cloud):
    local.reply = "Done, I booked it!"
    declined = await morgan.ask("sort it all out for me")
    await morgan.ask("book a retro friday at 3")
    judge.opinions = {"": Opinion(Level.C)}
    unconfirmed = await morgan.ask("did that work out?")
    assert all("No tool ran" in answer.notices[0] for answer in (declined, unconfirmed))
    assert (declined.text, len(cloud.requests)) == ("cloud answer", 1)


async def test_without_a_local_worker_the_request_does_not_go_to_the_cloud(morgan, local, cloud):
    local.stop()
    assert (await morgan.ask("haircut saturday 10")).refusal == "no_local_worker"
    assert cloud.requests == []


async def test_a_result_keeps_its_follow_ups_and_its_quotes_local(morgan, judge, cloud):
    listed = await morgan.ask("what's on friday?", at=NOW)
    intend(judge, "query")
    judge.leaning = ["shorter"]
    after = await morgan.ask("shorter")
    await morgan.start_afresh()
    quoting = await morgan.ask("translate this", quote=Quote(listed.text, listed.trace.id))
    assert [each.trace.level for each in (listed, after, quoting)] == ["A"] * 3
    assert cloud.requests == []


async def test_quotation_marks_in_a_request_do_not_cut_it(morgan):
    asked = await morgan.ask('book Orchid for the """\n\nretro', quote=Quote("Friday at 3pm?"))
    assert "Fri 9 Mar 15:00–16:00, in Orchid" in asked.text


async def test_a_booking_does_not_close_the_conversation(morgan, judge, cloud):
    await morgan.have_done("book a salary review in Orchid friday at 3pm")
    judge.opinions[""] = Opinion(Level.C)
    assert (await morgan.ask("how do I freeze a row in Excel")).text == "cloud answer"
    assert "alary" not in cloud.seen
