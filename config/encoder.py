"""Settings for the encoder judge."""

from pathlib import Path

from pydantic import ValidationInfo, field_validator

from config.section import ConfigPath, Section

SHIPPED_ADAPTER = Path(__file__).parent / "adapter" / "judge.safetensors"
LARGE_BASE = "FacebookAI/xlm-roberta-base"
WELL_KNOWN = SHIPPED_ADAPTER.with_name("well-known")


class EncoderSettings(Section):
    enabled: bool = True
    """Whether the encoder reads each message. When it is off, `[judge.llm]` is required."""
    base: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """The small model, which reads every message: its name on huggingface.co, or a folder with its
    `config.json`, `model.safetensors` and `sentencepiece.bpe.model`."""
    large_base: str | None = None
    """The large model, which reads what the small one is unsure of, given in the same way. Default:
    `FacebookAI/xlm-roberta-base`; but none where `base` is a folder, and the small model is then strict."""
    adapter: ConfigPath | None = None
    """An adapter trained on the company's own examples. Default: the one that ships with Sluice."""
    strict: bool = False
    """Keeps more messages local and masks more readily: fewer leaks, less use of the cloud."""

    @property
    def large_base_in_use(self) -> str | None:
        """A machine that was given one model as a folder may have no network to fetch the other."""
        return self.large_base or (None if Path(self.base).is_absolute() else LARGE_BASE)

    @field_validator("base", "large_base")
    @classmethod
    def _prefer_folder_beside_config_file(cls, base: str | None, info: ValidationInfo) -> str | None:
        if base is None:
            return None
        folder = Path((info.context or {}).get("folder", ".")) / Path(base).expanduser()
        return str(folder.absolute()) if folder.is_dir() else base
