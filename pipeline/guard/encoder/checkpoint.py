"""Reads a base model's weights, whether they are laid out as BERT's or as RoBERTa's."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from pipeline.guard.encoder.adapter import Floats

# The adapter's name for each projection of a layer, and the checkpoint's matrices that it stacks.
PROJECTIONS = {
    "attend": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "expand": ("intermediate.dense",),
    "contract": ("output.dense",),
}


class Checkpoint:
    """Opens the file anew for each read, so that it is never resident all at once."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "model.safetensors"
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        is_roberta = "roberta" in self.config["model_type"]
        self._prefix = "roberta." if is_roberta else ""
        # RoBERTa counts positions from after its padding token's id.
        self._first_position = self.config["pad_token_id"] + 1 if is_roberta else 0

    def tensor(self, name: str, rows: slice = slice(None)) -> Floats:
        with safe_open(self._file, "numpy") as file:
            return np.array(file.get_slice(self._prefix + name)[rows], dtype=np.float32)

    def projection(self, layer: int, name: str) -> tuple[Floats, Floats]:
        parts = [f"encoder.layer.{layer}.{part}" for part in PROJECTIONS[name]]
        weight = np.concatenate([self.tensor(f"{part}.weight") for part in parts])
        return weight, np.concatenate([self.tensor(f"{part}.bias") for part in parts])

    def positions(self) -> Floats:
        """With the base model's first segment vector added, which every token gets."""
        segment = self.tensor("embeddings.token_type_embeddings.weight", slice(0, 1))
        return self.tensor("embeddings.position_embeddings.weight")[self._first_position :] + segment

    def norm(self, name: str) -> tuple[Floats, Floats]:
        return self.tensor(f"{name}.LayerNorm.weight"), self.tensor(f"{name}.LayerNorm.bias")
