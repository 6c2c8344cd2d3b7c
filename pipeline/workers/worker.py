"""A configured worker, with every default filled in."""

from dataclasses import dataclass

from config.workers import Zone
from pipeline.workers.cloud import CloudBackend
from pipeline.workers.protocol import Backend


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

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6


@dataclass(frozen=True)
class Worker:
    profile: Profile
    hosts: tuple[Backend, ...] | tuple[CloudBackend, ...]
