"""Reads the weights of a base model that is laid out as BERT is."""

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

    def tensor(self, name: str, rows: slice = slice(None)) -> Floats:
        with safe_open(self._file, "numpy") as file:
            return np.array(file.get_slice(name)[rows], dtype=np.float32)

    def projection(self, layer: int, name: str) -> tuple[Floats, Floats]:
        parts = [f"encoder.layer.{layer}.{part}" for part in PROJECTIONS[name]]
        weight = np.concatenate([self.tensor(f"{part}.weight") for part in parts])
        return weight, np.concatenate([self.tensor(f"{part}.bias") for part in parts])

    def positions(self) -> Floats:
        """With the base model's first segment vector added, which every token gets."""
        segment = self.tensor("embeddings.token_type_embeddings.weight", slice(0, 1))
        return self.tensor("embeddings.position_embeddings.weight") + segment

    def norm(self, name: str) -> tuple[Floats, Floats]:
        return self.tensor(f"{name}.LayerNorm.weight"), self.tensor(f"{name}.LayerNorm.bias")
