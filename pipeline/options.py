"""How an API caller wants its answer written, in no one protocol's words."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from pipeline.messages import CacheMark


@dataclass(frozen=True)
class Options:
    tool_choice: Literal["auto", "none", "required"] = "auto"
    required_tool: str | None = None
    """With `required`, the one tool that must be called."""
    parallel_tool_calls: bool = True
    json_format: Literal["object", "schema", "strict"] | None = None
    """For a request with a schema: any JSON object will do, the schema guides, or the schema binds."""
    schema_name: str | None = None
    stop: tuple[str, ...] = ()
    tuning: Mapping[str, Any] = field(default_factory=dict)
    """`top_p`, `top_k`, `seed`, `frequency_penalty`, `presence_penalty`, `reasoning_effort`, `verbosity`,
    and Anthropic's `thinking` and `context_management`. A worker may lack one and still answer."""
    cache: CacheMark | None = None
    """Asks the vendor to cache the whole prompt."""
    anthropic_headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def wants_reasoning(self) -> bool:
        if thinking := self.tuning.get("thinking"):
            return bool(thinking["type"] != "disabled")
        return self.tuning.get("reasoning_effort", "none") not in ("none", "minimal")

    def without(self, *names: str) -> Self:
        return replace(self, tuning={name: each for name, each in self.tuning.items() if name not in names})


NO_OPTIONS = Options()
