"""The check as you type: it says what sending would do, stores nothing, and gives way to messages."""

import asyncio

import pytest

from tests.telegram.harness import ANNA
from tests.web.harness import COMPLAINT

DRAFTS = ("What is TCP?", "jonas asks about Bluefin", COMPLAINT, "We plan layoffs", "jonas has diabetes")


def destination_of(answer):
    if answer["preview"] or answer["zone"] == "local":
        return "ask" if answer["preview"] else "local"
    if "nothing masked" in answer["footer"]:
        return "cloud"
    return "hand_over" if answer["footer"].startswith("A") else "masked"


@pytest.mark.parametrize("position", ["off", "c_only", "on", "ask", "mask"])
async def test_the_line_says_what_then_happens(site, anna, position):
    await site.switch(ANNA, position)
    for number, draft in enumerate(DRAFTS):
        anna.thread = f"thread{number}"
        forecast = await anna.check(draft)
        assert forecast["destination"] == destination_of(await anna.ask(draft)), draft


async def test_marks_are_what_a_hand_over_would_hide_and_nothing_is_kept(site, anna, local, cloud):
    marks = (await anna.check(f"/ask 🙂 {COMPLAINT}"))["marks"]
    assert marks == {"Marlowe": "person", "Acme Pumps": "org", "$4,200": "amount", "0912-345-678": "phone"}
    assert not local.requests and not cloud.requests
    for table in ("conversations", "traces", "inbox", "web_messages"):
        assert await site.store.database.rows(f"SELECT 1 FROM {table}") == []


async def test_a_draft_is_read_in_its_conversation(anna):
    preview = await anna.ask(COMPLAINT)
    assert (await anna.check("Taichung"))["destination"] == "hide"
    assert (await anna.check(COMPLAINT.partition(". ")[0]))["destination"] == "ask"
    assert (await anna.check("/team Taichung"))["destination"] == "cloud"
    assert (await anna.check("shorter"))["destination"] == "ask"
    assert (await anna.check("shorter", edits=True))["destination"] == "cloud"
    await anna.press(preview, "Send to the cloud")
    assert (await anna.check("shorter"))["destination"] == "cloud"
    assert (await anna.check("Who is marlowe?"))["marks"] == {"marlowe": "person"}
    await anna.ask("/local")
    await anna.ask("the password is")
    await anna.ask("/local off")
    assert (await anna.check("Xk9!mq2Zr7"))["marks"] == {"Xk9!mq2Zr7": "secret"}
    assert (await anna.check("make it formal"))["destination"] == "local"


async def test_a_long_draft_gets_the_rules_alone_and_no_promise(anna):
    forecast = await anna.check("Acme Pumps " + "filler " * 1000)
    assert (forecast["marks"], forecast["destination"]) == ({"Acme Pumps": "org"}, None)


async def test_with_no_cloud_model_it_promises_none(open_site):
    anna = await (await open_site(workers={"vendor": None})).person(ANNA)
    assert (await anna.check("What is TCP?"))["destination"] == "local"


async def test_drafts_are_judged_one_at_a_time_and_never_ahead_of_a_message(site, judge, monkeypatch):
    begun, ends, scripted = asyncio.Queue(), {}, judge.judge

    async def held(text, *rest, **options):
        ends[text] = asyncio.Event()
        begun.put_nowait(text)
        await ends[text].wait()
        return await scripted(text, *rest, **options)

    async def draft(text):
        return [each async for each in site.sluice.forecaster.follow("1", "web:thread", text, text)]

    monkeypatch.setattr(judge, "judge", held)
    first = asyncio.create_task(draft("first draft"))
    assert await begun.get() == "first draft"
    second = asyncio.create_task(draft("second draft"))
    message = asyncio.create_task(site.sluice.guard.judge("a message"))
    assert await begun.get() == "a message"
    ends["first draft"].set()
    await first
    assert not (await asyncio.wait([second], timeout=0.1))[0] and begun.empty()
    ends["a message"].set()
    assert await begun.get() == "second draft"
    ends["second draft"].set()
    await asyncio.gather(second, message)
