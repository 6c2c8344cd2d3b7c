"""Settings for workers."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    HttpUrl,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from config.section import ConfigPath, Section

Zone = Literal["local", "cloud"]

_DEFAULT_URLS = {"ollama": "http://127.0.0.1:11434", "anthropic": "https://api.anthropic.com"}


def _server_url(text: str) -> str:
    try:
        url = HttpUrl(text)
    except ValidationError:
        raise ValueError("write the whole address, such as http://127.0.0.1:8080/v1") from None
    if "api-version" in (url.query or ""):
        raise ValueError("for Azure, end the address in /openai/v1, and give the deployment as model")
    if url.username or url.password or url.query or url.fragment:
        raise ValueError("leave out the user, password and query; a key belongs in api_key_env")
    return str(url).rstrip("/")


def _model_source(name: str, info: ValidationInfo) -> str:
    """A local path becomes absolute, which tells it from a hub name."""
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    path = folder / Path(name).expanduser()
    return str(path) if name.startswith((".", "~")) or path.exists() else name


def _command(words: list[str], info: ValidationInfo) -> list[str]:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    program, *arguments = words
    return [str(folder / Path(program).expanduser()) if "/" in program else program, *arguments]


def _require_room(context_tokens: int | None, max_output_tokens: int | None) -> None:
    if context_tokens and max_output_tokens and max_output_tokens >= context_tokens:
        raise ValueError("max_output_tokens must be less than context_tokens")


ServerUrl = Annotated[str, AfterValidator(_server_url)]
ModelSource = Annotated[str, Field(min_length=1), AfterValidator(_model_source)]
Command = Annotated[list[str], Field(min_length=1), AfterValidator(_command)]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class WorkerSettings(Section):
    kind: Literal["ollama", "openai", "anthropic", "cli"]
    """The protocol."""
    zone: Zone
    """`local` workers see everything, so they must run inside the company."""
    url: ServerUrl | None = None
    """The server. Default: this machine's Ollama for `ollama`, the vendor's API for `anthropic`."""
    pool: list[ServerUrl] = Field(default_factory=list)
    """More servers with the same model. They serve as one with `url`, least busy first."""
    model: str = ""
    """The model's name on that server."""
    api_key_env: VariableName | None = None
    """The environment variable or systemd credential that holds the key."""
    command: Command | None = None
    """An agent CLI: prompt on stdin, answer on stdout."""
    preset: Literal["claude", "kiro", "codex"] | None = None
    """A known agent CLI, in place of `command`."""
    nested: bool | None = None
    """Skip this agent inside the bot's own service. Default: true for the `claude` preset."""
    sandbox: bool = True
    """Run the agent under bubblewrap, or refuse it. False lets it read all that Sluice can."""
    pass_env: list[VariableName] = Field(default_factory=list)
    """More environment variables or credentials to hand to an agent CLI."""
    readable: list[ConfigPath] = Field(default_factory=list)
    """Files and folders that a sandboxed agent may read, beside the system's and its own program."""
    strengths: list[str] = Field(default_factory=list)
    """What it is good at: `query`, `codegen`, `longform`, `chinese`, or a team facet."""
    vision: bool = False
    """A local `ollama` or `openai` model that can see. It is shown pictures that hold no text."""
    vendor: str | None = None
    """Workers of one vendor count as one when a team is spread. Default: the server or command."""
    context_tokens: PositiveInt | None = None
    """Prompt and answer together. Default: 8,192 in the local zone, 128,000 in the cloud."""
    max_output_tokens: PositiveInt | None = None
    """The longest answer. Default: 1,024 in the local zone, 4,096 in the cloud, at most half the context."""
    reasoning_tokens: NonNegativeInt | None = None
    """Added to that limit for a model that reasons. Default: 4,096 in the local zone, 25,000 in the cloud."""
    reasoning_effort: str | None = None
    """How hard an `openai` or `anthropic` model reasons, in the vendor's word, such as `low`."""
    input_price: NonNegativeFloat | None = None
    """US dollars for a million prompt tokens. Under a limit on spending, a cloud worker with neither price
    is charged 5 and 25. Write 0 for one that is free."""
    output_price: NonNegativeFloat | None = None
    """US dollars for a million answer tokens."""
    timeout_s: PositiveFloat | None = None
    """The longest silence before the next worker is tried. Default: 60 for a cloud API, else 300. Before the
    first word, time is added for a local model to read the prompt and for a cloud model to reason."""
    concurrency: PositiveInt | None = None
    """Calls at once on each server. Default: 16 for a cloud API, else 2."""
    tokens_per_second: PositiveFloat | None = None
    """Writing speed, until it has been observed. Default: 20 in the local zone, 60 in the cloud."""

    @property
    def urls(self) -> list[str]:
        given = [self.url, *self.pool] if self.url else self.pool
        return list(dict.fromkeys(given)) or [_DEFAULT_URLS[self.kind]]

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.reasoning_effort and self.kind not in ("openai", "anthropic"):
            raise ValueError('reasoning_effort belongs to kind = "openai" or "anthropic"')
        if self.vision and (self.zone != "local" or self.kind not in ("ollama", "openai")):
            raise ValueError('vision belongs to zone = "local" with kind = "ollama" or "openai"')
        if self.kind == "cli":
            if (self.command is None) == (self.preset is None):
                raise ValueError("an agent needs either command or preset")
            if self.url or self.pool:
                raise ValueError("an agent has no url or pool")
        elif self.command or self.preset or self.pass_env or self.readable or self.nested:
            raise ValueError('command, preset, pass_env, readable and nested belong to kind = "cli"')
        elif not (self.url or self.pool or self.kind in _DEFAULT_URLS):
            raise ValueError("give the server's url, such as http://127.0.0.1:8080/v1")
        elif not self.model and self.kind != "openai":
            raise ValueError("name the model")
        return self

    @model_validator(mode="after")
    def _leaves_room_for_a_prompt(self) -> Self:
        _require_room(self.context_tokens, self.max_output_tokens)
        return self


class EmbeddedSettings(Section):
    model: ModelSource | None = None
    """A Hugging Face model, or a local folder or GGUF file. Default: Qwen3-4B-Instruct-2507, or
    SmolLM2-1.7B-Instruct where the hub refuses that."""
    context_tokens: PositiveInt = 8_192
    """Prompt and answer together."""
    max_output_tokens: PositiveInt | None = None
    """The longest answer. Default: 1,024, or half the context if that is less."""
    timeout_s: PositiveFloat = 300
    """The longest silence before the call is given up, beyond the time needed to read the prompt."""
    concurrency: PositiveInt = 2
    """Calls at once. Each takes memory for a whole context."""
    system_ollama: bool = True
    """Use an `ollama` found on PATH. False always uses Sluice's own, which on Linux is a CPU build."""

    @model_validator(mode="after")
    def _leaves_room_for_a_prompt(self) -> Self:
        _require_room(self.context_tokens, self.max_output_tokens)
        return self


class AgentSettings(Section):
    units: list[str] = Field(default=["sluice.service", "sluice@.service"])
    """The systemd units inside which nested agents are skipped."""
