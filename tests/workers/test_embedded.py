"""A real Ollama and the smallest real model, from the default cache."""

import asyncio
import json
import os
import signal
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from config.section import ConfigError
from config.settings import Settings
from pipeline.events import Partial
from pipeline.messages import Message, ToolOffer
from pipeline.request import Request
from pipeline.workers.embedded.cache import Cache
from pipeline.workers.embedded.importing import chat_format
from pipeline.workers.embedded.install import find_ollama
from pipeline.workers.protocol import Prompt, PromptTooLong, ToolsUnsupported
from pipeline.workers.roster import open_workers
from tests.workers.support import backend_of, is_running, text_of, until

pytestmark = pytest.mark.real_model

SMALLEST = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct", "context_tokens": 512}
QUESTION = Prompt((Message("user", "What is the capital of France?"),), max_tokens=8, temperature=0)
ROOT = Path(__file__).parents[2]


@asynccontextmanager
async def embedded(cache_dir=None, **options):
    settings = {"embedded": SMALLEST | options} | ({"cache_dir": cache_dir} if cache_dir else {})
    async with open_workers(Settings.model_validate(settings)) as roster:
        yield roster.workers[0].hosts[0]


def group_of(leader):
    members = []
    for pid in (int(entry.name) for entry in Path("/proc").glob("[0-9]*")):
        with suppress(ProcessLookupError):
            if os.getpgid(pid) == leader and is_running(pid):
                members.append(pid)
    return members


@pytest.fixture
async def weights(tmp_path, monkeypatch):
    """The imported model as a GGUF file, with its Ollama on PATH for use with an empty cache."""
    async with embedded() as backend:
        cache = Cache(Settings().cache_dir)
        manifest = json.loads(next(cache.store.glob(f"manifests/*/*/{backend.ollama_name}/*")).read_text())
    layer = max(manifest["layers"], key=lambda layer: layer["size"])
    (file := tmp_path / "tiny.gguf").symlink_to(cache.store / "blobs" / layer["digest"].replace(":", "-"))
    monkeypatch.setenv("PATH", str(find_ollama(cache, use_path=True).parent), prepend=os.pathsep)
    return file


async def test_it_answers_refuses_and_is_restarted(monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "bot-only")
    schema = {"type": "object", "properties": {"city": {"enum": ["Paris"]}}, "required": ["city"]}
    async with embedded() as backend:
        bound = await text_of(backend, replace(QUESTION, schema=schema, max_tokens=40))
        assert json.loads(bound) == {"city": "Paris"}
        with pytest.raises(PromptTooLong):
            await text_of(backend, Prompt((Message("user", "word " * 600),)))
        with pytest.raises(ToolsUnsupported):
            await text_of(backend, replace(QUESTION, tools=(ToolOffer("look_up", "Looks up", schema),)))

        assert backend.cpu_seconds() > 0
        first = backend.server.pid
        environment = Path(f"/proc/{first}/environ").read_text()
        assert "OLLAMA_NO_CLOUD=1" in environment
        assert "bot-only" not in environment
        os.kill(first, signal.SIGKILL)
        await until(lambda: backend.server.pid != first and not group_of(first))
        assert "Paris" in await text_of(backend, QUESTION)
    await until(lambda: not group_of(backend.server.pid))


async def test_an_ollama_configured_as_openai_refuses_a_long_prompt_and_does_not_cut_it():
    async with embedded() as own:
        url = (await own.server.endpoint()).url + "/v1"
        worker = {
            "kind": "openai",
            "zone": "local",
            "url": url,
            "model": own.ollama_name,
            "context_tokens": 512,
        }
        async with backend_of(worker) as backend:
            assert "Paris" in await text_of(backend, QUESTION)
            with pytest.raises(PromptTooLong):
                await text_of(backend, Prompt((Message("user", "word " * 5000),), max_tokens=1))


@pytest.mark.parametrize("victim", ["serve", "runner"])
async def test_a_message_outlives_the_death_of_the_model_that_was_answering_it(start, victim):
    sluice = await start(workers={"office": None, "vendor": None}, embedded=SMALLEST)
    server = sluice.pools["embedded"].hosts[0].backend.server
    request = Request("terminal", "me", "Write a long story about a fox.", temperature=0, max_tokens=64)
    killed = False
    async for event in sluice.responder.handle(request):
        if isinstance(event, Partial) and not killed:
            for pid in group_of(server.pid):
                if Path(f"/proc/{pid}/cmdline").read_text().split("\0")[1] == victim:
                    os.kill(pid, signal.SIGKILL)
                    killed = True
    assert killed
    assert event.refusal is None
    assert [step.outcome for step in event.trace.steps] == ["skipped", "ok"]


PARENT = """
import asyncio
from tests.workers.test_embedded import QUESTION, embedded, text_of

async def main():
    async with embedded() as backend:
        await text_of(backend, QUESTION)
        print(backend.server.pid, flush=True)
        await asyncio.Event().wait()

asyncio.run(main())
"""


async def test_a_warm_start_needs_no_hub_and_dies_with_its_parent(weights, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", PARENT, stdout=asyncio.subprocess.PIPE, cwd=ROOT
    )
    try:
        server = int(await parent.stdout.readline())
        assert len(group_of(server)) > 1
    finally:
        parent.kill()
        await parent.wait()
    await until(lambda: not group_of(server))


async def test_two_starts_share_one_import_of_a_local_gguf(weights, tmp_path, capfd):
    capfd.readouterr()

    async def start():
        async with embedded(tmp_path / "cache", model=str(weights)) as backend:
            return await text_of(backend, QUESTION)

    assert all("Paris" in answer for answer in await asyncio.gather(start(), start()))
    assert capfd.readouterr().err.count("Importing") == 1


async def test_a_broken_model_is_never_taken_for_ready(weights, tmp_path):
    (broken := tmp_path / "broken.gguf").write_text("not a model")
    for _ in range(2):
        with pytest.raises(ConfigError, match=r"cannot run .*broken\.gguf"):
            async with embedded(tmp_path / "cache", model=str(broken)):
                pass


async def test_the_template_for_tool_models_shows_offers_calls_and_results(weights, tmp_path):
    (tokenizer := tmp_path / "tokenizer_config.json").write_text("<|im_start|> <tool_call>")
    call = {"function": {"name": "agenda", "arguments": {"day": "Friday"}}}
    chat = {
        "model": "with-tools",
        "_debug_render_only": True,
        "options": {"num_ctx": 512},
        "tools": [{"type": "function", "function": {"name": "agenda", "description": "Lists a day"}}],
        "messages": [
            {"role": "user", "content": "Am I free?"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "content": "No events"},
        ],
    }
    async with embedded(tmp_path / "cache", model=str(weights)) as backend:
        ollama = await backend.server.endpoint()
        create = {"model": "with-tools", "from": backend.ollama_name, **chat_format([tokenizer])}
        await ollama.client.post(ollama.url + "/api/create", json=create)
        response = await ollama.client.post(ollama.url + "/api/chat", json=chat)
    rendered = response.json()["_debug_info"]["rendered_template"]
    assert '"description":"Lists a day"' in rendered
    assert rendered.endswith(
        '<|im_start|>assistant\n<tool_call>\n{"name": "agenda", "arguments": {"day":"Friday"}}\n</tool_call>'
        "<|im_end|>\n<|im_start|>user\n<tool_response>\nNo events\n</tool_response><|im_end|>\n"
        "<|im_start|>assistant\n"
    )


async def test_an_ollama_that_cannot_start_is_named(tmp_path, monkeypatch):
    (program := tmp_path / "ollama").write_text("#!/bin/sh\nexit 1\n")
    program.chmod(0o755)
    (tmp_path / "m.gguf").touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ConfigError, match="does not start"):
        async with embedded(tmp_path / "cache", model=str(tmp_path)):
            pass
