"""Training multiplies large matrices in bfloat16 where the hardware can, which is several times as fast.

PyTorch's autocast would do so for every shape, and on a CPU each new shape takes milliseconds to compile.
"""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

ROW_UNIT = 64  # Rows are padded to a multiple of this, so that few shapes occur.
LEAST_WORK = 20_000_000  # A product of fewer multiplications does not repay the conversions.


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return inputs . weight^T + bias, which is exact unless gradients are being recorded."""
    if not (
        torch.is_grad_enabled() and inputs.numel() * len(weight) >= LEAST_WORK and _has_bfloat16(inputs.device.type)
    ):
        return functional.linear(inputs, weight, bias)
    rows = inputs.flatten(0, -2).bfloat16()
    spare = -len(rows) % ROW_UNIT
    padded = functional.pad(rows, (0, 0, 0, spare)) if spare else rows
    product = functional.linear(padded, weight.bfloat16(), None if bias is None else bias.bfloat16())
    return (product[:-spare] if spare else product).float().view(*inputs.shape[:-1], -1)


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def use_mixed_precision(network: nn.Module) -> None:
    """Let the network's linear layers multiply by `linear`."""
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Linear


@cache
def _has_bfloat16(kind: str) -> bool:
    if kind == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
