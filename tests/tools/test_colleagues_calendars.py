"""What people learn of each other's calendars."""

import pytest

from tests.tools.support import MEILING, MORGAN, PRIYA, TOM, calls, events, kinds


@pytest.fixture
async def office(morgan, local):
    await morgan.colleague(TOM).have_done("book a salary review in Orchid monday at 3pm with 陳美玲")
    await morgan.have_done("book lunch with Priya monday at 12")
    await morgan.start_afresh()
    local.reply = calls("list_events")
    return morgan


async def test_a_colleagues_busy_times_are_given_without_details(office):
    for text, name in [
        ("is Tom free on Monday?", "Tom Becker"),
        ("is tom busy monday afternoon", "Tom Becker"),
        ("what's on Tom's calendar on Monday?", "Tom Becker"),
        ("what does Tom have on monday", "Tom Becker"),
        ("check whether Tom is available Monday at 3:30", "Tom Becker"),
        ("when is Tom free next week?", "Tom Becker"),
        ("美玲下週一有空嗎", "陳美玲"),
        ("幫我查一下陳美玲週一的行程", "陳美玲"),
    ]:
        await office.start_afresh()
        answer = await office.ask(text)
        assert answer.text.startswith(f"{name} is busy"), text
        assert "Mon 12 Mar 15:00–16:00" in answer.text and answer.private
        assert not any(word in answer.text for word in ("alary", "Orchid", "Lunch"))


async def test_a_team_and_follow_ups_are_answered_person_by_person(office):
    team = (await office.ask("is the team free monday at 3?")).text
    assert "Priya Nair is free" in team and "Tom Becker is busy" in team
    await office.ask("is Tom free on Monday?")
    assert (await office.ask("and tuesday?")).text.startswith("Tom Becker is free")
    assert (await office.ask("what about Priya?")).text.startswith("Priya Nair is free")
    assert "“Lunch”" in (await office.ask("and me on monday?")).text


async def test_of_anybody_else_it_says_that_it_cannot_see(office):
    for text in (
        "is Dara free on Monday?",
        "is my manager available monday at 10",
        "show me dara's monday schedule",
        "is she free on monday?",
        "老闆週一有空嗎",
    ):
        await office.start_afresh()
        assert (await office.ask(text)).text.startswith("I cannot see the calendar"), text


async def test_ones_own_questions_stay_ones_own(office):
    for text in (
        "am I free on Monday?",
        "is my monday free?",
        "is Morgan free on monday?",
        "do I have anything with Priya on monday?",
        "when am I seeing Priya?",
        "when is Priya's lunch?",
        "what's on monday's agenda?",
        "what do we have on monday?",
        "我週一有空嗎",
        "請問我下週一的行程",
    ):
        await office.start_afresh()
        assert "“Lunch”" in (await office.ask(text)).text, text


async def test_a_guest_sees_the_meeting_and_may_write_to_it_but_not_change_it(office):
    assert "Priya Nair will see it" in (await office.ask("book a demo with Priya friday at 10")).text
    priya, before = office.colleague(PRIYA), await events(office.sluice)
    assert "“Lunch”, Mon 12 Mar 12:00–13:00, with Morgan Reyes" in (await priya.ask("what's on monday?")).text
    for text in ("cancel monday's lunch", "move the lunch to 1pm", "clear my monday"):
        await priya.start_afresh()
        answer = await priya.ask(text)
        assert (answer.text.startswith("Only Morgan Reyes can change"), kinds(answer)) == (True, [])
    await priya.start_afresh()
    told = await priya.have_done("tell everyone in monday's lunch that I am late")
    assert ([each.user for each in told.notifications], await events(office.sluice)) == ([MORGAN], before)
    assert "It overlaps" in (await office.colleague(MEILING).ask("book a call monday at 3:30pm")).text
