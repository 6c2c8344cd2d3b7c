from ipaddress import ip_network

import pytest
from pydantic import ValidationError

from config.section import ConfigError
from pipeline.workers import locality
from pipeline.workers.doctor import examine_workers
from pipeline.workers.locality import NotLocal, is_private, require_private_host
from pipeline.workers.protocol import WorkerError
from pipeline.workers.roster import open_workers
from tests.fakes.model import FakeModel
from tests.workers.support import HELLO, backend_of, chunks_of, served_by, settings_with, text_of


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "10.1.2.3", "172.31.0.9", "192.168.0.2", "100.64.0.1", "::1", "fd00::1"]
)
def test_private_addresses(address):
    assert is_private(address)


@pytest.mark.parametrize(
    "host",
    ["203.0.113.7", "172.32.0.1", "198.18.0.5", "2001:db8::1", "::ffff:203.0.113.7", "API.OpenAI.com."],
)
async def test_public_hosts_are_refused(host):
    with pytest.raises(NotLocal):
        await require_private_host(host)


async def test_a_name_is_judged_by_what_it_resolves_to(model):
    async with backend_of(
        served_by(model, url=model.url.replace("127.0.0.1", "localhost") + "/v1")
    ) as backend:
        assert await text_of(backend) == "ok"


@pytest.mark.parametrize("kind", ["ollama", "openai", "anthropic"])
@pytest.mark.parametrize("name", ["big:cloud", "big:120b-cloud", "innocent", "library/Innocent:latest"])
async def test_a_proxied_model_is_refused_at_start(model, kind, name):
    model.proxied.update({"innocent", name} if kind == "ollama" else {"innocent"})
    with pytest.raises(ConfigError, match="proxied"):
        async with backend_of(served_by(model, kind, model=name)):
            pass


@pytest.mark.parametrize("kind", ["ollama", "openai"])
async def test_a_server_that_was_down_is_vetted_before_its_first_prompt(model, kind):
    model.stop()
    async with open_workers(settings_with(office=served_by(model, kind))) as roster:
        assert "office cannot answer now" in roster.notices[0]
        model.proxied.add("small")
        model.start()
        with pytest.raises(NotLocal):
            await chunks_of(roster.workers[0].hosts[0])
        assert not model.requests
        model.proxied.clear()
        assert await text_of(roster.workers[0].hosts[0]) == "ok"


async def test_a_server_that_comes_back_is_vetted_again(model):
    async with backend_of(served_by(model, "ollama")) as backend:
        model.stop()
        with pytest.raises(WorkerError):
            await chunks_of(backend)
        model.proxied.add("small")
        model.start()
        with pytest.raises(NotLocal):
            await chunks_of(backend)


async def test_a_name_that_moves_between_check_and_connection_gets_no_prompt(model, monkeypatch):
    async def checked_addresses(host):
        return ["10.0.0.21"]

    async with backend_of(served_by(model)) as backend:
        model.stop()
        model.start()
        # The fake on loopback plays the public host.
        monkeypatch.setattr(locality, "_PRIVATE_NETWORKS", (ip_network("10.0.0.0/8"),))
        monkeypatch.setattr(locality, "_addresses", checked_addresses)
        with pytest.raises(WorkerError):
            await chunks_of(backend)  # It may meet the old connection, now closed.
        with pytest.raises(NotLocal):
            await chunks_of(backend)
    assert not model.requests


async def test_the_local_zone_ignores_proxy_variables(model, monkeypatch):
    with FakeModel() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        async with backend_of(served_by(model)) as backend:
            assert await text_of(backend) == "ok"


async def test_a_cloud_worker_takes_no_bare_prompt(model):
    settings = settings_with(office=served_by(model), vendor=served_by(model, zone="cloud"))
    async with open_workers(settings) as roster:
        office, vendor = roster.workers
        with pytest.raises(TypeError):
            vendor.hosts[0].stream(HELLO)
        with pytest.raises(ConfigError, match="in the cloud"):
            await roster.local_backend("vendor", None)
    assert (office.profile.context_tokens, office.profile.concurrency) == (8_192, 2)
    assert (vendor.profile.context_tokens, vendor.profile.concurrency) == (128_000, 16)


async def test_another_model_is_served_by_any_host_of_the_pool(model):
    with FakeModel("second") as second:
        async with open_workers(settings_with(office=served_by(model, pool=[second.url + "/v1"]))) as roster:
            assert len(roster.workers[0].hosts) == 2
            with pytest.raises(ConfigError, match="proxied"):
                await roster.local_backend("office", "judge:cloud")
            judge = await roster.local_backend(None, "judge")
            model.stop()
            await judge.check()
            assert await text_of(judge) == "second"
        assert second.requests[0]["model"] == "judge"


@pytest.mark.parametrize("key", ["", "金鑰"])
async def test_a_missing_or_garbled_key_is_named(model, monkeypatch, key):
    monkeypatch.setenv("OFFICE_KEY", key)
    with pytest.raises(ConfigError, match="OFFICE_KEY"):
        async with backend_of(served_by(model, api_key_env="OFFICE_KEY")):
            pass


@pytest.mark.parametrize(
    ("worker", "advice"),
    [
        ({"kind": "openai"}, "url"),
        ({"kind": "openai", "url": "localhost:8080"}, "whole address"),
        ({"kind": "openai", "url": "http://me:pw@localhost"}, "api_key_env"),
        ({"kind": "ollama"}, "name the model"),
        ({"kind": "ollama", "model": "m", "preset": "claude"}, "cli"),
        ({"kind": "ollama", "model": "m", "context_tokens": 9, "max_output_tokens": 9}, "less than"),
        ({"kind": "cli"}, "command or preset"),
        ({"kind": "cli", "command": []}, "at least 1"),
    ],
)
def test_bad_settings_say_what_is_wrong(worker, advice):
    with pytest.raises(ValidationError, match=advice):
        settings_with(office={"zone": "local", **worker})


async def test_the_doctor_reports_each_worker_and_sends_no_text(model):
    with FakeModel() as stopped:
        pass
    settings = settings_with(
        up=served_by(model),
        down=served_by(stopped),
        misspelt=served_by(model, url=model.url),
        proxied=served_by(model, model="big:cloud"),
    )
    findings = await examine_workers(settings)
    assert [ok for ok, _ in findings] == [True, False, False, False]
    for (_, line), advice in zip(findings, ["ready", "Start the server", "/v1", "zone"], strict=True):
        assert advice in line
    assert not model.requests


async def test_the_doctor_sets_nothing_up(tmp_path):
    findings = await examine_workers(settings_with().model_copy(update={"cache_dir": tmp_path}))
    assert "will be set up" in findings[-1][1]
    assert not list(tmp_path.iterdir())
