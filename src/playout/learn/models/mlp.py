"""A multi-layer perceptron over any observation, flattened and standardised."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor, nn

from playout.batching.params import Params
from playout.common import options
from playout.common.options import Range
from playout.learn.models.heads import Heads, linear

_LEAST_VARIANCE = 1e-4
_MOST_DEVIATIONS = 8.0


class Standardise(nn.Module):
    """Subtract the mean and divide by the spread, both over all the inputs trained on so far."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.ones(width))

    def forward(self, inputs: Tensor) -> Tensor:
        scale = (self.variance + _LEAST_VARIANCE).rsqrt()
        standard = torch.addcmul(-self.mean * scale, inputs, scale)
        return standard.clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)

    def update(self, inputs: Tensor) -> None:
        self.count += 1
        share, mean = 1 / self.count, inputs.mean(0)
        variance = (inputs - mean).square_().mean(0) + (1 - share) * (mean - self.mean).square()
        self.variance.lerp_(variance, share)
        self.mean.lerp_(mean, share)


class MLP(nn.Module):
    @dataclass(frozen=True, kw_only=True)
    class Options(options.Options):
        """A multi-layer perceptron."""

        width: Annotated[int, Range(1, 16_384)] = 128
        """Units in each hidden layer."""
        depth: Annotated[int, Range(1, 64)] = 2
        """Hidden layers."""

    def __init__(self, params: Params, options: Options) -> None:
        super().__init__()
        size = math.prod(params.observation_shape) * _number_count(params.observation.dtype)
        self.standardise = Standardise(size)
        self.trunk = nn.Sequential()
        for inputs in [size] + [options.width] * (options.depth - 1):
            self.trunk.extend([linear(inputs, options.width, math.sqrt(2)), nn.ReLU(inplace=True)])
        self.heads = Heads(options.width, params)

    def forward(self, s: Any) -> tuple[Tensor, Tensor]:
        return self.heads(self.trunk(self.standardise(flat(s))))

    def after_update(self, s: Any) -> None:
        self.standardise.update(flat(s))


def flat(s: Any) -> Tensor:
    """Return [N, size] floats from an observation, or from a dict of them."""
    if isinstance(s, Mapping):
        return torch.cat([flat(s[key]) for key in sorted(s)], -1)
    return s.reshape(len(s), -1).float()


def _number_count(dtype: np.dtype) -> int:
    fields = [dtype.base[name] for name in dtype.base.names or ()]
    return math.prod(dtype.shape) * (sum(map(_number_count, fields)) or 1)
