"""Orders the workers for one call. A pure function: it reads no clock, switch or text."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline.tasks import Constraints, TaskType
from pipeline.workers.worker import Profile

_USUAL_ANSWER_TOKENS: dict[TaskType, int] = {"query": 300, "codegen": 600, "longform": 1200}


@dataclass(frozen=True)
class Need:
    task: TaskType
    input_tokens: int
    constraints: Constraints = field(default_factory=Constraints)
    facet: str | None = None
    chinese: bool = False
    chosen: str | None = None
    """The worker that the user, or a team's plan, asks for."""


@dataclass(frozen=True)
class WorkerStatus:
    """A worker's present speed and load."""

    profile: Profile
    read_rate: float
    write_rate: float
    """Tokens a second."""
    load: float = 0
    """Calls running or waiting, for each slot."""


@dataclass(frozen=True)
class Choice:
    profile: Profile
    seconds: float
    cost_usd: float
    fits: bool
    reasons: tuple[str, ...]
    """Keys of `locales/why.toml`."""

    def for_trace(self) -> dict[str, object]:
        estimates = {"seconds": round(self.seconds, 1), "cost_usd": round(self.cost_usd, 6)}
        return {"worker": self.profile.name, "reasons": self.reasons, **estimates}


def prompt_room(profile: Profile) -> int:
    return profile.context_tokens - min(profile.max_output_tokens, profile.context_tokens // 2)


def route(need: Need, allowed: Sequence[WorkerStatus]) -> list[Choice]:
    """Every allowed worker, best first. Ties keep the order of the settings."""
    ranked = [(_rank(need, status, choice := _estimate(need, status)), choice) for status in allowed]
    return [choice for _, choice in sorted(ranked, key=lambda pair: pair[0])]


def _estimate(need: Need, status: WorkerStatus) -> Choice:
    profile, limits = status.profile, need.constraints
    answer_tokens = min(_USUAL_ANSWER_TOKENS[need.task], profile.max_output_tokens)
    seconds = need.input_tokens / status.read_rate + answer_tokens / status.write_rate
    cost = profile.cost(need.input_tokens, answer_tokens)
    fits = need.input_tokens <= prompt_room(profile)
    facts = {
        "chosen": profile.name == need.chosen,
        "too_small": not fits,
        "too_slow": limits.max_latency_ms is not None and seconds * 1000 > limits.max_latency_ms,
        "too_dear": limits.max_cost_usd is not None and cost > limits.max_cost_usd,
        "strong": (need.facet or need.task) in profile.strengths,
        "chinese": need.chinese and "chinese" in profile.strengths,
        "busy": status.load >= 1,
        profile.zone: True,
    }
    return Choice(profile, seconds, cost, fits, tuple(reason for reason, holds in facts.items() if holds))


def _rank(need: Need, status: WorkerStatus, choice: Choice) -> tuple[float, ...]:
    def has(reason: str) -> bool:
        return reason in choice.reasons

    requirements = (not has("chosen"), has("too_small"), has("too_dear"), has("too_slow"))
    quality = (not has("strong"), not has("cloud"), not has("chinese"))
    wait = choice.seconds * (1 + status.load)
    match need.constraints.priority:
        case "low":
            return (*requirements, choice.cost_usd, *quality, wait)
        case "high":
            return (*requirements, *quality, wait, choice.cost_usd)
        case "normal":
            return (*requirements, *quality, choice.cost_usd, wait)
