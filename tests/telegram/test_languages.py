import re

import pytest

from bot.chat.commands.table import COMMANDS
from tests.telegram.harness import ADMIN, ANNA, BEN, STRANGER, eventually, keys

ADMIN_COMMANDS = [name for name, route in COMMANDS.items() if route.admin]


async def menu_of(telegram, user, words):
    """Waits for the user's own menu to hold the words."""

    def found():
        scope = {"type": "chat", "chat_id": user}
        own = [call.params for call in telegram.called("setMyCommands") if call.params.get("scope") == scope]
        return own and words in str(own[-1]) and [each["command"] for each in own[-1]["commands"]]

    return await eventually(found)


@pytest.mark.parametrize(
    ("tag", "local_word", "retry", "menu_words"),
    [("zh-hant", "雲端", "重試", "開始新對話"), ("zh-hans", "云端", "重试", "开始新对话")],
)
async def test_the_bot_speaks_the_users_telegram_language(bot, telegram, tag, local_word, retry, menu_words):
    telegram.languages |= {ANNA: tag, STRANGER: tag}
    answer = await bot.ask(ANNA, "Explain DNS")
    assert f"C · {local_word} · large" in answer["text"] and retry in keys(answer)
    assert "new" in await menu_of(telegram, ANNA, menu_words)
    assert "access" not in await bot.says(STRANGER, "hello")
    assert "asks for access" in (await bot.replies(ADMIN))[0]["text"]


async def test_language_overrides_telegram_and_outlasts_a_restart(bot, telegram):
    telegram.languages[ANNA] = "de"
    offer = await bot.ask(ANNA, "/language")
    assert "繁體中文" in (await bot.press(ANNA, offer, "繁體中文"))["text"]
    await menu_of(telegram, ANNA, "開始新對話")
    await bot.settle()
    await bot.restart()
    assert (await bot.says(ANNA, "/new")).startswith("已開始")
    assert (await bot.says(BEN, "/new")).startswith("New conversation")
    assert "简体中文" in await bot.says(ANNA, "/language zh_cn")
    assert "English" in await bot.says(ANNA, "/language auto")
    await menu_of(telegram, ANNA, "Start a new conversation")


async def test_the_model_is_asked_for_the_script_of_the_question(bot, cloud):
    for question, script in (("請解釋這個資料庫問題", "繁體"), ("请解释这个数据库问题", "简体")):
        await bot.ask(ANNA, question)
        assert script in cloud.requests[-1]["messages"][0]["content"]


@pytest.mark.parametrize("tag", ["en", "zh-hant", "zh-hans"])
async def test_every_command_in_the_menu_works_in_every_language(open_bot, telegram, tag):
    bot = await open_bot(escalate=True, cloud_by_default=False)
    telegram.languages |= {ADMIN: tag, ANNA: tag}
    await bot.ask(ADMIN, "/start")
    commands = await menu_of(telegram, ADMIN, "dashboard")
    assert {"escalate", *ADMIN_COMMANDS} <= set(commands)
    unknown = await bot.says(ADMIN, "/nonsense")
    for command in commands:
        text = await bot.says(ADMIN if command in ADMIN_COMMANDS else ANNA, f"/{command}")
        assert text != unknown and not re.search(r"[{}\ufdd0-\ufdef]|[0-9a-f]{16}", text), command
        assert bool(re.search("[一-鿿]", text)) == (tag != "en"), command


async def test_the_default_menus_hold_no_admin_command(bot, telegram):
    await eventually(lambda: len(telegram.called("setMyCommands")) == 2)
    menus = {
        call.params.get("language_code"): call.params["commands"] for call in telegram.called("setMyCommands")
    }
    assert set(menus) == {None, "zh"}
    for entry in (*menus[None], *menus["zh"]):
        assert entry["command"] not in ADMIN_COMMANDS and 0 < len(entry["description"]) <= 256
