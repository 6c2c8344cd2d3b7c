import asyncio
import logging
import signal
import sqlite3
from contextlib import closing

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import ValidationError

from bot.chat.users import Users
from bot.http.front import serve_http
from config.http import HttpSettings
from config.section import ConfigError
from tests.fakes.model import Reply
from tests.http.running import KEY, until

KEYED = [
    ("POST", "/v1/ai/execute"),
    ("POST", "/v1/chat/completions"),
    ("GET", "/v1/models"),
    ("GET", "/v1/models/auto"),
    ("GET", "/metrics"),
]


async def test_only_health_is_open(front, admin):
    wrong = ("", "Bearer", f"Bearer {KEY}x", f"Basic {KEY}", "Bearer 密碼".encode())
    for web in (admin.web, *(front.visitor(Authorization=value) for value in wrong)):
        assert {(await web.request(*call)).status_code for call in KEYED} == {401}
    assert (await front.visitor().get("/healthz")).json() == {"status": "ok"}


async def test_without_a_key_the_api_says_how_to_set_one_and_the_page_works(serve, monkeypatch):
    monkeypatch.delenv("SLUICE_API_KEY")
    front = await serve()
    response = await front.query("Explain TCP")
    assert (response.status_code, "Set SLUICE_API_KEY" in response.text) == (401, True)
    assert "Overview" in await (await front.signed_in()).read()


async def test_a_large_body_is_refused_whether_or_not_it_declares_its_length(serve):
    front = await serve(http={"body_megabytes": 0.01})

    async def chunks():
        for _ in range(20):
            yield b" " * 1000

    for content in (b" " * 10_001, chunks()):
        response = await front.api.post("/v1/chat/completions", content=content)
        assert (response.status_code, response.json()["error"]["code"]) == (413, "body_too_large")


async def test_a_body_of_too_many_values_is_refused(front):
    for body in ({f"k{number}": 1 for number in range(200_001)}, {"metadata": [[1] * 2000] * 110}):
        response = await front.api.post("/v1/chat/completions", json=body)
        assert (response.status_code, "200,000 JSON values" in response.text) == (413, True)


async def test_punctuation_inside_a_string_is_not_counted_as_values(front):
    body = {
        "user": "ends in \\",
        "metadata": '"' + "[," * 20_000,
        "messages": [{"role": "user", "content": "Hi"}],
    }
    assert (await front.api.post("/v1/chat/completions", json=body)).status_code == 200


async def test_unusable_json_is_a_400_that_quotes_nothing(front):
    deep = b'{"a":' + b"[" * 10_000 + b"]" * 10_000 + b"}"
    for body in (
        b"",
        b"A123456789",
        b'["A123456789"]',
        b'{"a": "\xff"}',
        b'{"a": "\\ud800"}',
        b'{"a": NaN}',
        deep,
    ):
        response = await front.api.post("/v1/ai/execute", content=body)
        assert (response.status_code, response.json()["error"]["code"]) == (400, "invalid_json")
        assert "A123456789" not in response.text


async def test_a_wrong_path_or_method_lists_the_routes(front):
    for path, status in (("/v1/embeddings", 404), ("/v1/ai/execute", 405)):
        response = await front.api.get(path)
        assert (response.status_code, "/v1/chat/completions" in response.text) == (status, True)


async def test_a_locked_database_is_a_503_and_nothing_leaves(front, admin, cloud):
    database = front.sluice.store.database
    database.lock_wait_seconds = 0
    with closing(sqlite3.connect(database.file)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert (await front.query("Explain TCP")).status_code == 503
        assert (await admin.post("/stop", to="stop")).status_code == 503
    assert cloud.requests == []
    assert (await front.query("Explain TCP")).status_code == 200


async def test_an_unexpected_failure_shows_its_message_nowhere(front, caplog):
    await front.sluice.store.database.execute(
        "CREATE TRIGGER fail BEFORE INSERT ON ledger BEGIN SELECT raise(ABORT, 'A123456789'); END"
    )
    response = await front.query("Explain TCP")
    assert (response.status_code, response.json()["error"]["code"]) == (500, "internal_error")
    assert "an HTTP request failed" in caplog.text
    assert "A123456789" not in response.text + caplog.text


async def test_logs_hold_no_text_key_or_token(serve, caplog):
    for logger in (None, "bot", "pipeline"):
        caplog.set_level(logging.DEBUG, logger)
    front = await serve()
    token, web = await front.token(), front.visitor()
    await web.get("/admin/login", params={"token": token})
    await web.post("/admin/login", data={"token": token})
    await front.query("Acme Pumps is late")
    logged = str(
        [vars(record) for record in caplog.records if not record.name.startswith(("httpx", "httpcore"))]
    )
    assert "handled" in logged
    assert not any(private in logged for private in (token, KEY, "Acme", web.cookies["sluice_admin"]))


async def test_metrics_cover_every_front_and_name_nobody(front):
    await front.query("Explain TCP")
    await front.say("Acme Pumps is late", chat="-100777", user="555666")
    text = (await front.api.get("/metrics")).text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["sluice_messages_total", "http", "C", "answered", "cloud"] == 1
    assert samples["sluice_messages_total", "telegram", "A", "answered", "local"] == 1
    assert samples["sluice_tokens_total", "input", "vendor"] == 10
    assert samples["sluice_worker_hosts_up", "office"] == 1
    assert not any(private in text for private in ("Acme", "TCP", '"-100777"', '"555666"'))


async def test_a_taken_port_is_explained(front):
    with pytest.raises(ConfigError, match=r"already in use.*http\.listen"):
        await serve_http(front.sluice, await Users.load(front.sluice), on_ready=pytest.fail)


async def test_stopping_ends_the_work_and_frees_the_port(serve, cloud):
    handler = signal.getsignal(signal.SIGTERM)
    front = await serve()
    assert signal.getsignal(signal.SIGTERM) is handler
    cloud.reply = Reply(hang=True)
    asking = asyncio.create_task(front.query("Explain TCP"))
    await until(lambda: cloud.requests)
    await front.stop()
    assert (await asking).status_code == 503
    assert (front.serving.cancelled(), front.sluice.pools["vendor"].running) == (True, 0)
    with pytest.raises(httpx.ConnectError):
        await front.api.get("/healthz")


@pytest.mark.parametrize(
    ("given", "root"),
    [
        ({"listen": "0.0.0.0:80"}, "http://127.0.0.1:80"),
        ({"listen": "[::]:80"}, "http://[::1]:80"),
        ({"public_url": "https://sluice.example.com/"}, "https://sluice.example.com"),
    ],
)
def test_links_start_with_an_address_that_a_browser_can_open(given, root):
    assert HttpSettings(**given).root_url == root


@pytest.mark.parametrize(
    "given",
    [
        {"listen": "8787"},
        {"listen": "host:99999"},
        {"public_url": "example.com"},
        {"public_url": "http://a/b"},
    ],
)
def test_a_bad_address_is_refused_with_an_example(given):
    with pytest.raises(ValidationError, match="such as"):
        HttpSettings(**given)
