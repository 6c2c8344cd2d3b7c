"""The training loop. Both models learn from each batch, and the small one from the large one too."""

import logging
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from pipeline.guard.encoder.adapter import Adapter, Calibration
from pipeline.guard.encoder.checkpoint import Checkpoint
from training.batches import Batch
from training.epochs import Epochs
from training.loss import distillation_loss, label_loss
from training.model import Network
from training.muon import Muon

logger = logging.getLogger(__name__)

_RANKS = {"small": 48, "large": 32}
_LEARNING_RATES = {"small": 2e-3, "large": 1.2e-3}
_WARM_UP = 0.04
_DISTILLATION = 0.5
# A GPU is idle with fewer lines in a step, and a CPU learns faster from more and smaller steps.
_LINES_PER_STEP = {"cuda": 32, "cpu": 4}


@dataclass(frozen=True)
class Plan:
    small_base: Path
    large_base: Path
    epochs: int
    checkpoint: Path
    """Written after each epoch. A run that finds it goes on from there."""
    start: Adapter | None = None
    """With this, training goes on from an adapter, in smaller steps."""


class Learner:
    """A network and its optimisers."""

    def __init__(self, network: Network, peak_rate: float) -> None:
        self.network, self._peak_rate = network, peak_rate
        low_rank = [each for each in network.parameters() if each.ndim == 3]
        others = [each for each in network.parameters() if each.ndim < 3]
        self._optimisers = (Muon(low_rank), torch.optim.AdamW(others, betas=(0.9, 0.98)))
        self.parts = (network, *self._optimisers)

    def learn(self, loss: Tensor, progress: float) -> None:
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for optimiser in self._optimisers:
            share = min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            optimiser.param_groups[0]["lr"] = self._peak_rate * share
            optimiser.step()


def fit(data: Epochs, plan: Plan) -> Adapter:
    """Returns an adapter whose thresholds are not set yet."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_float32_matmul_precision("high" if device == "cuda" else "highest")
    torch.manual_seed(data.seed)
    small = _learner("small", plan.small_base, plan.start, device)
    large = _learner("large", plan.large_base, plan.start, device)
    parts = (*small.parts, *large.parts)
    done = 0
    if plan.checkpoint.exists():
        done, states = torch.load(plan.checkpoint, map_location=device)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        logger.info("Going on after epoch %d, from %s", done, plan.checkpoint)

    for epoch, batches in data.batches(range(done, plan.epochs), _LINES_PER_STEP[device]):
        torch.manual_seed(data.seed * 1000 + epoch)
        losses = []
        for share, arrays in batches:
            batch = Batch(*(torch.from_numpy(array).to(device, non_blocking=True) for array in arrays))
            losses.append(_step(small, large, batch, progress=(epoch + share) / plan.epochs))
        means = torch.stack(losses).mean(dim=0).tolist()
        logger.info("Epoch %d of %d: loss %.3f (small), %.3f (large)", epoch + 1, plan.epochs, *means)
        unfinished = plan.checkpoint.with_suffix(".part")
        torch.save((epoch + 1, [part.state_dict() for part in parts]), unfinished)
        unfinished.replace(plan.checkpoint)
    return Adapter(small.network.weights(), large.network.weights(), Calibration())


def _learner(size: str, base: Path, start: Adapter | None, device: str) -> Learner:
    fast_halves = device == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
    network = Network(Checkpoint(base), _RANKS[size], torch.bfloat16 if fast_halves else torch.float32)
    if start:
        network.load(getattr(start, size))
    # The rates suit a GPU's batches. Smaller batches are noisier, by the square root of their size.
    share = (_LINES_PER_STEP[device] / _LINES_PER_STEP["cuda"]) ** 0.5 * (0.5 if start else 1)
    return Learner(network.to(device), _LEARNING_RATES[size] * share)


def _step(small: Learner, large: Learner, batch: Batch, progress: float) -> Tensor:
    taught = large.network(batch)
    large_loss = label_loss(taught, batch)
    large.learn(large_loss, progress)
    learnt = small.network(batch)
    small_loss = label_loss(learnt, batch)
    small.learn(small_loss + _DISTILLATION * distillation_loss(learnt, taught, batch), progress)
    return torch.stack([small_loss, large_loss]).detach()
