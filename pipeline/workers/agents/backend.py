"""An agent CLI as a backend: the prompt on stdin, the answer on stdout."""

import asyncio
import os
import shutil
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from config.environment import secret
from config.section import ConfigError
from config.settings import Settings
from config.workers import WorkerSettings
from pipeline.workers.agents.nesting import DEPTH_MARKER, REASONS
from pipeline.workers.agents.presets import PRESETS, command_of, preset_of
from pipeline.workers.agents.process import run
from pipeline.workers.agents.sandbox import CERTIFICATE_VARIABLES, Sandbox
from pipeline.workers.answer import AnswerReader
from pipeline.workers.locality import has_cloud_tag
from pipeline.workers.protocol import Chunk, Prompt, Quirks, ToolsUnsupported, WorkerError
from pipeline.workers.worker import Profile, api_key

_INHERITED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", *CERTIFICATE_VARIABLES)
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy")
_BOT_SECRETS = ("TELEGRAM_BOT_TOKEN", "SLUICE_API_KEY", "SLUICE_STORAGE_KEY", "CREDENTIALS_DIRECTORY")


class NoKey(WorkerError):
    pass


@dataclass(frozen=True)
class AgentBackend:
    worker: WorkerSettings
    profile: Profile
    sandbox: Sandbox | None
    environment: Mapping[str, str] = field(repr=False)

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        """The answer comes whole, since only the exit status tells it from an error message."""
        if prompt.tools:
            raise ToolsUnsupported("an agent is offered no tools")
        command = await asyncio.to_thread(self._command)
        output = await run(command, self.environment, _transcript(prompt).encode(errors="replace"))
        text, read, written = preset_of(self.worker).read(output)
        if not text:
            raise WorkerError("the agent printed nothing")
        reader = AnswerReader(prompt, self.profile.model, Quirks())
        chunks, (rest, used) = reader.text(text), reader.end("stop", read, written)
        for chunk in (*chunks, *rest, used):
            yield chunk

    async def check(self) -> None:
        await asyncio.to_thread(self._command)
        keys = preset_of(self.worker).secrets
        has_key = (
            self.worker.api_key_env or self.worker.pass_env or any(key in self.environment for key in keys)
        )
        if self.sandbox and keys and not has_key:
            raise NoKey(f"the sandbox hides your login, and {' or '.join(keys)} is not set")

    def _command(self) -> list[str]:
        if self.profile.skipped:
            raise WorkerError(f"skipped, because {REASONS[self.profile.skipped]}")
        program, *arguments = command_of(self.worker)
        if (found := shutil.which(program)) is None:
            raise WorkerError(f"{program} is not installed, or not executable")
        command = [str(Path(found).absolute()), *arguments]
        try:
            return self.sandbox.around(command) if self.sandbox else command
        except OSError as error:
            raise WorkerError(f"the agent's files cannot be read ({error.strerror})") from None


async def agent_backend(settings: Settings, worker: WorkerSettings, profile: Profile) -> AgentBackend:
    if worker.zone == "local" and _reaches_a_vendor(command_of(worker)):
        raise ConfigError(f'Worker {profile.name} sends its prompts to a vendor. Give it zone = "cloud".')
    if profile.skipped:
        return AgentBackend(worker, profile, None, {})
    environment = _environment(profile.name, worker)
    sandbox = await _working_sandbox(profile.name, settings, worker) if worker.sandbox else None
    return AgentBackend(worker, profile, sandbox, environment)


def _reaches_a_vendor(command: list[str]) -> bool:
    """Any word counts: `timeout` may stand before the agent, or `ollama run` before a model."""
    vendors_agents = {preset.command[0] for preset in PRESETS.values()}
    return any(
        Path(word).name in vendors_agents or has_cloud_tag(word) for word in command if word[:1] != "-"
    )


async def _working_sandbox(name: str, settings: Settings, worker: WorkerSettings) -> Sandbox:
    refusal = f"Worker {name} must run under bubblewrap"
    waiver = "or set sandbox = false to let the agent read all that Sluice can"
    if (sandbox := Sandbox.find(settings, worker.readable)) is None:
        raise ConfigError(f"{refusal}. Install it, {waiver}.")
    try:
        await run(sandbox.around(["/usr/bin/env"]), {}, b"")
    except WorkerError:
        raise ConfigError(f"{refusal}, which fails here. Allow user namespaces, {waiver}.") from None
    return sandbox


def _environment(name: str, worker: WorkerSettings) -> dict[str, str]:
    preset = preset_of(worker)
    handed = [*preset.secrets, *worker.pass_env, *filter(None, [worker.api_key_env])]
    if forbidden := set(handed).intersection(_BOT_SECRETS):
        raise ConfigError(f"Worker {name} may not be given {min(forbidden)}. Remove it from its settings.")
    api_key(name, worker)
    inherited = _INHERITED + (_PROXIES if worker.zone == "cloud" else ())
    return {
        **{variable: os.environ[variable] for variable in inherited if variable in os.environ},
        **{variable: value for variable in handed if (value := secret(variable))},
        **preset.variables,
        "NO_COLOR": "1",
        DEPTH_MARKER: "1",
    }


def _transcript(prompt: Prompt) -> str:
    # Every turn is labelled, so that no message can open with one of the agent's own commands.
    return "\n\n".join(f"{each.role.title()}: {each.content}" for each in prompt.with_schema_as_text()) + "\n"
