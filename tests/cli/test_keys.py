import asyncio

from typer.testing import CliRunner

from bot.cli.main import app
from config.settings import load_settings
from pipeline.store.store import open_store


def test_a_key_is_added_limited_listed_and_revoked(config, monkeypatch):
    monkeypatch.setenv("SLUICE_STORAGE_KEY", "a key for this test alone")

    def sluice(*words):
        return CliRunner().invoke(app, [*words, "--config", str(config)])

    async def owner(key):
        async with open_store(load_settings(config)) as store:
            return getattr(await store.api_keys.find(key), "chat", None)

    key = sluice("keys", "add", "editor", "--daily", "2").stdout.split()[-1]
    assert asyncio.run(owner(key)) == "key:editor"
    assert (
        sluice("cloud", "mask", "key:editor").exit_code
        == sluice("keys", "limit", "editor", "--per-minute", "9").exit_code
        == 0
    )
    assert (
        sluice("keys", "list").stdout
        == "editor: cloud mask, 9 requests a minute, $0.00 of $2.00 today, $0.00 this month\n"
    )
    for words in (
        ("add", "editor"),
        ("add", "two words"),
        ("add", "x", "--daily", "-1"),
        ("revoke", "nobody"),
    ):
        refused = sluice("keys", *words)
        assert (refused.exit_code, refused.stderr.startswith("Error: ")) == (1, True)
    assert sluice("cloud", "on", "key:nobody").exit_code != 0
    assert (sluice("keys", "revoke", "editor").exit_code, asyncio.run(owner(key))) == (0, None)
