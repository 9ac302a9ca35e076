"""bfloat16 and channels-last for a convolutional trunk, where the processor gains from them."""

import functools
from contextlib import AbstractContextManager, nullcontext
from typing import Literal

import torch
from torch import Tensor, nn

Precision = Literal["auto", "float32", "bfloat16"]
_FIRST_GPU_WITH_BFLOAT16 = 8  # Compute capability.


@functools.cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether `device` has instructions for bfloat16. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= _FIRST_GPU_WITH_BFLOAT16
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def computing_in(precision: Precision, device: torch.device) -> AbstractContextManager:
    """Return the context for a trunk's arithmetic. Weights and their updates stay float32."""
    is_narrow = has_bfloat16(device) if precision == "auto" else precision == "bfloat16"
    return torch.autocast(device.type, torch.bfloat16) if is_narrow else nullcontext()


class FastTrunk(nn.Sequential):
    """Layers over [N, C, H, W] planes, run channels-last and in `precision`.

    The result is float32, so that the heads lose nothing: PPO's ratios are differences of logits.
    """

    def __init__(self, *layers: nn.Module, precision: Precision = "auto") -> None:
        super().__init__(*layers)
        self.precision = precision

    def forward(self, planes: Tensor) -> Tensor:
        with computing_in(self.precision, planes.device):
            return super().forward(planes.contiguous(memory_format=torch.channels_last)).float()
