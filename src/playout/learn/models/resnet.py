"""A residual network for board games."""

import math
from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Tensor, nn

from playout.batching.params import Params
from playout.common import options
from playout.common.errors import PlayoutError
from playout.common.options import Range
from playout.games.layout import Discrete
from playout.learn.models.heads import Heads
from playout.learn.models.layers import RELU_GAIN, convolution, linear
from playout.learn.models.precision import FastTrunk, Precision
from playout.learn.models.stages import Staged

_HIDDEN = 64
_SQUEEZED_PLANES = 8


class Block(nn.Module):
    """It starts as the identity, which does the work of batch norm at none of its cost."""

    def __init__(self, channels: int, sees_whole_board: bool) -> None:
        super().__init__()
        self.first = _convolution(channels, channels)
        self.second = _convolution(channels, channels, 0.0)
        self.summary = linear(channels, channels, 0.0) if sees_whole_board else None

    def forward(self, planes: Tensor) -> Tensor:
        inner = self.first(planes).relu_()
        change = self.second(inner)
        if self.summary is not None:
            change = change.add_(self.summary(inner.mean((2, 3)))[:, :, None, None])
        return change.add_(planes).relu_()


class PointHeads(nn.Module):
    """For one action on each point and a pass: logits come from the points themselves."""

    def __init__(self, channels: int, moves: int) -> None:
        super().__init__()
        self.points = linear(channels, moves, 0.1)
        self.whole = nn.Sequential(linear(2 * channels, _HIDDEN, 1.0), nn.ReLU(inplace=True))
        self.passes, self.value = linear(_HIDDEN, moves, 0.1), linear(_HIDDEN, 1, 0.1)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        points = planes.permute(0, 2, 3, 1).flatten(1, 2)
        whole = self.whole(torch.cat([points.mean(1), points.amax(1)], 1))
        logits = torch.cat([self.points(points), self.passes(whole)[:, None]], 1)
        return logits.transpose(1, 2), self.value(whole)


class FlatHeads(nn.Module):
    def __init__(self, channels: int, params: Params) -> None:
        super().__init__()
        size = _SQUEEZED_PLANES * math.prod(params.observation_shape[1:])
        self.squeeze = linear(channels, _SQUEEZED_PLANES)
        self.hidden, self.heads = linear(size, _HIDDEN), Heads(_HIDDEN, params)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        squeezed = self.squeeze(planes.permute(0, 2, 3, 1)).relu()
        logits, value = self.heads(self.hidden(squeezed.flatten(1)).relu())
        return logits[:, None], value


class ResNet(Staged):
    has_fixed_work = True

    @dataclass(frozen=True, kw_only=True)
    class Options(options.Options):
        """A residual network over [planes, H, W]."""

        channels: Annotated[int, Range(1, 1024)] = 32
        """Channels of each convolution."""
        blocks: Annotated[int, Range(0, 128)] = 4
        """Residual blocks of two convolutions. Every second one also sees the whole board."""
        predicted_moves: Annotated[int, Range(1, 16)] = 3
        """In Go, how many of the next moves it can learn to predict."""
        bounded_value: bool = False
        """Keep the value between -1 and 1."""
        precision: Precision = "auto"
        """The trunk's arithmetic. auto is bfloat16 where the processor has instructions for it."""

    def __init__(self, params: Params, options: Options) -> None:
        super().__init__()
        if len(params.observation_shape) != 3 or params.observation.dtype.names:
            raise PlayoutError(
                f"The model resnet needs [planes, H, W]; the observation is {params.observation}."
            )
        (planes, *sides), channels = params.observation_shape, options.channels
        self.trunk = FastTrunk(
            _convolution(planes, channels),
            nn.ReLU(inplace=True),
            *(Block(channels, number % 2 == 1) for number in range(options.blocks)),
            precision=options.precision,
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._is_bounded, self._grid = options.bounded_value, (*sides, channels)
        if params.action == Discrete(math.prod(sides) + 1):
            self.heads = PointHeads(channels, options.predicted_moves)
        else:
            self.heads = FlatHeads(channels, params)

    def predict_moves(self, s: Tensor) -> tuple[Tensor, Tensor]:
        """Return [N, moves, A] logits, and the value."""
        return self._moves(self.encode(s))

    def encode(self, s: Tensor) -> Tensor:
        planes = self.trunk(s.contiguous(memory_format=torch.channels_last).float())
        return planes.permute(0, 2, 3, 1).flatten(1)  # As it lies in memory, so without a copy.

    def decide(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        logits, value = self._moves(latent)
        return logits[:, 0], value

    def _moves(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        logits, value = self.heads(latent.unflatten(1, self._grid).permute(0, 3, 1, 2))
        return logits, value.tanh() if self._is_bounded else value


def _convolution(inputs: int, outputs: int, gain: float = RELU_GAIN) -> nn.Module:
    return convolution(inputs, outputs, 3, padding=1, gain=gain)
