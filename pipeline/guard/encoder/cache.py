"""Fetches the base model and keeps its converted forms, so that only the first start needs a network."""

import hashlib
import logging
import shutil
from pathlib import Path

from filelock import FileLock
from safetensors import SafetensorError

from config.section import ConfigError
from pipeline.guard.encoder.adapter import Weights
from pipeline.guard.encoder.tokens import VOCABULARY_FILE, Tokenizer
from pipeline.progress import download_from_hub, step

logger = logging.getLogger(__name__)

BASE_FILES = ("config.json", "model.safetensors", VOCABULARY_FILE)
# Changes whenever `convert` would write something else for the same input.
_LAYOUT = b"2"


def fetch_base(base: str, cache_dir: Path) -> Path:
    """The folder that holds the base model, downloaded if `base` is a name on the hub."""
    folder = Path(base) if Path(base).is_dir() or Path(base).is_absolute() else _download(base, cache_dir)
    if missing := [name for name in BASE_FILES if not (folder / name).is_file()]:
        raise ConfigError(f"The judge's model {base} lacks {', '.join(missing)}. Copy them into a folder.")
    return folder


def converted_model(base: str, weights: Weights | None, cache_dir: Path) -> Path:
    """The folder that holds the int8 model with the weights merged in, made if it is not there yet."""
    target = cache_dir / "encoder" / _fingerprint(base, weights)
    if target.is_dir():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.parent / "lock"):
            if not target.is_dir():
                folder = fetch_base(base, cache_dir)
                with step(f"Converting {Path(base).name} to {'judge' if weights else 'rank tools'}, once"):
                    _build(folder, weights, target)
    except OSError as error:
        raise ConfigError(
            f"Cannot store the encoder in {cache_dir}: {error.strerror}. It needs 2.2 GB in cache_dir."
        ) from None
    return target


def _download(name: str, cache_dir: Path) -> Path:
    try:
        return download_from_hub("the judge's model", name, BASE_FILES, cache_dir=cache_dir / "hub")[0].parent
    except Exception as error:  # The hub's client passes on the errors of several libraries.
        raise ConfigError(
            f"Cannot download {name} from huggingface.co ({type(error).__name__}). Check the name and the "
            f"network, or set judge.encoder.base and large_base to folders with {', '.join(BASE_FILES)}."
        ) from None


def _build(base: Path, weights: Weights | None, target: Path) -> None:
    from pipeline.guard.encoder.convert import convert

    logger.info("Converting the encoder", extra={"target": str(target)})
    # Renamed when whole, so that an interrupted conversion is never taken for a model.
    unfinished = target.with_suffix(".part")
    unfinished.mkdir(exist_ok=True)
    try:
        Tokenizer(base)
        convert(base, weights, unfinished)
    except (KeyError, ValueError, RuntimeError, SafetensorError):
        raise ConfigError(
            f"The model in {base} is damaged, or is not the one that the adapter was trained on. "
            "Check base, large_base and adapter under [judge.encoder]."
        ) from None
    shutil.copyfile(base / VOCABULARY_FILE, unfinished / VOCABULARY_FILE)
    unfinished.rename(target)


def _fingerprint(base: str, weights: Weights | None) -> str:
    digest = hashlib.sha256(_LAYOUT + base.encode())
    for _, tensor in sorted(weights.tensors.items()) if weights else ():
        digest.update(tensor.tobytes())
    return digest.hexdigest()[:16]
