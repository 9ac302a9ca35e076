"""What the networks for stacks of video frames share."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from playout.batching.params import Params
from playout.common.errors import PlayoutError
from playout.common.options import Options
from playout.learn.models.precision import Precision

BRIGHTEST = 255
CELL = 4
"""The side of a square of pixels. One row of it is one 32-bit word."""


@dataclass(frozen=True, kw_only=True)
class FrameOptions(Options):
    """A convolutional network over frames."""

    precision: Precision = "auto"
    """The trunk's arithmetic. auto is bfloat16 where the processor has instructions for it."""


def planes_shape(params: Params, model: str, least_side: int) -> tuple[int, int, int]:
    """Return the (planes, height, width) that `as_planes` gives, or raise if it cannot."""
    shape = params.observation_shape
    if params.observation.dtype != "u1" or len(shape) not in (3, 4) or min(shape[1:3]) < least_side:
        raise PlayoutError(
            f"The model {model} needs bytes of shape [frames, height, width], with or without a "
            f"last axis of colours, and sides of at least {least_side}; the observation is "
            f"{params.observation}."
        )
    return shape[0] * math.prod(shape[3:]), shape[1], shape[2]


def as_planes(s: Tensor) -> Tensor:
    """Return [N, frames, H, W], or [N, frames, H, W, colours], as [N, planes, H, W]."""
    return s if s.dim() == 4 else s.permute(0, 1, 4, 2, 3).flatten(1, 2)


def as_cells(planes: Tensor) -> Tensor:
    """Return [N, C, H, W] bytes as [N, H / CELL, W / CELL, C * CELL * CELL], less any margin.

    A convolution of stride CELL over the planes is one of stride 1 over these, which runs faster.
    """
    rows, columns = planes.shape[2] // CELL, planes.shape[3] // CELL
    words = planes[:, :, : rows * CELL, : columns * CELL].contiguous().view(torch.int32)
    # In two copies, which PyTorch does three times as fast as the one.
    strips = words.unflatten(2, (rows, CELL)).transpose(1, 2).flatten(2, 3)
    return strips.transpose(2, 3).contiguous().view(torch.uint8)
