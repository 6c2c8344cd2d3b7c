"""The check as you type: it says what sending would do, stores nothing, and gives way to messages."""

import asyncio

import pytest

from pipeline.guard.background import Background
from tests.fakes.model import Reply
from tests.telegram.harness import ANNA, BEN, eventually
from tests.web.harness import COMPLAINT, events_of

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
    marks = (await anna.check(f"/ask 🙂 jonas: {COMPLAINT}"))["marks"]
    assert marks == {"jonas": "person", "Acme Pumps": "org", "$4,200": "amount", "0912-345-678": "phone"}
    assert not local.requests and not cloud.requests
    for table in ("conversations", "traces", "inbox", "web_messages"):
        assert await site.store.database.rows(f"SELECT 1 FROM {table}") == []


async def test_a_draft_is_read_in_its_conversation(anna):
    preview = await anna.ask(COMPLAINT)
    assert (await anna.check("Taichung"))["destination"] == "hide"
    assert (await anna.check(COMPLAINT.partition(". ")[0]))["destination"] == "ask"
    assert (await anna.check("/team Taichung"))["destination"] == "ask"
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


@pytest.fixture
def readings(judge, monkeypatch):
    """Each text that the judge was given, and whether for a sensitive reading."""
    given, scripted = [], judge.judge

    async def recording(text, previous="", *, sensitive=False):
        given.append((text, sensitive))
        return await scripted(text, previous, sensitive=sensitive)

    monkeypatch.setattr(judge, "judge", recording)
    return given


async def test_a_draft_gets_one_plain_reading_and_a_business_secret_one_more(anna, readings):
    await anna.check(COMPLAINT)
    await anna.check("jonas plans layoffs")
    texts = (COMPLAINT, "jonas plans layoffs", "[PERSON_1] plans layoffs")
    assert readings == [(text, False) for text in texts]


async def test_in_a_long_draft_the_change_is_read_first_and_the_line_waits_for_the_whole(anna, readings):
    start = "/ask We plan layoffs. " + "Nothing to see. " * 100
    text = f"{start}Ask jonas. " + "Nothing more. " * 30
    body = {"text": text, "changed": [len(start), len(start) + 10]}
    async with anna.web.stream("POST", anna.path("check"), json=body) as response:
        _, change, *_, whole = [each async for each in events_of(response)]
    assert [text[start:end] for start, end, _ in change["marks"]] == ["jonas"]
    assert (change["judged"], change["destination"], len(readings[0][0])) == ("change", None, 310)
    assert (whole["judged"], whole["destination"]) == ("all", "local")


async def test_a_check_reads_nothing_while_a_message_is_judged(site, anna, judge, monkeypatch):
    order, release, scripted, find = [], asyncio.Event(), judge.judge, site.store.web_sessions.find
    run, waiting = site.sluice.background.run, asyncio.Event()

    async def held(text, *rest, **options):
        order.append(text)
        await release.wait()
        return await scripted(text, *rest, **options)

    monkeypatch.setattr(judge, "judge", held)
    monkeypatch.setattr(
        site.store.web_sessions, "find", lambda cookie: order.append("session") or find(cookie)
    )
    monkeypatch.setattr(site.sluice.background, "run", lambda work, **how: waiting.set() or run(work, **how))
    message = asyncio.create_task(site.bot.ask(BEN, "a message"))
    await eventually(lambda: order)
    check = asyncio.create_task(anna.check("a draft"))
    await waiting.wait()
    await site.store.policy.of("any")
    order.append("released")
    release.set()
    await asyncio.gather(message, check)
    assert order == ["a message", "released", "session", "a draft"]


async def test_a_message_ends_the_step_under_way_which_begins_again_after_it():
    background, order = Background(lambda: False), []

    async def step(name):
        order.append(name)
        try:
            await asyncio.sleep(0 if "answered" in order else 600)
        except asyncio.CancelledError:
            order.append("cancelled")
            raise
        return name

    steps = asyncio.gather(*(background.run(lambda name=name: step(name), heavy=True) for name in "12"))
    await eventually(lambda: order)
    with background.paused():
        await eventually(lambda: "cancelled" in order)
        order.append("answered")
    assert await steps == ["1", "2"]
    assert order == ["1", "cancelled", "answered", "1", "2"]


async def test_the_judge_gives_way_to_a_model_on_this_machine_and_not_to_a_cloud(
    anna, local, cloud, readings
):
    cloud.reply = local.reply = Reply("So far ", hang=True)
    await anna.post("messages", text="What is TCP?")
    await eventually(lambda: cloud.requests)
    assert (await anna.check("What is DNS?"))["destination"] == "cloud"
    anna.thread = "another"
    trace = (await anna.post("messages", text="We plan layoffs")).json()["trace"]
    await eventually(lambda: local.requests)
    readings.clear()
    async with anna.web.stream("POST", anna.path("check"), json={"text": "Acme Pumps"}) as response:
        assert (await anext(events := events_of(response)))["marks"] == [[0, 10, "org"]]
        await anna.read()
        assert readings == []
        await anna.post("stop", trace=trace)
        assert [each["judged"] async for each in events] == ["all"]


async def test_a_question_about_a_table_is_not_promised_to_stay(site, anna, cloud):
    await site.switch(ANNA, "mask")
    cloud.reply = 'SELECT SUM("Amount") FROM data'
    table = await anna.upload("orders.csv", b"Customer,Amount\nAcme Pumps,600\nLarch,200\n")
    assert "800" in (await anna.ask("What is the total amount?", files=[table]))["text"]
    assert (await anna.check("Now split that by customer"))["destination"] is None
