"""Settings for the encoder judge."""

from pathlib import Path

from pydantic import ValidationInfo, field_validator

from config.section import ConfigPath, Section

SHIPPED_ADAPTER = Path(__file__).parent / "adapter" / "judge.safetensors"
WELL_KNOWN = SHIPPED_ADAPTER.with_name("well-known")


class EncoderSettings(Section):
    enabled: bool = True
    """Whether the encoder reads each message. When it is off, `[judge.llm]` is required."""
    base: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """The model that the adapter was trained on: its name on huggingface.co, or a folder with its
    `config.json`, `model.safetensors` and `sentencepiece.bpe.model`."""
    adapter: ConfigPath | None = None
    """An adapter trained on the company's own examples. Default: the one that ships with Sluice."""
    strict: bool = False
    """Keeps more messages local and masks more readily: fewer leaks, less use of the cloud."""

    @field_validator("base")
    @classmethod
    def _prefer_folder_beside_config_file(cls, base: str, info: ValidationInfo) -> str:
        folder = Path((info.context or {}).get("folder", ".")) / Path(base).expanduser()
        return str(folder.absolute()) if folder.is_dir() else base
