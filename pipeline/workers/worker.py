"""A configured worker, with every default filled in, and which of a caller's options it can honour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import httpx

from config.environment import secret
from config.section import ConfigError
from config.workers import WorkerSettings, Zone
from pipeline.messages import Message, ToolOffer
from pipeline.options import Options
from pipeline.workers.cloud import CloudBackend
from pipeline.workers.protocol import Backend

# For input and output. They are a large model's, so that a limit on spending errs towards stopping early.
ASSUMED_PRICES = (5, 25)
SAMPLING = ("top_p", "seed", "frequency_penalty", "presence_penalty")
_TUNING: dict[str, tuple[str, ...]] = {
    "openai": (*SAMPLING, "reasoning_effort", "verbosity"),
    "ollama": (*SAMPLING, "top_k", "reasoning_effort", "thinking"),
    "anthropic": ("top_p", "top_k", "reasoning_effort", "thinking", "context_management"),
}
_SELF_HOSTED_TUNING = ("top_k", "thinking")


@dataclass(frozen=True)
class Profile:
    """All that the router knows of a worker."""

    name: str
    zone: Zone
    model: str
    vendor: str
    context_tokens: int
    max_output_tokens: int
    timeout_s: float
    concurrency: int
    tokens_per_second: float
    strengths: frozenset[str] = frozenset()
    input_price: float = 0
    output_price: float = 0
    skipped: str | None = None
    """Why it is never spawned in this process: `nested`, `forced_off` or `depth`."""
    reasoning_tokens: int = 0
    reasoning_effort: str | None = None
    unpriced: bool = False
    """A cloud worker whose settings give neither price."""
    kind: str = "openai"
    guessed_context: bool = False
    guessed_output: bool = False
    """A cloud API whose settings do not give that limit. For an API caller, the vendor's own one holds."""

    def priced(self) -> "Profile":
        """For use under a limit on spending, where an unknown price must not count as free."""
        read, write = ASSUMED_PRICES
        return replace(self, input_price=read, output_price=write) if self.unpriced else self

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6


@dataclass(frozen=True)
class Worker:
    profile: Profile
    hosts: tuple[Backend, ...] | tuple[CloudBackend, ...]


def profile_of(name: str, worker: WorkerSettings, skipped: str | None = None) -> Profile:
    local = worker.zone == "local"
    cloud_api = not local and worker.kind != "cli"
    origin = _origin(worker)
    context_tokens = worker.context_tokens or (8_192 if local else 128_000)
    usual_answer = min(1_024 if local else 4_096, context_tokens // 2)
    usual_reasoning = 0 if worker.kind == "cli" else 4_096 if local else 25_000
    return Profile(
        name=name,
        zone=worker.zone,
        model=worker.model or (origin if worker.kind == "cli" else name),
        vendor=worker.vendor or origin,
        context_tokens=context_tokens,
        max_output_tokens=worker.max_output_tokens or usual_answer,
        timeout_s=worker.timeout_s or (60 if cloud_api else 300),
        concurrency=worker.concurrency or (16 if cloud_api else 2),
        tokens_per_second=worker.tokens_per_second or (20 if local else 60),
        strengths=frozenset(worker.strengths),
        input_price=worker.input_price or 0,
        output_price=worker.output_price or 0,
        skipped=skipped,
        unpriced=not local and worker.input_price is None and worker.output_price is None,
        reasoning_tokens=usual_reasoning if worker.reasoning_tokens is None else worker.reasoning_tokens,
        reasoning_effort=worker.reasoning_effort,
        kind=worker.kind,
        guessed_context=cloud_api and worker.context_tokens is None,
        guessed_output=cloud_api and worker.max_output_tokens is None,
    )


def _origin(worker: WorkerSettings) -> str:
    if worker.command:
        return PurePath(worker.command[0]).name
    return worker.preset or httpx.URL(worker.urls[0]).netloc.decode()


def api_key(name: str, worker: WorkerSettings) -> str | None:
    if worker.api_key_env is None:
        return None
    key = secret(worker.api_key_env)
    if key is None:
        raise ConfigError(
            f"Worker {name} needs its key in {worker.api_key_env}. Set that variable or systemd credential."
        )
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{worker.api_key_env} holds characters that no key has. Paste the key again.")
    return key


def missing_ability(
    profile: Profile, tools: Sequence[ToolOffer], messages: Sequence[Message], options: Options
) -> str | None:
    """The field for whose sake this worker must not be asked."""
    if profile.kind != "cli":
        return None
    if tools or any(message.tool_calls or message.tool_results for message in messages):
        return "tools"
    return "stop" if options.stop else None


def missing_tuning(profile: Profile, options: Options) -> list[str]:
    """The settings that this worker would answer without."""
    known = _TUNING.get(profile.kind, ())
    if (profile.kind, profile.zone) == ("openai", "local"):
        known += _SELF_HOSTED_TUNING
    missing = [name for name in options.tuning if name not in known]
    return [name for name in missing if name != "thinking" or options.wants_reasoning]
