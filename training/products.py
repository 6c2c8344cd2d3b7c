"""Matrix products for training, in the fastest form that this processor has."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

Multiply = Callable[[Tensor], Tensor]

# Weights get seven bits, or AVX2's sums of two products would overflow.
_LARGEST_WEIGHT, _LARGEST_INPUT = 63, 127
_ZERO = 128


def half_precision() -> torch.autocast:
    """For the products that are not in int8: bfloat16, where the processor has it."""
    return torch.autocast("cpu", enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16")))


def multiplier(weight: Tensor) -> Multiply:
    """Returns `rows @ weight.T` for a frozen weight. With AVX2 it works in int8, which is twice as fast."""
    if not torch.cpu.get_capabilities().get("avx2", False):
        return partial(torch.nn.functional.linear, weight=weight)
    return partial(_BothWays.apply, _Int8(weight), _Int8(weight.T.contiguous()))


class _Int8:
    def __init__(self, weight: Tensor) -> None:
        self._scales = weight.abs().amax(dim=1).clamp(min=1e-8) / _LARGEST_WEIGHT
        rounded = (weight / self._scales[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._offsets = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, rows: Tensor) -> Tensor:
        # Each row has its own scale, since the gradients of tokens differ by orders of magnitude.
        largest = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True)).float()
        scales = largest.clamp(min=1e-20) / _LARGEST_INPUT
        rounded = (rows * (1 / scales)).add_(_ZERO + 0.5).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(rounded, 1.0, _ZERO),
            *(self._packed, self._scales, self._offsets),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        return product.mul_(scales)


class _BothWays(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: _Int8, transposed: _Int8, rows: Tensor) -> Tensor:
        context.transposed = transposed
        return weight(rows)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        return None, None, context.transposed(gradient)
