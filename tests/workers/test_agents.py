"""Every agent here is a stand-in script, and PATH holds nothing else."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from config.section import ConfigError
from config.settings import Settings, load_settings
from pipeline.messages import Message
from pipeline.workers.agents.backend import agent_backend
from pipeline.workers.doctor import examine_workers
from pipeline.workers.protocol import Prompt, Usage, WorkerError
from pipeline.workers.roster import open_workers
from pipeline.workers.worker import profile_of
from tests.workers.support import chunks_of, is_running, served_by, settings_with, text_of, until

BWRAP = shutil.which("bwrap")
TRIAL = ["--unshare-user", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
needs_bubblewrap = pytest.mark.skipif(
    not BWRAP or subprocess.run([BWRAP, *TRIAL], capture_output=True).returncode != 0,
    reason="bubblewrap cannot run here",
)


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    (folder := tmp_path / "programs").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def agent(programs):
    async def build(code, name="agent", settings=None, **worker):
        script = programs / name
        script.write_text(f"#!{sys.executable}\nimport json, os, signal, sys\n{code}\n")
        script.chmod(0o755)
        if worker.get("sandbox"):
            (programs / "bwrap").symlink_to(BWRAP)
        defaults = {"sandbox": False} | ({} if "preset" in worker else {"command": [name]})
        workers = {"agent": {"kind": "cli", "zone": "cloud", **defaults, **worker}}
        whole = Settings.model_validate({"workers": workers, **(settings or {})})
        return await agent_backend(whole, whole.workers["agent"], profile_of("agent", whole.workers["agent"]))

    return build


async def test_the_prompt_goes_to_stdin_and_no_shell_reads_anything(agent):
    backend = await agent("print(sys.argv[1], sys.stdin.read())", command=["agent", "$HOME;"])
    prompt = Prompt((Message("system", "Be brief."), Message("user", "你好 $(id)")))
    text, usage = await chunks_of(backend, prompt)
    assert text == "$HOME; System: Be brief.\n\nUser: 你好 $(id)"
    assert usage.input_tokens > 0


async def test_an_agent_need_not_read_a_long_prompt(agent):
    assert await text_of(await agent("print('hi')"), Prompt((Message("user", "x" * 500_000),))) == "hi"


async def test_it_starts_in_an_empty_folder_with_nothing_of_the_bots(agent, monkeypatch, capfd):
    for variable in ("TELEGRAM_BOT_TOKEN", "SLUICE_STORAGE_KEY", "CREDENTIALS_DIRECTORY", "NOTIFY_SOCKET"):
        monkeypatch.setenv(variable, "bot-only")
    monkeypatch.setenv("AGENT_KEY", "its-own")
    code = "print(json.dumps([dict(os.environ), os.listdir(), os.getcwd()])); print('noise', file=sys.stderr)"
    environment, files, folder = json.loads(await text_of(await agent(code, api_key_env="AGENT_KEY")))
    assert "bot-only" not in environment.values()
    assert (environment["AGENT_KEY"], environment["SLUICE_AGENT_DEPTH"]) == ("its-own", "1")
    assert not files
    assert not Path(folder).exists()
    assert "noise" not in capfd.readouterr().err


async def test_the_bots_secrets_cannot_be_handed_on(agent):
    with pytest.raises(ConfigError, match="TELEGRAM_BOT_TOKEN"):
        await agent("", pass_env=["TELEGRAM_BOT_TOKEN"])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("print('Please log in'); sys.exit(3)", "status 3"),
        ("", "nothing"),
        ("while True: print('x' * 9999)", "too much"),
    ],
)
async def test_a_failure_is_not_taken_for_an_answer(agent, code, message):
    with pytest.raises(WorkerError, match=message):
        await chunks_of(await agent(code))


async def test_cancelling_kills_the_whole_group(agent, tmp_path):
    (pids := tmp_path / "pids").mkdir()
    code = f"os.fork(); open({str(pids)!r} + f'/{{os.getpid()}}', 'w'); signal.pause()"
    call = asyncio.create_task(chunks_of(await agent(code)))
    await until(lambda: len(list(pids.iterdir())) == 2)
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    await until(lambda: not any(is_running(int(file.name)) for file in pids.iterdir()))


async def test_a_child_left_holding_stdout_is_killed(agent):
    child = int(await text_of(await agent("print(os.fork() or signal.pause())")))
    await until(lambda: not is_running(child))


async def test_claude_has_no_tools_and_no_attachments(agent):
    code = (
        "seen = json.dumps([sys.argv[1:], dict(os.environ)])\n"
        "print(json.dumps({'result': seen, 'usage': {'input_tokens': 5, 'output_tokens': 7}}))"
    )
    text, usage = await chunks_of(await agent(code, "claude", preset="claude", model="large"))
    arguments, environment = json.loads(text)
    assert arguments[arguments.index("--tools") + 1] == ""
    assert json.loads(arguments[arguments.index("--settings") + 1]) == {"disableAllHooks": True}
    for what in ("ATTACHMENTS", "CLAUDE_MDS", "AUTO_MEMORY"):
        assert environment[f"CLAUDE_CODE_DISABLE_{what}"] == "1"
    assert (arguments[-2:], usage) == (["--model", "large"], Usage(5, 7))


@pytest.mark.parametrize("output", ['{"is_error": true, "result": "Log in"}', "not JSON"])
async def test_claudes_error_is_not_an_answer(agent, output):
    with pytest.raises(WorkerError):
        await chunks_of(await agent(f"print({output!r})", "claude", preset="claude"))


async def test_kiros_decoration_is_stripped(agent):
    backend = await agent(
        r"print('\x1b[38;5;141m> \x1b[0m0912\x1b[1m345678\x1b[?25h')", "kiro-cli", preset="kiro"
    )
    assert await text_of(backend) == "0912345678"


@pytest.mark.parametrize(
    "worker",
    [
        {"preset": "kiro"},
        {"command": ["/opt/x/claude", "-p"]},
        {"command": ["timeout", "60", "codex", "exec"]},
        {"command": ["ollama", "run", "big:120b-cloud"]},
    ],
)
async def test_a_vendors_agent_is_not_local(agent, worker):
    with pytest.raises(ConfigError, match='zone = "cloud"'):
        await agent("", zone="local", **worker)


@pytest.mark.parametrize(
    "worker", [{"preset": "claude"}, {"preset": "codex"}, {"preset": "kiro"}, {"command": ["agent"]}]
)
async def test_without_bubblewrap_an_agent_is_refused(model, worker):
    settings = settings_with(office=served_by(model), agent={"kind": "cli", "zone": "cloud", **worker})
    with pytest.raises(ConfigError, match="sandbox = false"):
        async with open_workers(settings):
            pass


async def test_start_up_and_the_doctor_warn_when_every_cloud_worker_is_skipped(model, monkeypatch):
    monkeypatch.setenv("MEMORY_PRESSURE_WATCH", "/sys/fs/cgroup/system.slice/sluice.service/memory.pressure")
    claude = {"kind": "cli", "zone": "cloud", "preset": "claude"}
    settings = settings_with(office=served_by(model), agent=claude)
    async with open_workers(settings) as roster:
        assert roster.workers[1].profile.skipped == "nested"
        with pytest.raises(WorkerError, match="skipped"):
            await roster.workers[1].hosts[0].check()
    assert roster.notices[0].startswith("Every cloud worker is skipped")
    assert (False, roster.notices[0]) in await examine_workers(settings)


READ_FILES = """
def read(path):
    try:
        return open(path).read()
    except OSError:
        return ''
print(json.dumps([read(path) for path in sys.stdin.read().split()[1:]]))
"""


@needs_bubblewrap
@pytest.mark.parametrize("company_is_readable", [False, True])
async def test_the_sandbox_hides_what_is_private(agent, tmp_path, monkeypatch, company_is_readable):
    company = tmp_path / "company"
    private = ["state/sluice.db", "state/glossary.csv", "key", "config.toml", "credentials/TOKEN"]
    files = [company / "handbook", *(company / name for name in private), tmp_path / "home/notes"]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.write_text("content")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(company / "credentials"))
    monkeypatch.setenv("SLUICE_CONFIG", str(company / "config.toml"))
    paths = {"state_dir": company / "state", "glossary": files[2], "key_file": files[3]}
    readable = [company] if company_is_readable else []
    backend = await agent(READ_FILES, settings=paths, sandbox=True, readable=readable)
    wanted = " ".join([*map(str, files), f"/proc/{os.getpid()}/cmdline"])
    handbook, *rest = json.loads(await text_of(backend, Prompt((Message("user", wanted),))))
    assert bool(handbook) == company_is_readable
    assert rest == [""] * len(files)


@needs_bubblewrap
async def test_a_file_that_a_message_names_is_out_of_kiros_reach(agent, tmp_path):
    (notes := tmp_path / "notes").write_text("content")
    backend = await agent(READ_FILES, "kiro-cli", preset="kiro", sandbox=True)
    assert json.loads(await text_of(backend, Prompt((Message("user", str(notes)),)))) == [""]


@needs_bubblewrap
async def test_claude_is_kept_from_files_by_the_sandbox_and_needs_its_key(agent, tmp_path, monkeypatch):
    for key in ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"):
        monkeypatch.delenv(key, raising=False)
    (notes := tmp_path / "notes").write_text("content")
    code = f"print(json.dumps({{'result': str(os.path.exists({str(notes)!r}))}}))"
    backend = await agent(code, "claude", preset="claude", sandbox=True)
    assert await text_of(backend) == "False"
    with pytest.raises(WorkerError, match="CLAUDE_CODE_OAUTH_TOKEN"):
        await backend.check()


@needs_bubblewrap
async def test_a_given_config_file_and_what_it_names_are_hidden_in_a_readable_folder(agent, tmp_path):
    await agent(READ_FILES, sandbox=True)
    files = [
        tmp_path / name for name in ("handbook", "own.toml", "desk.py", "mine.safetensors", "cache/model")
    ]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.write_text("content")
    files[1].write_text("""
        cache_dir = "cache"
        judge.encoder.adapter = "mine.safetensors"
        tools.mcp.desk = { command = ["python", "desk.py"], allow = ["look_up"] }
        workers.agent = { kind = "cli", zone = "cloud", command = ["agent"], readable = ["."] }
    """)
    settings = load_settings(files[1])
    worker = settings.workers["agent"]
    backend = await agent_backend(settings, worker, profile_of("agent", worker))
    read = await text_of(backend, Prompt((Message("user", " ".join(map(str, files))),)))
    assert json.loads(read) == ["content", "", "", "", ""]


@needs_bubblewrap
async def test_codex_runs_in_the_sandbox(agent):
    backend = await agent("print(os.environ['HOME'], sys.argv[-1])", "codex", preset="codex", sandbox=True)
    assert await text_of(backend) == "/home/agent -"


@needs_bubblewrap
async def test_cancelling_ends_a_sandboxed_agent_that_left_its_group(agent):
    connections = asyncio.Queue()
    async with await asyncio.start_server(
        lambda *pair: connections.put_nowait(pair), "127.0.0.1", 0
    ) as server:
        address = server.sockets[0].getsockname()
        code = f"import socket\nif not os.fork(): os.setsid(); held = socket.create_connection({address})\n"
        call = asyncio.create_task(chunks_of(await agent(code + "signal.pause()", sandbox=True)))
        reader, writer = await connections.get()
        call.cancel()
        await asyncio.wait([call])
        assert await reader.read() == b""
        writer.close()
