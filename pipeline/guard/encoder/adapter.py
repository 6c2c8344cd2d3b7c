"""The adapter file: each model's low-rank changes and heads, and the thresholds set for the pair."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from config.section import ConfigError
from pipeline.guard.verdict import Intent, Kind

Floats = NDArray[np.float32]

# The order of the heads' outputs. The tag head puts "not private" before the kinds.
INTENTS: tuple[Intent, ...] = get_args(Intent)
TAGGED_KINDS = (
    Kind.PERSON,
    Kind.ORG,
    Kind.PROJECT,
    Kind.HOST,
    Kind.ADDRESS,
    Kind.EMAIL,
    Kind.PHONE,
    Kind.ID,
    Kind.SECRET,
)
ACTS: tuple[Intent, ...] = ("calendar", "tool")
_FORMAT = "3"
_SCALE = ".scale"


class Thresholds(BaseModel, frozen=True):
    """The probabilities at which the judge acts."""

    local: float = 0.5
    """Of level A: a text with no span stays local."""
    local_with_span: float = 0.5
    """Of level A: a text with a span stays local."""
    span: float = 0.5
    """Of a token being private: it is masked, though the text as a whole reads as harmless."""
    person: float = 0.5
    """The same, for a person's name."""
    span_if_private: float = 0.5
    """The same, in a text that reads as private or is masked anyway."""


class Calibration(BaseModel, frozen=True):
    normal: Thresholds = Thresholds()
    strict: Thresholds = Thresholds()


@dataclass(frozen=True)
class Weights:
    """What training adds to one base model."""

    tensors: dict[str, Floats]

    @property
    def centres(self) -> Floats:
        """As `Checkpoint` takes them. The changes were trained on the model that they centre."""
        return self.tensors["centres"]

    def weight_change(self, layer: int, projection: str) -> Floats:
        change: Floats = self.tensors[f"{projection}.up"][layer].T @ self.tensors[f"{projection}.down"][layer]
        return change

    def head(self, name: str, inputs: Floats) -> Floats:
        # Not `@`, which wakes BLAS threads that go on spinning and take a core from other messages.
        weighted: Floats = np.einsum("...i,oi->...o", inputs, self.tensors[f"{name}.weight"])
        return weighted + self.tensors[f"{name}.bias"]

    def heads_only(self) -> Self:
        """All that is needed once the low-rank changes are merged into the model."""
        return type(self)({name: each for name, each in self.tensors.items() if not _is_low_rank(name)})


@dataclass(frozen=True)
class Adapter:
    small: Weights
    large: Weights | None
    calibration: Calibration

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                names, metadata = file.keys(), file.metadata() or {}
                stored = {name: file.get_tensor(name).astype(np.float32) for name in names}
                calibration = Calibration.model_validate_json(metadata.get("calibration", ""))
        except (OSError, SafetensorError, ValidationError):
            raise ConfigError(
                f"Cannot read {path} as an adapter. Set judge.encoder.adapter to a file that "
                "`python -m training.train` wrote, or remove the setting."
            ) from None
        if metadata.get("format") != _FORMAT:
            raise ConfigError(
                f"{path} was trained for another version of Sluice. Your example files are still valid: run "
                f"`python -m training.train YOUR_EXAMPLES --output {path}`, or remove judge.encoder.adapter."
            )
        small, large = _unpacked(stored, "small."), _unpacked(stored, "large.")
        return cls(small, large if large.tensors else None, calibration)

    def write(self, path: Path) -> None:
        metadata = {"format": _FORMAT, "calibration": self.calibration.model_dump_json()}
        large = _packed(self.large, "large.") if self.large else {}
        save_file(_packed(self.small, "small.") | large, path, metadata=metadata)


def to_int8(rows: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Returns the rounded rows, and what each was multiplied by."""
    scale = 127 / np.abs(rows).max(axis=-1).clip(min=1e-6)
    return np.rint(rows * scale[..., None]).astype(np.int8), scale


def _is_low_rank(name: str) -> bool:
    return name.endswith((".up", ".down"))


def _packed(weights: Weights, prefix: str) -> dict[str, NDArray[np.generic]]:
    """Low-rank changes are stored in eight bits, like the model that they are merged into."""
    packed: dict[str, NDArray[np.generic]] = {}
    for name, tensor in weights.tensors.items():
        if _is_low_rank(name):
            packed[name], packed[name + _SCALE] = to_int8(tensor)
        else:
            packed[name] = tensor
    return {prefix + name: tensor for name, tensor in packed.items()}


def _unpacked(stored: dict[str, Floats], prefix: str) -> Weights:
    tensors = {
        name.removeprefix(prefix): tensor / stored[name + _SCALE][..., None] if _is_low_rank(name) else tensor
        for name, tensor in stored.items()
        if name.startswith(prefix) and not name.endswith(_SCALE)
    }
    return Weights(tensors)
