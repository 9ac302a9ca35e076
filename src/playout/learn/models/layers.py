"""The layers that the built-in models are made of, with orthogonal first weights."""

import math

from torch import nn

RELU_GAIN = math.sqrt(2)


def linear(inputs: int, outputs: int, gain: float = RELU_GAIN) -> nn.Module:
    return _orthogonal(nn.Linear(inputs, outputs), gain)


def convolution(
    inputs: int,
    outputs: int,
    size: int,
    stride: int = 1,
    padding: int = 0,
    *,
    gain: float = RELU_GAIN,
) -> nn.Module:
    return _orthogonal(nn.Conv2d(inputs, outputs, size, stride, padding), gain)


def shrunk(side: int, *layers: tuple[int, int]) -> int:
    """Return what is left of a side after convolutions, each given as (size, stride)."""
    for size, stride in layers:
        side = (side - size) // stride + 1
    return side


def perceptron(inputs: int, width: int, depth: int, *, tanh: bool = False) -> nn.Sequential:
    """Return `depth` hidden layers, each with its ReLU or tanh."""
    layers = nn.Sequential()
    for size in [inputs] + [width] * (depth - 1):
        layers.extend([linear(size, width), nn.Tanh() if tanh else nn.ReLU(inplace=True)])
    return layers


def _orthogonal(layer: nn.Linear | nn.Conv2d, gain: float) -> nn.Module:
    assert layer.bias is not None
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer
