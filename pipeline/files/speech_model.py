"""Fetches Whisper on first use, and converts it to an int8 CTranslate2 model without PyTorch."""

import hashlib
import json
import threading
from pathlib import Path
from typing import Any

from filelock import FileLock

from pipeline.progress import download_from_hub, step

FILES = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")


def converted_folder(model: str, cache_dir: Path) -> Path:
    return cache_dir.absolute() / "speech" / hashlib.sha256(model.encode()).hexdigest()[:16]


def prepare(model: str, cache_dir: Path, stop: threading.Event | None = None) -> Path:
    """`model` is a name on the hub or a folder. It blocks; setting `stop` ends a download."""
    target = converted_folder(model, cache_dir)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.parent / "lock"):
        if target.is_dir():
            return target
        source = Path(model)
        if not source.is_absolute():
            files = download_from_hub("the speech model", model, FILES, stop, cache_dir=cache_dir / "hub")
            source = files[0].parent
        # Renamed when whole, so that an interrupted conversion is never taken for a model.
        unfinished = target.with_suffix(".part")
        unfinished.mkdir(exist_ok=True)
        with step("Converting the speech model, once"):
            _convert(source, unfinished)
        return unfinished.rename(target)


def _convert(source: Path, target: Path) -> None:
    from ctranslate2.specs import WhisperSpec

    config, generation, tokenizer = (json.loads((source / name).read_bytes()) for name in FILES[:3])
    sizes = (
        config[f"{half}_{size}"] for half in ("encoder", "decoder") for size in ("layers", "attention_heads")
    )
    spec, weights = WhisperSpec(*sizes), _Weights(source / "model.safetensors")
    for name in ("conv1", "conv2"):
        layer = getattr(spec.encoder, name)
        layer.weight, layer.bias = weights.pair(f"encoder.{name}")
    for half, name in ((spec.encoder, "encoder"), (spec.decoder, "decoder")):
        half.position_encodings.encodings = weights.tensor(f"{name}.embed_positions.weight")
        weights.norm(half.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(half.layer):
            _fill_layer(layer, f"{name}.layers.{number}", weights)
    for tied in (spec.decoder.embeddings, spec.decoder.projection):
        tied.weight, tied.weight_scale = _to_int8(weights.tensor("decoder.embed_tokens.weight"))

    numbers = tokenizer["model"]["vocab"] | {
        each["content"]: each["id"] for each in tokenizer["added_tokens"]
    }
    tokens = sorted(numbers, key=numbers.__getitem__)
    # Older tokenizers leave out the timestamps, which come every 20 ms.
    tokens += [f"<|{number * 0.02:.2f}|>" for number in range(config["vocab_size"] - len(tokens))]
    spec.register_vocabulary(tokens)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.validate()
    spec.save(str(target))


def _fill_layer(layer: Any, name: str, weights: "_Weights") -> None:
    blocks: list[tuple[Any, str, tuple[str, ...]]] = [(layer.self_attention, "self_attn", ("qkv",))]
    if name.startswith("decoder"):
        blocks.append((layer.attention, "encoder_attn", ("q", "kv")))
    for block, prefix, groups in blocks:
        for linear, letters in zip(block.linear, groups, strict=False):
            weights.linear(linear, *(f"{name}.{prefix}.{letter}_proj" for letter in letters))
        weights.linear(block.linear[-1], f"{name}.{prefix}.out_proj")
        weights.norm(block.layer_norm, f"{name}.{prefix}_layer_norm")
    weights.linear(layer.ffn.linear_0, f"{name}.fc1")
    weights.linear(layer.ffn.linear_1, f"{name}.fc2")
    weights.norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")


class _Weights:
    """Opens the file anew for each read, so that it is never resident at once."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def tensor(self, name: str) -> Any:
        from safetensors import safe_open

        with safe_open(self._file, "numpy") as file:
            return file.get_tensor(f"model.{name}").astype("float32")

    def pair(self, name: str) -> tuple[Any, Any]:
        weight = self.tensor(f"{name}.weight")
        # The keys of attention have no bias.
        return weight, weight[:, 0] * 0 if name.endswith("k_proj") else self.tensor(f"{name}.bias")

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self.pair(name)

    def linear(self, spec: Any, *names: str) -> None:
        import numpy as np

        weight, spec.bias = map(np.concatenate, zip(*map(self.pair, names), strict=True))
        spec.weight, spec.weight_scale = _to_int8(weight)


def _to_int8(matrix: Any) -> tuple[Any, Any]:
    scale = 127 / abs(matrix).max(axis=1).clip(min=1e-6)
    return (matrix * scale[:, None]).round().astype("int8"), scale
