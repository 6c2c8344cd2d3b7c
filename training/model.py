"""A frozen base model, its low-rank changes, and the heads that the encoder's reading.py mirrors."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.guard.encoder.adapter import Weights
from pipeline.guard.encoder.checkpoint import PROJECTIONS, Checkpoint
from pipeline.guard.encoder.reading import LEVEL_OUTPUTS, TAG_OUTPUTS, TASK_OUTPUTS
from pipeline.guard.encoder.tokens import Role
from training.batches import MESSAGES_PER_LINE, Batch

_RANK = 32
_DROPOUT = 0.1


class Outputs(NamedTuple):
    level: Tensor
    """By line of the batch and message in the line, like `task`."""
    task: Tensor
    tags: Tensor
    """By line and token."""


class Projection(nn.Module):
    """One kind of projection in every layer, stacked so that the optimiser takes them all in one step."""

    def __init__(self, checkpoint: Checkpoint, name: str, precision: torch.dtype) -> None:
        super().__init__()
        layers = range(checkpoint.config["num_hidden_layers"])
        weights, biases = zip(*(checkpoint.projection(layer, name) for layer in layers), strict=True)
        self.weight, self.bias = _frozen(np.stack(weights), precision), _frozen(np.stack(biases), precision)
        depth, outputs, inputs = self.weight.shape
        self.down = nn.Parameter(torch.randn(depth, _RANK, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(depth, _RANK, outputs))

    def by_layer(self) -> list[Callable[[Tensor], Tensor]]:
        down, up = self.down.to(self.weight.dtype), self.up.to(self.weight.dtype)
        return [partial(_project, *parts) for parts in zip(self.weight, self.bias, down, up, strict=True)]


class Norm(nn.Module):
    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        super().__init__()
        self.gain, self.bias = map(_frozen, checkpoint.norm(name))
        self._epsilon = checkpoint.config["layer_norm_eps"]

    def forward(self, states: Tensor) -> Tensor:
        return functional.layer_norm(states, self.gain.shape, self.gain, self.bias, self._epsilon)


class Network(nn.Module):
    def __init__(self, checkpoint: Checkpoint, precision: torch.dtype = torch.float32) -> None:
        super().__init__()
        width, depth = checkpoint.config["hidden_size"], checkpoint.config["num_hidden_layers"]
        self._heads, self._precision = checkpoint.config["num_attention_heads"], precision
        self.words = _frozen(checkpoint.tensor("embeddings.word_embeddings.weight"))
        self.positions = _frozen(checkpoint.positions())
        self.roles = nn.Parameter(torch.zeros(len(Role), width))
        self.embedded = Norm(checkpoint, "embeddings")
        for name in PROJECTIONS:
            self.add_module(name, Projection(checkpoint, name, precision))
        self.after_attention, self.after_all = (
            nn.ModuleList(Norm(checkpoint, f"encoder.layer.{layer}.{name}") for layer in range(depth))
            for name in ("attention.output", "output")
        )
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
        return Weights({name: each.detach().numpy().copy() for name, each in self.named_parameters()})

    def load(self, weights: Weights) -> None:
        self.load_state_dict({name: torch.tensor(each) for name, each in weights.tensors.items()})

    def forward(self, batch: Batch, noise: torch.Generator | None = None) -> Outputs:
        """`noise` drives dropout, which is off without it."""
        states = self._encoded(batch, noise)
        numbers = torch.arange(MESSAGES_PER_LINE)
        member = (batch.messages[:, None, :] == numbers[:, None]) & batch.own[:, None, :]
        mean = member.float() @ states / member.sum(dim=-1, keepdim=True).clamp(min=1)
        focus = self.focus(states).permute(2, 0, 1)[:, :, None, :].masked_fill(~member, -1e9).softmax(dim=-1)
        for_level, for_task = (torch.cat([mean, shares @ states], dim=-1) for shares in focus)
        return Outputs(self.level(for_level), self.task(for_task), self.tags(states))

    def _encoded(self, batch: Batch, noise: torch.Generator | None) -> Tensor:
        def drop(states: Tensor) -> Tensor:
            if noise is None:
                return states
            return states * (torch.rand(states.shape, generator=noise) > _DROPOUT) / (1 - _DROPOUT)

        # Messages share a line of the batch, and must not see each other.
        visible = batch.messages[:, None, :, None] == batch.messages[:, None, None, :]
        mask = torch.where(visible, 0, -torch.inf).to(self._precision)
        roles = functional.one_hot(batch.roles, len(Role)).float() @ self.roles
        states = drop(self.embedded(self.words[batch.ids] + self.positions[batch.positions] + roles))
        projections = (self.get_submodule(name).by_layer() for name in PROJECTIONS)
        for layer, (attend, mix, expand, contract) in enumerate(zip(*projections, strict=True)):
            states = self.after_attention[layer](states + drop(mix(self._attention(attend(states), mask))))
            states = self.after_all[layer](states + drop(contract(functional.gelu(expand(states)))))
        return states

    def _attention(self, projected: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            each.transpose(1, 2) for each in projected.unflatten(-1, (3, self._heads, -1)).unbind(dim=2)
        )
        return functional.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2)


def _project(weight: Tensor, bias: Tensor, down: Tensor, up: Tensor, states: Tensor) -> Tensor:
    rows = states.flatten(0, 1).to(weight.dtype)
    return functional.linear(rows, weight, bias).addmm_(rows @ down.T, up).unflatten(0, states.shape[:2])


def _frozen(values: np.ndarray, precision: torch.dtype = torch.float32) -> Tensor:
    return nn.Buffer(torch.from_numpy(values).to(precision), persistent=False)
