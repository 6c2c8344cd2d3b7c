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

    def __init__(self, folder: Path, centres: Floats | None = None) -> None:
        """`centres` holds the usual output of each of `norms`.

        A few dimensions are always huge, and rounding to int8 would drown the others. So each norm takes
        its centre off, and the biases that follow put it back. Only the last norm's output changes.
        """
        self._file = folder / "model.safetensors"
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        self.depth: int = self.config["num_hidden_layers"]
        shape = (1 + 2 * self.depth, self.config["hidden_size"])
        self.centres = np.zeros(shape, np.float32) if centres is None else centres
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
        bias = np.concatenate([self.tensor(f"{part}.bias") for part in parts])
        centre = self.centres[2 * layer + (name in ("expand", "contract"))]
        # The first projection of a block reads its input, and the second is added to that input.
        return weight, bias + (weight @ centre if name in ("attend", "expand") else centre)

    def positions(self) -> Floats:
        """With the base model's first segment vector added, which every token gets."""
        segment = self.tensor("embeddings.token_type_embeddings.weight", slice(0, 1))
        return self.tensor("embeddings.position_embeddings.weight")[self._first_position :] + segment

    def norms(self) -> list[tuple[Floats, Floats]]:
        """Gains and biases: of the embeddings, then after each layer's attention and after the layer."""
        blocks = ("attention.output", "output")
        names = [f"encoder.layer.{layer}.{block}" for layer in range(self.depth) for block in blocks]
        return [
            (self.tensor(f"{name}.LayerNorm.weight"), self.tensor(f"{name}.LayerNorm.bias") - centre)
            for name, centre in zip(["embeddings", *names], self.centres, strict=True)
        ]
