"""The settings file: where it is found, and what it may hold."""

import os
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt, ValidationError

from config.environment import cache_folder, config_folder, state_folder
from config.guard import GuardSettings
from config.http import HttpSettings
from config.judge import JudgeSettings
from config.routing import BudgetSettings, CompareSettings, LimitSettings, TeamSettings
from config.section import ConfigError, ConfigPath, Section
from config.telegram import TelegramSettings
from config.tools import ToolSettings
from config.workers import AgentSettings, EmbeddedSettings, ModelSource, WorkerSettings


class Settings(Section):
    state_dir: ConfigPath = Field(default_factory=state_folder)
    """The database. Default: systemd's state directory, else `~/.local/state/sluice`."""
    cache_dir: ConfigPath = Field(default_factory=cache_folder)
    """Downloaded and converted models. Default: systemd's cache directory, else `~/.cache/sluice`."""
    key_file: ConfigPath = Field(default_factory=lambda: config_folder() / "storage.key")
    """The encryption key, made on first start, outside `state_dir`. The secret `SLUICE_STORAGE_KEY`
    takes its place. Default: `~/.config/sluice/storage.key`."""
    glossary: ConfigPath | None = None
    """CSV or xlsx with the columns `term`, `kind`, `aliases`."""
    cloud_by_default: bool = False
    """The cloud switch's position for a chat that no admin has set."""
    reply_names: Literal["restore", "mask"] = "restore"
    """Whether names, hosts and addresses typed in a conversation come back in its replies."""
    idle_minutes: PositiveInt = 30
    """Silence after which a new conversation starts."""
    retention_days: PositiveInt = 30
    """How long message text, vaults and cloud payloads are kept."""
    escalate: bool = False
    """Whether `/escalate` is available in chats whose switch is at `c` or `on`. At `ask` and `mask` it is."""
    instructions: str = Field(default="", max_length=8000)
    """The company's own lines for the system prompt. They are judged like any text: names are masked, and
    level-A lines reach local models only."""
    speech_model: ModelSource = "openai/whisper-small"
    """The Whisper model for voice notes, fetched on first use: its name on huggingface.co, or a folder with
    its `config.json`, `generation_config.json`, `tokenizer.json` and `model.safetensors`."""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    """No level logs message text."""

    telegram: TelegramSettings = TelegramSettings()
    http: HttpSettings | None = None
    workers: dict[str, WorkerSettings] = Field(default_factory=dict)
    embedded: EmbeddedSettings = EmbeddedSettings()
    agents: AgentSettings = AgentSettings()
    guard: GuardSettings = GuardSettings()
    judge: JudgeSettings = JudgeSettings()
    team: TeamSettings = TeamSettings()
    compare: CompareSettings = CompareSettings()
    budget: BudgetSettings = BudgetSettings()
    limits: LimitSettings = LimitSettings()
    tools: ToolSettings = ToolSettings()

    _file: Path | None = None

    def model_post_init(self, context: Any) -> None:
        self._file = (context or {}).get("file")

    @property
    def vision_workers(self) -> list[str]:
        return [name for name, worker in self.workers.items() if worker.vision]

    @property
    def file(self) -> Path | None:
        """Where these settings were read from."""
        return self._file


def default_config_file() -> Path:
    return config_folder() / "config.toml"


def find_config_file(given: Path | None) -> Path | None:
    if named := given or os.environ.get("SLUICE_CONFIG"):
        return Path(named).expanduser()
    return default_config_file() if default_config_file().exists() else None


def load_settings(given: Path | None = None) -> Settings:
    file = find_config_file(given)
    if file is None:
        return Settings()
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        return Settings.model_validate(
            table, context={"folder": file.absolute().parent, "file": file.absolute()}
        )
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}. `sluice init` writes one.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{file} is not UTF-8. Save it as UTF-8, as TOML requires.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{file} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise ConfigError(f"{file}: {describe_invalid(error)}") from None


def describe_invalid(error: ValidationError) -> str:
    """Names each wrong field, and never its value, which may be private."""
    return "; ".join(
        ".".join(map(str, problem["loc"]))
        + ": "
        + ("unknown key" if problem["type"] == "extra_forbidden" else problem["msg"])
        for problem in error.errors()
    )
