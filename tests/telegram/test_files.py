import pytest

from tests.files import samples
from tests.files.conftest import PATIENT
from tests.telegram.harness import ANNA, GROUP, last_question


async def test_a_file_goes_as_text_with_its_caption_and_a_follow_up_can_refer_to_it(bot, telegram, cloud):
    file = telegram.document("notes.pdf", samples.pdf("The rollout that jonas planned has three stages."))
    assert "B · cloud" in await bot.says(ANNA, caption="Sum this up", document=file)
    await bot.ask(ANNA, "How many stages?")
    first, follow_up = cloud.requests
    assert "notes.pdf" in last_question(first) and last_question(first).endswith("Sum this up")
    assert "[PERSON_1] planned has three stages" in str(follow_up)
    assert "%PDF" not in cloud.seen and "jonas" not in cloud.seen


async def test_a_files_name_is_judged(bot, telegram, cloud):
    assert "A · local" in await bot.says(ANNA, document=telegram.document("Acme Pumps.txt", b"one, two"))
    assert not cloud.requests


async def test_an_album_is_one_turn_as_private_as_its_most_private_file(bot, telegram, local, cloud):
    await bot.enable_group()
    parts = [
        {"document": telegram.document("a.log", b"all is well")},
        {"document": telegram.document("b.csv", b"customer\nAcme Pumps"), "caption": "/ask Compare them"},
        {"video": {"file_id": "v"}},
    ]
    with telegram.together():
        for part in parts:
            telegram.say(ANNA, chat=GROUP, media_group_id="7", **part)
    await bot.settle()
    (answer,) = bot.texts(GROUP)[1:]
    assert "were left out" in answer and not cloud.requests
    assert all(words in local.seen for words in ("all is well", "Acme Pumps", "Compare them"))


async def test_a_reply_to_a_colleagues_file_reads_it(bot, telegram, cloud):
    await bot.enable_group()
    shared = telegram.say(ANNA, chat=GROUP, document=telegram.document("a.py", b"print(42)"))
    await bot.ask(ANNA, "/ask What does it do?", chat=GROUP, reply_to_message=shared)
    assert "print(42)" in cloud.seen


async def test_a_reply_to_a_file_in_another_chat_reads_it(bot, telegram, cloud):
    elsewhere = {"origin": {"type": "hidden_user"}, "document": telegram.document("a.py", b"print(42)")}
    await bot.ask(ANNA, "What does it do?", external_reply=elsewhere)
    assert "print(42)" in cloud.seen


async def test_check_reads_a_file_and_sends_nothing(bot, telegram, local, cloud):
    file = telegram.document("a.txt", b"Ask jonas")
    assert (await bot.says(ANNA, caption="/check", document=file)).endswith("a.txt\nAsk [PERSON_1]")
    empty = telegram.document("b.txt", b"")
    assert await bot.says(ANNA, caption="/check", document=empty) == "b.txt has no text in it."
    assert not local.requests and not cloud.requests


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (samples.pdf("Text", password="x"), "password"),
        (samples.pdf(*[samples.PICTURE] * 31), "30 scanned pages"),
    ],
    ids=["encrypted", "scanned"],
)
async def test_an_unreadable_file_is_refused_with_its_cause(bot, telegram, cloud, data, cause):
    assert cause in await bot.says(ANNA, caption="Read it", document=telegram.document("a_b*.pdf", data))
    assert bot.texts(ANNA)[0].startswith("a_b*.pdf ") and not cloud.requests


async def test_too_large_or_too_many_is_refused_before_any_download(bot, telegram):
    large = telegram.document("0937-184-265.log", b"x") | {"file_size": 21 << 20}
    assert (await bot.says(ANNA, document=large)).startswith("[PHONE].log is over the limit of 20 MB")
    with telegram.together():
        for _ in range(11):
            telegram.say(ANNA, document=telegram.document("a.txt", b"x"), media_group_id="7")
    await bot.shown(ANNA, "at most 10 files")
    assert not telegram.called("getFile")


async def test_a_download_is_tried_again_and_a_lost_file_is_named(bot, telegram):
    telegram.fail("getFile", 502)
    file = telegram.document("a.txt", b"hello")
    assert (await bot.says(ANNA, document=file)).startswith("cloud answer")
    assert "could not fetch a.txt" in await bot.says(ANNA, document=file | {"file_id": "gone"})


@pytest.mark.parametrize(("local_mode", "mounted"), [(True, False), (True, True), (False, True)])
async def test_a_self_hosted_servers_files_are_read_from_its_disk(
    open_bot, telegram, cloud, tmp_path, local_mode, mounted
):
    telegram.files_dir, telegram.local_mode = tmp_path / "server", local_mode
    (tmp_path / "mount").symlink_to(telegram.files_dir)
    bot = await open_bot({"files_dir": "mount"} if mounted else None)
    await bot.ask(ANNA, document=telegram.document("a.py", b"print(42)"))
    assert "print(42)" in cloud.seen


@pytest.mark.parametrize(
    "path", ["{root}/other.txt", "{folder}/../../other.txt", "{folder}/link", "{folder}"]
)
async def test_a_server_cannot_name_a_file_outside_its_folder(bot, telegram, local, cloud, tmp_path, path):
    (folder := tmp_path / "server" / telegram.token).mkdir(parents=True)
    (tmp_path / "other.txt").write_text("not for the chat")
    (folder / "link").symlink_to(tmp_path / "other.txt")
    telegram._get_file = lambda _: {"file_path": path.format(root=tmp_path, folder=folder)}
    assert "could not fetch" in await bot.says(ANNA, document=telegram.document("a.txt", b"x"))
    assert not local.requests and not cloud.requests


async def test_the_largest_size_of_a_photo_is_read(open_bot, telegram, local, cloud):
    bot = await open_bot(limits=PATIENT)
    sizes = [
        telegram.document("", data)
        for data in (b"thumbnail", (samples.SAVED / "screenshot.jpg").read_bytes())
    ]
    assert "A · local" in await bot.says(ANNA, caption="Sum this up", photo=sizes)
    assert "Valve | 40" in local.seen and not cloud.requests


async def test_a_voice_note_is_the_question_and_a_forwarded_one_is_a_file(open_bot, telegram, cloud):
    bot = await open_bot(speech_model="openai/whisper-tiny", limits=PATIENT)
    voice = telegram.document("", (samples.SAVED / "question.ogg").read_bytes())
    assert "🎙 How do I freeze" in await bot.says(ANNA, voice=voice)
    await bot.says(ANNA, voice=voice, forward_origin={"type": "hidden_user"})
    own, forwarded = map(last_question, cloud.requests)
    assert own.startswith("How do I freeze") and forwarded.startswith("File voice note:")
