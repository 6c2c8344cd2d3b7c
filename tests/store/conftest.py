"""Sluice as an operator meets it: a service that starts and stops, and commands between its runs."""

import asyncio
import json
import sqlite3
from contextlib import asynccontextmanager, closing

import pytest
from typer.testing import CliRunner

from bot.cli.main import app
from bot.service import run_service
from config.settings import load_settings
from pipeline.sluice import open_sluice
from tests.fakes.telegram import FakeTelegram
from tests.telegram.harness import ADMIN, ANNA, BEN, Bot, eventually


class Installation:
    def __init__(self, folder, telegram, local, cloud):
        self.telegram, self.config, self.sluice = telegram, folder / "sluice.toml", None
        self.file = folder / "state" / "sluice.db"
        workers = "".join(
            f'[workers.{zone}]\nkind = "openai"\nzone = "{zone}"\nurl = "{server.url}/v1"\nmodel = "m"\n'
            for zone, server in (("local", local), ("cloud", cloud))
        )
        self.config.write_text(
            'state_dir = "state"\nkey_file = "key"\ncloud_by_default = true\n'
            f'[telegram]\napi_url = "{telegram.url}"\nadmins = [{ADMIN}]\nusers = [{ANNA}, {BEN}]\n'
            f"merge_wait_seconds = 0\nedit_seconds = 600\n{workers}"
        )

    @asynccontextmanager
    async def running(self):
        self.sluice = None
        service = asyncio.create_task(run_service(load_settings(self.config)))
        try:
            await eventually(lambda: self.sluice or service.done())
            assert self.sluice, service.exception()
            yield Bot(self.sluice, self.telegram)
            assert not service.done(), service.exception()
        finally:
            service.cancel()
            await asyncio.gather(service, return_exceptions=True)

    async def command(self, *words):
        arguments = [*map(str, words), "--config", str(self.config)]
        return await asyncio.to_thread(CliRunner().invoke, app, arguments, catch_exceptions=False)

    async def changes(self):
        """The ledger's changes of policy, newest first."""
        listed = await self.command("audit", "--kind", "policy", "--format", "jsonl")
        return [json.loads(line)["detail"]["change"] for line in listed.stdout.splitlines()]

    def flip_a_bit(self, table, column):
        """In the table's oldest value."""
        with closing(sqlite3.connect(self.file)) as connection, connection:
            query = f"SELECT rowid, {column} FROM {table} WHERE {column} NOT NULL ORDER BY rowid"
            rowid, blob = connection.execute(query).fetchone()
            damaged = blob[:-1] + bytes([blob[-1] ^ 1])
            connection.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (damaged, rowid))

    def zero_the_root_page(self, name):
        with closing(sqlite3.connect(self.file)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            (page,) = connection.execute(
                "SELECT rootpage FROM sqlite_master WHERE name = ?", (name,)
            ).fetchone()
        with self.file.open("r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(bytes(4096))


@pytest.fixture
def site(tmp_path, local, cloud, judge, monkeypatch):
    """The real service and commands, in this process and with the scripted judge."""

    @asynccontextmanager
    async def open_with_the_scripted_judge(settings):
        async with open_sluice(settings, judge) as installation.sluice:
            yield installation.sluice

    async def unchecked(_):
        return []

    with FakeTelegram() as telegram:
        installation = Installation(tmp_path, telegram, local, cloud)
        monkeypatch.setenv("TELEGRAM_BOT_TOKEN", telegram.token)
        monkeypatch.setattr("bot.service.open_sluice", open_with_the_scripted_judge)
        monkeypatch.setattr("bot.diagnosis._judge", unchecked)
        # These would outlast the test.
        for name in (
            "bot.service.log_as_json",
            "bot.diagnosis.log_as_json",
            "sys.setswitchinterval",
            "gc.freeze",
        ):
            monkeypatch.setattr(name, lambda *_: None)
        yield installation
