"""A convolutional network for images, and for dicts and tuples that hold some."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor, nn

from playout.batching.params import Params
from playout.common import options
from playout.common.errors import PlayoutError
from playout.common.options import Range
from playout.learn.models.heads import Heads
from playout.learn.models.layers import convolution, perceptron, shrunk
from playout.learn.models.stages import Staged
from playout.learn.models.vectors import Vectors, arrays_in, layouts_in

LEAST_SIDE = 8
_LARGEST_MAP = 10  # Convolutions shrink the image until its shorter side is at most this.
_MOST_CHANNELS = 64
_LARGEST_BYTE = 255


def is_image(layout: np.dtype) -> bool:
    """[H, W] bytes, or [H, W, C] or [C, H, W] of any type."""
    has_shape = layout.ndim == 3 or (layout.ndim == 2 and layout.base == np.uint8)
    return has_shape and sorted(layout.shape)[-2] >= LEAST_SIDE


class Encoder(nn.Module):
    scale: Tensor

    def __init__(self, layout: np.dtype, channels: int, high: float) -> None:
        super().__init__()
        shape = (*layout.shape, 1)[:3]
        self._is_channels_last = shape[2] <= shape[0]
        self._are_bytes = layout.base == np.uint8
        top = min(max(high, 1), _LARGEST_BYTE) if self._are_bytes else 1
        self.register_buffer("scale", torch.tensor(1 / top))
        depth, *sides = (shape[2], *shape[:2]) if self._is_channels_last else shape
        self.layers = nn.Sequential()
        while not self.layers or min(sides) > _LARGEST_MAP:
            # A large image is first cut into patches, which costs little; then kernels overlap.
            size, stride = (
                (4, 4) if min(sides) > 48 else (4, 2) if min(sides) > _LARGEST_MAP else (3, 1)
            )
            self.layers.extend([convolution(depth, channels, size, stride), nn.ReLU(inplace=True)])
            sides = [shrunk(side, (size, stride)) for side in sides]
            depth, channels = channels, min(2 * channels, max(channels, _MOST_CHANNELS))
        self.size = depth * math.prod(sides)

    def forward(self, images: Tensor) -> Tensor:
        images = images.reshape(*(*images.shape, 1)[:4])
        images = images.permute(0, 3, 1, 2) if self._is_channels_last else images
        return self.layers(images.float() * self.scale).flatten(1)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any, **more: Any) -> None:
        """Weights that were stored without a scale were trained on bytes over 255."""
        earlier = 1 / _LARGEST_BYTE if self._are_bytes else 1.0
        state_dict.setdefault(f"{prefix}scale", torch.tensor(earlier))
        super()._load_from_state_dict(state_dict, prefix, *rest, **more)


class CNN(Staged):
    @dataclass(frozen=True, kw_only=True)
    class Options(options.Options):
        """Strided convolutions over each image, then one hidden layer over everything."""

        channels: Annotated[int, Range(1, 1024)] = 16
        """Channels of the first convolution; each later one has twice as many, up to 64."""
        width: Annotated[int, Range(1, 16_384)] = 256
        """Units in the hidden layer."""

    def __init__(self, params: Params, options: Options) -> None:
        super().__init__()
        images = {
            path: one for path, one in layouts_in(params.observation).items() if is_image(one)
        }
        if not images:
            raise PlayoutError(
                f"The model cnn needs an image; the observation is {params.observation}."
            )
        self._paths = list(images)
        high, own = float(np.max(params.observation.high)), dict(params.observation.part_highs)
        self.encoders = nn.ModuleList(
            Encoder(layout, options.channels, own.get(path, high))
            for path, layout in images.items()
        )
        self.vectors = Vectors(params.observation, skipped=self._paths)
        size = self.vectors.size + sum(encoder.size for encoder in self.encoders)  # type: ignore[misc]
        self.trunk = perceptron(size, options.width, depth=1)
        self.heads = Heads(options.width, params)

    def encode(self, s: Any) -> Tensor:
        arrays = arrays_in(s)
        codes = [
            encoder(arrays[path]) for path, encoder in zip(self._paths, self.encoders, strict=True)
        ]
        codes += [self.vectors(s)] if self.vectors.size else []
        return self.trunk(codes[0] if len(codes) == 1 else torch.cat(codes, 1))

    def after_update(self, s: Any) -> None:
        self.vectors.update(s)
