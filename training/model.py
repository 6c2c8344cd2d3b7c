"""A frozen base model, its low-rank changes, and the heads that the encoder's reading.py mirrors."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.guard.encoder.adapter import Floats, Weights
from pipeline.guard.encoder.checkpoint import PROJECTIONS, Checkpoint
from pipeline.guard.encoder.reading import LEVEL_OUTPUTS, TAG_OUTPUTS, TASK_OUTPUTS
from pipeline.guard.encoder.tokens import Role
from training.batches import MESSAGES_PER_LINE, Batch
from training.products import Multiply, half_precision, multiplier

_RANK = 32


class Outputs(NamedTuple):
    level: Tensor
    """By line of the batch and message in the line, like `task`."""
    task: Tensor
    tags: Tensor
    """By line and token."""


class Projection(nn.Module):
    """One kind of projection in every layer, stacked so that the optimiser takes them all in one step."""

    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        super().__init__()
        layers = range(checkpoint.depth)
        weights, biases = zip(*(checkpoint.projection(layer, name) for layer in layers), strict=True)
        self._multipliers = [multiplier(torch.from_numpy(weight)) for weight in weights]
        self.bias = _frozen(np.stack(biases))
        depth, (outputs, inputs) = len(weights), weights[0].shape
        self.down = nn.Parameter(torch.randn(depth, _RANK, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(depth, _RANK, outputs))

    def by_layer(self) -> list[Callable[[Tensor], Tensor]]:
        layers = zip(self._multipliers, self.bias, self.down, self.up, strict=True)
        return [partial(_project, *parts) for parts in layers]


class Norm(nn.Module):
    def __init__(self, gain: np.ndarray, bias: np.ndarray, epsilon: float) -> None:
        super().__init__()
        self.gain, self.bias, self._epsilon = _frozen(gain), _frozen(bias), epsilon

    def forward(self, states: Tensor) -> Tensor:
        return functional.layer_norm(states, self.gain.shape, self.gain, self.bias, self._epsilon)


class Network(nn.Module):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        width, epsilon = checkpoint.config["hidden_size"], checkpoint.config["layer_norm_eps"]
        self._heads = checkpoint.config["num_attention_heads"]
        self.words = _frozen(checkpoint.tensor("embeddings.word_embeddings.weight"))
        self.positions = _frozen(checkpoint.positions())
        self.roles = nn.Parameter(torch.zeros(len(Role), width))
        self.centres = nn.Buffer(torch.tensor(checkpoint.centres))
        self.norms = nn.ModuleList(Norm(*values, epsilon) for values in checkpoint.norms())
        for name in PROJECTIONS:
            self.add_module(name, Projection(checkpoint, name))
        self.focus = nn.Linear(width, 2)
        self.level = nn.Linear(2 * width, sum(LEVEL_OUTPUTS))
        self.task = nn.Linear(2 * width, sum(TASK_OUTPUTS))
        self.tags = nn.Linear(width, sum(TAG_OUTPUTS))
        for head in (self.focus, self.level, self.task, self.tags):
            nn.init.zeros_(head.weight)
        # Starts from "most words are harmless", or the first steps would flatten the base model to learn it.
        self.tags.bias.data[0] = 5.0
        self.tags.bias.data[TAG_OUTPUTS[0] + 1 :] = -4.0

    def weights(self) -> Weights:
        return Weights({name: each.numpy().copy() for name, each in self.state_dict().items()})

    def load(self, weights: Weights) -> None:
        self.load_state_dict({name: torch.tensor(each) for name, each in weights.tensors.items()})

    def forward(self, batch: Batch) -> Outputs:
        with half_precision():
            *_, states = self._norm_outputs(batch)
        numbers = torch.arange(MESSAGES_PER_LINE)
        member = (batch.messages[:, None, :] == numbers[:, None]) & batch.own[:, None, :]
        mean = member.float() @ states / member.sum(dim=-1, keepdim=True).clamp(min=1)
        focus = self.focus(states).permute(2, 0, 1)[:, :, None, :].masked_fill(~member, -1e9).softmax(dim=-1)
        for_level, for_task = (torch.cat([mean, shares @ states], dim=-1) for shares in focus)
        return Outputs(self.level(for_level), self.task(for_task), self.tags(states))

    @torch.no_grad()
    def mean_norm_outputs(self, batch: Batch) -> Floats:
        return np.stack([states[batch.own].mean(dim=0).numpy() for states in self._norm_outputs(batch)])

    def _norm_outputs(self, batch: Batch) -> Iterator[Tensor]:
        # Messages share a line of the batch, and must not see each other.
        visible = batch.messages[:, None, :, None] == batch.messages[:, None, None, :]
        mask = torch.where(visible, 0, -torch.inf)
        roles = functional.one_hot(batch.roles, len(Role)).float() @ self.roles
        norms = iter(self.norms)
        yield (states := next(norms)(self.words[batch.ids] + self.positions[batch.positions] + roles))
        projections = (self.get_submodule(name).by_layer() for name in PROJECTIONS)
        for attend, mix, expand, contract in zip(*projections, strict=True):
            yield (states := next(norms)(states + mix(self._attention(attend(states), mask))))
            yield (states := next(norms)(states + contract(functional.gelu(expand(states)))))

    def _attention(self, projected: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            each.transpose(1, 2) for each in projected.unflatten(-1, (3, self._heads, -1)).unbind(dim=2)
        )
        # Written out, since PyTorch's fused attention gains nothing from bfloat16 on a processor.
        scores = (query * query.shape[-1] ** -0.5) @ key.mT
        return ((scores + mask.to(scores.dtype)).softmax(dim=-1) @ value).transpose(1, 2).flatten(2)


def _project(multiply: Multiply, bias: Tensor, down: Tensor, up: Tensor, states: Tensor) -> Tensor:
    rows = states.flatten(0, 1)
    return multiply(rows).add_(bias).add_(rows @ down.T @ up).unflatten(0, states.shape[:2])


def _frozen(values: np.ndarray) -> Tensor:
    return nn.Buffer(torch.from_numpy(values), persistent=False)
