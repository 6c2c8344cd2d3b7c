"""Transactions, one service at a time, and the place of SQL."""

import ast
import asyncio
import re
import threading
from pathlib import Path

import pytest

from bot.service import run_service
from config.section import ConfigError
from config.settings import load_settings
from pipeline.store.store import open_store
from tests.telegram.harness import ANNA

ROOT = Path(__file__).parents[2]
# These query a spreadsheet in memory, and never touch the database.
ON_USERS_TABLES = ("pipeline/answering/table_sql.py", "pipeline/files/query.py")
SQL = re.compile(r"\b(SELECT .*FROM|(INSERT|REPLACE) .*INTO|UPDATE .*SET|DELETE FROM|CREATE TABLE|PRAGMA)\b")


def test_all_sql_lives_in_the_store():
    sources = [file for package in ("bot", "config", "pipeline") for file in (ROOT / package).rglob("*.py")]
    offenders = {
        file.relative_to(ROOT).parent.as_posix()
        for file in sources
        if file.relative_to(ROOT).as_posix() not in ON_USERS_TABLES
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if (isinstance(node, ast.Constant) and SQL.match(str(node.value)))
        or (isinstance(node, ast.alias) and node.name in ("sqlite3", "aiosqlite"))
        or (isinstance(node, ast.ImportFrom) and node.module in ("sqlite3", "aiosqlite"))
    }
    assert offenders == {"pipeline/store"}


async def test_a_cancelled_transaction_is_whole_if_it_began_and_absent_if_not(make_settings):
    began, may_end = threading.Event(), threading.Event()

    def two_rows(connection):
        connection.execute("INSERT INTO timezones VALUES ('first', '')")
        began.set()
        may_end.wait()
        connection.execute("INSERT INTO timezones VALUES ('second', '')")

    async with open_store(make_settings()) as store:
        running = asyncio.create_task(store.database.write(two_rows))
        queued = asyncio.create_task(store.database.execute("INSERT INTO timezones VALUES ('queued', '')"))
        await asyncio.to_thread(began.wait)
        for task in (running, queued):
            task.cancel()
        await asyncio.gather(running, queued, return_exceptions=True)
        may_end.set()
        assert [chat for (chat,) in await store.database.rows("SELECT chat FROM timezones")] == [
            "first",
            "second",
        ]


async def test_a_failed_transaction_leaves_nothing(make_settings):
    def fail(connection):
        connection.execute("INSERT INTO timezones VALUES ('first', '')")
        raise KeyError

    async with open_store(make_settings()) as store:
        with pytest.raises(KeyError):
            await store.database.write(fail)
        assert await store.database.rows("SELECT * FROM timezones") == []


async def test_a_second_service_is_refused_and_commands_are_not(site, cloud):
    async with site.running() as bot:
        with pytest.raises(ConfigError, match="already running"):
            await asyncio.wait_for(run_service(load_settings(site.config)), 30)
        assert (await site.command("cloud")).exit_code == 0
        assert (await bot.says(ANNA, "explain TCP")).startswith("cloud answer")
    assert len(cloud.requests) == 1


async def test_the_records_of_a_request_share_a_commit_and_a_faulty_one_costs_no_other(make_settings):
    def adding(chat):
        return lambda connection: connection.execute("INSERT INTO timezones VALUES (?, '')", (chat,))

    async with open_store(make_settings()) as store:
        database, statements = store.database, []
        await database.read(lambda connection: connection.set_trace_callback(statements.append))
        await database.write_or_postpone(adding("a"), adding("b"))
        assert statements.count("COMMIT") == 1
        await database.write_or_postpone(adding("c"), adding("a"), adding("d"))
        assert [chat for (chat,) in await database.rows("SELECT chat FROM timezones")] == list("abcd")
