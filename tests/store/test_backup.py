import asyncio

import pytest

from config.section import ConfigError
from pipeline.sluice import open_sluice
from pipeline.store.backup import back_up, restore_from
from pipeline.store.verify import verify_ledger
from tests.pipeline.chat import Chat, until


async def test_a_backup_of_a_busy_bot_restores_whole(make_settings, judge, cloud, tmp_path):
    settings, copy = make_settings(), tmp_path / "copy.db"

    async def keep_busy(chat):
        while True:
            await chat.ask("jonas asks about TCP")

    async with open_sluice(settings, judge) as sluice:
        busy = [asyncio.create_task(keep_busy(Chat(sluice, str(number)))) for number in range(4)]
        await until(lambda: len(cloud.requests) > 20)
        await back_up(settings, copy)
        with pytest.raises(ConfigError, match="Stop it first"):
            await restore_from(settings, copy, by="1")
        for task in busy:
            task.cancel()
        await asyncio.gather(*busy, return_exceptions=True)
        await sluice.store.erasure.forget("0", by="1")

    assert settings.key_file.read_bytes().strip() not in copy.read_bytes()
    assert (await restore_from(settings, copy, by="1")).former.exists()
    async with open_sluice(settings, judge) as sluice:
        result = await verify_ledger(sluice.store.database)
        assert (result.problem, result.rows > 20) == (None, True)
        conversation = await sluice.store.conversations.current("0", "")
        assert conversation.turns[0].typed.content == "jonas asks about TCP"


async def test_a_backup_replaces_no_file_and_a_restore_takes_only_backups(start, tmp_path):
    settings = (await start()).settings
    other = tmp_path / "notes.txt"
    other.write_text("not a database, " * 100)
    with pytest.raises(ConfigError, match="exists already"):
        await back_up(settings, other)
    with pytest.raises(ConfigError, match="Nothing was changed"):
        await restore_from(settings, other, by="1")
