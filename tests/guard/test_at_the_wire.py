"""What the models receive, and what the asker reads, when a value is disguised, split or unlabelled."""

import pytest

from pipeline.guard.verdict import Finding, Kind, Level, Opinion
from tests.pipeline.chat import Chat, last_message

TAGGED_ID = "".join(chr(0xE0000 + ord(each)) for each in "F228719359")
HOTLINES = (
    "```\ncurl -I example.org\n```\nHotline: 02-8995-6866, 0800-085-151. Test card 4242 4242 4242 4242."
)


@pytest.fixture
async def chat(start):
    return Chat(await start())


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"Why does CI fail?\nERROR request failed for {esc}[31mF228719359{esc}[0m with exit code 1"
            for esc in ("\x1b", "", "␛", r"\x1b", r"\033")
        ),
        "call 0❾❻❸-221-100",
        f"who is {TAGGED_ID}?",
        "new mysqli('localhost', 'shop', 'sunflowerpot', 'shop')",
        "Zk48Q~7b-_Lm~TqeXWnC3Hyr5aPUJd.BV9sfgkRo",
        "A3-QWMZTK-4H8RLP-XN2VD-7C9BJ-5FGTY-K3W6E",
        "writtenforAcmePumpslastspring",
        "is Tiger#2291 strong enough",
        "the applicant, born 2 May 1990, needs a visa",
    ],
)
async def test_a_private_value_stays_local(chat, cloud, text):
    answer = await chat.ask(text)
    assert (answer.trace.level, cloud.requests) == ("A", [])


@pytest.mark.parametrize(
    ("text", "value", "placeholder"),
    [
        ("Aug 12 10:01:07 falcon kernel: CPU: L2 cache: 512K", "falcon", "[HOST_1]"),
        ("Uncaught PDOException in /home/kq72mvx/public_html/login.php:31", "kq72mvx", "[PERSON_1]"),
        ("why is this refused? DB_USER=kwong", "kwong", "[PERSON_1]"),
        ("commit 3f78685\nAuthor: <mei@harbourtools.com>", "mei@harbourtools.com", "[EMAIL_1]"),
    ],
)
async def test_a_host_user_or_author_is_masked(chat, cloud, text, value, placeholder):
    await chat.ask(text)
    assert last_message(cloud.requests[0]) == text.replace(value, placeholder)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("SKU-8847 A-12 450", "8847 A-12 450"),
        ("row 18,870 23,022 859", "18,870 23,022 859"),
        ("invoice INV-2031-0877", "INV-2031-0877"),
    ],
)
async def test_figures_that_a_judge_takes_for_an_id_stay_readable(chat, local, judge, text, value):
    mark = Finding(len(text) - len(value), len(text), value, Kind.ID, Level.A, "encoder")
    judge.opinions[value] = Opinion(Level.A, findings=(mark,))
    await chat.ask(text)
    assert last_message(local.requests[0]) == text


@pytest.mark.parametrize(
    ("first", "second"),
    [("my db password is:", "kx9!Vq2mZp"), ("資料庫密碼是", "Zq8#mmP2024"), ("her ID is F2287", "19359")],
)
async def test_a_value_in_the_next_message_stays_local(chat, cloud, first, second):
    await chat.ask(first)
    assert (await chat.ask(second)).trace.level == "A"
    await chat.ask("explain TCP slow start")
    assert second not in cloud.seen


async def test_a_name_in_colour_is_masked(chat, cloud):
    await chat.ask(r"why is \033[1mdana whitlock\033[0m bold?")
    assert last_message(cloud.requests[0]) == r"why is \033[1m[PERSON_1]\033[0m bold?"


async def test_a_public_number_from_a_cloud_is_shown_and_the_conversation_goes_on(chat, cloud):
    cloud.reply = HOTLINES
    answer = await chat.ask("where do I report spam?")
    assert answer.text == HOTLINES
    assert answer.footer.endswith("nothing masked")
    assert (await chat.ask("shorter, please")).text == HOTLINES
    assert len(cloud.requests) == 2


async def test_each_value_in_a_local_reply_is_handled_on_its_own_and_counted(chat, local):
    local.reply = HOTLINES
    await chat.switch("off")
    answer = await chat.ask("where do I report spam?")
    assert answer.text.endswith("Hotline: [PHONE], [PHONE]. Test card 4242 4242 4242 4242.")
    assert answer.footer.endswith("masked: phone ×2")


async def test_a_random_string_that_a_model_made_up_is_shown(chat, cloud):
    cloud.reply = "Try Zk48Q7bLmTqeXWnC3Hyr5aPUJd9s"
    assert (await chat.ask("make up a random string")).text == cloud.reply
    assert (await chat.ask("another like it")).trace.zone == "cloud"


async def test_a_number_that_a_user_typed_is_not_public(chat, cloud, local):
    cloud.reply = local.reply = "Call 02-8995-6866."
    await chat.ask("where do I report spam?")
    assert (await chat.ask("my own line is 02-8995-6866")).text == "Call [PHONE_1]."


async def test_a_number_spread_over_cells_is_hidden(chat, local):
    local.reply = "| a | b | c |\n|---|---|---|\n| 0933 | 221 | 100 |"
    assert "221" not in (await chat.ask("Acme Pumps wants a table")).text
