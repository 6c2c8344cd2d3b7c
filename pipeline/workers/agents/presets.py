"""How to run each known agent CLI as a plain text model, and how to read what it prints."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from config.workers import WorkerSettings
from pipeline.workers.answer import total
from pipeline.workers.anthropic import PROMPT_COUNTS
from pipeline.workers.protocol import WorkerError

Answer = tuple[str, object, object]
"""The text, and the tokens read and written where the agent reports them."""

_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])")


def _read_text(output: str) -> Answer:
    return _TERMINAL_CODE.sub("", output).strip(), None, None


def _read_kiro(output: str) -> Answer:
    return _read_text(output)[0].removeprefix("> "), None, None


def _read_claude(output: str) -> Answer:
    try:
        result = json.loads(output)
        if isinstance(result, list):  # With `verbose` set, every message is printed.
            result = result[-1]
        if result.get("is_error"):
            raise WorkerError("the agent reported an error")
        usage = result.get("usage") or {}
        return result["result"].strip(), total(*map(usage.get, PROMPT_COUNTS)), usage.get("output_tokens")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise WorkerError("the agent's answer is malformed") from None


@dataclass(frozen=True)
class Preset:
    command: tuple[str, ...]
    read: Callable[[str], Answer] = _read_text
    secrets: tuple[str, ...] = ()
    """Its own keys, handed on where they are set."""
    variables: Mapping[str, str] = field(default_factory=dict)
    last_arguments: tuple[str, ...] = ()


PRESETS = {
    "claude": Preset(
        (
            *("claude", "-p", "--output-format", "json", "--tools", ""),
            *("--strict-mcp-config", "--no-session-persistence", "--disable-slash-commands"),
            *("--settings", '{"disableAllHooks": true}'),
        ),
        _read_claude,
        secrets=("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"),
        # Each would add files to the prompt, behind the egress gate: `@path`, instructions and memories.
        variables={
            f"CLAUDE_CODE_DISABLE_{what}": "1" for what in ("ATTACHMENTS", "CLAUDE_MDS", "AUTO_MEMORY")
        },
    ),
    # Even with no tool trusted, it replaces `@/any/path` in a message with that file.
    "kiro": Preset(
        ("kiro-cli", "chat", "--no-interactive", "--trust-tools=", "--wrap", "never"),
        _read_kiro,
        secrets=("KIRO_API_KEY",),
    ),
    "codex": Preset(
        (
            *("codex", "exec", "--ephemeral", "--skip-git-repo-check"),
            *("--sandbox", "read-only", "--color", "never"),
        ),
        secrets=("CODEX_API_KEY",),
        last_arguments=("-",),
    ),
}


def preset_of(worker: WorkerSettings) -> Preset:
    return PRESETS[worker.preset] if worker.preset else Preset(tuple(worker.command or ()))


def command_of(worker: WorkerSettings) -> list[str]:
    preset = preset_of(worker)
    model = ("--model", worker.model) if worker.preset and worker.model else ()
    return [*preset.command, *model, *preset.last_arguments]
