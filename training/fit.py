"""The training loop."""

import logging
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
from torch import Tensor

from pipeline.guard.encoder.adapter import Floats, Weights
from pipeline.guard.encoder.checkpoint import Checkpoint
from training.batches import Batch, to_batch, to_lines
from training.epochs import Epochs
from training.loss import label_loss
from training.model import Network
from training.muon import Muon
from training.rows import Row
from training.selection import Selector

logger = logging.getLogger(__name__)

_LEARNING_RATE, _LATER_LEARNING_RATE = 8e-4, 4e-4
# The heads start from zero, and have further to go.
_HEADS_FACTOR = 2.5
_WARM_UP = 0.03
_BATCHES_PER_STEP, _LINES_PER_BATCH = 2, 2
_LINES_FOR_CENTRES = 6
# After this many parts the state is saved, and rows are chosen by the model as it then is.
_PARTS_PER_ROUND = 5


@dataclass(frozen=True)
class Plan:
    base: Path
    epochs: int
    checkpoint: Path
    """Written every few minutes. A run that finds it goes on from there."""
    start: Weights | None = None
    """With this, training goes on from an adapter, in smaller steps."""


class _Learner:
    """The network and its optimisers."""

    def __init__(self, plan: Plan, data: Epochs) -> None:
        centres = plan.start.centres if plan.start else _centres(plan.base, data)
        self.network = Network(Checkpoint(plan.base, centres))
        if plan.start:
            self.network.load(plan.start)
        self._peak_rate = _LATER_LEARNING_RATE if plan.start else _LEARNING_RATE
        self._parameters = list(self.network.parameters())
        low_rank = [each for each in self._parameters if each.ndim == 3]
        others = [each for each in self._parameters if each.ndim < 3]
        self._optimisers = (Muon(low_rank), torch.optim.AdamW(others, betas=(0.9, 0.98)))

    def step(self, batches: Sequence[Batch], progress: float, cores: Executor) -> float:
        """Returns the mean of the batches' losses."""
        losses, gradients = zip(*cores.map(self._differentiate, batches), strict=True)
        for parameter, *each in zip(self._parameters, *gradients, strict=True):
            parameter.grad = sum(each) / len(each)
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0)
        share = min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        for optimiser, factor in zip(self._optimisers, (1, _HEADS_FACTOR), strict=True):
            optimiser.param_groups[0]["lr"] = self._peak_rate * factor * share
            optimiser.step()
        return sum(losses) / len(losses)

    def save(self, path: Path, parts_done: int) -> None:
        unfinished = path.with_suffix(".part")
        torch.save(
            (parts_done, [each.state_dict() for each in (self.network, *self._optimisers)]), unfinished
        )
        unfinished.replace(path)

    def restore(self, path: Path) -> int:
        """Returns how many parts were done."""
        parts_done, states = torch.load(path)
        for each, state in zip((self.network, *self._optimisers), states, strict=True):
            each.load_state_dict(state)
        return parts_done

    def _differentiate(self, arrays: Batch) -> tuple[float, tuple[Tensor, ...]]:
        batch = Batch(*map(torch.from_numpy, arrays))
        loss = label_loss(self.network(batch), batch)
        return loss.item(), torch.autograd.grad(loss, self._parameters)


def fit(data: Epochs, plan: Plan) -> Weights:
    torch.manual_seed(data.seed)
    # A core for each batch of a step: cores that share one batch spend much of their time waiting.
    torch.set_num_threads(1)
    learner, total = _Learner(plan, data), plan.epochs * data.parts_per_epoch
    done = learner.restore(plan.checkpoint) if plan.checkpoint.exists() else 0
    with ThreadPoolExecutor(_BATCHES_PER_STEP) as cores:
        for first in range(done, total, _PARTS_PER_ROUND):
            selector, losses = Selector(plan.base, learner.network.weights()), []
            for part in range(first, done := min(first + _PARTS_PER_ROUND, total)):
                steps = _steps(selector.worth_learning(data.rows(part), Random(part), cores))
                for at, batches in enumerate(steps):
                    losses.append(learner.step(batches, (part + (at + 0.5) / len(steps)) / total, cores))
            learner.save(plan.checkpoint, done)
            logger.info("%d of %d parts: loss %.3f", done, total, sum(losses) / max(len(losses), 1))
    return learner.network.weights()


def _centres(base: Path, data: Epochs) -> Floats:
    sample = to_batch(to_lines(data.rows(0))[:_LINES_FOR_CENTRES])
    return Network(Checkpoint(base)).mean_norm_outputs(Batch(*map(torch.from_numpy, sample)))


def _steps(rows: Sequence[Row]) -> list[list[Batch]]:
    lines = to_lines(rows)
    count = min(
        _BATCHES_PER_STEP * max(round(len(lines) / _LINES_PER_BATCH / _BATCHES_PER_STEP), 1), len(lines)
    )
    batches = [to_batch(lines[at::count]) for at in range(count)]
    return [batches[at : at + _BATCHES_PER_STEP] for at in range(0, count, _BATCHES_PER_STEP)]
