"""Which of a caller's options each kind of worker can honour."""

from collections.abc import Sequence

from pipeline.messages import Message, ToolOffer
from pipeline.options import Options
from pipeline.workers.worker import Profile

_SAMPLING = ("top_p", "seed", "frequency_penalty", "presence_penalty")
_TUNING: dict[str, tuple[str, ...]] = {
    "openai": (*_SAMPLING, "reasoning_effort", "verbosity"),
    "ollama": (*_SAMPLING, "top_k", "reasoning_effort", "thinking"),
    "anthropic": ("top_p", "top_k", "reasoning_effort", "thinking", "context_management"),
}
_SELF_HOSTED_TUNING = ("top_k", "thinking")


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
