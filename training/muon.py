"""The Muon optimiser (Keller Jordan and others, 2024), for stacks of wide matrices.

It steps equally far in every direction of the gradient, which learns faster here than Adam does.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from training.products import half_precision

_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.1
# The root mean square of a typical Adam step, so that both take like learning rates.
_STEP_SIZE = 0.2
# Five rounds of this polynomial bring every singular value near one.
_POLYNOMIAL = (3.4445, -4.7750, 2.0315)
_ROUNDS = 5


class Muon(torch.optim.Optimizer):
    def __init__(self, stacks: Iterable[Tensor]) -> None:
        super().__init__(stacks, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:
        [group] = self.param_groups
        for stack in group["params"]:
            if not self.state[stack]:
                self.state[stack]["velocity"] = torch.zeros_like(stack)
            velocity = self.state[stack]["velocity"].lerp_(stack.grad, 1 - _MOMENTUM)
            with half_precision():
                direction = _orthogonal(stack.grad.lerp(velocity, _MOMENTUM))
            stack.mul_(1 - group["lr"] * _WEIGHT_DECAY)
            stack.sub_(direction, alpha=group["lr"] * _STEP_SIZE * stack.shape[-1] ** 0.5)


def _orthogonal(stack: Tensor) -> Tensor:
    first, third, fifth = _POLYNOMIAL
    stack = stack / (stack.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_ROUNDS):
        square = stack @ stack.mT
        factor = torch.baddbmm(square, square, square, beta=third, alpha=fifth)
        stack = torch.baddbmm(stack, factor, stack, beta=first)
    return stack
