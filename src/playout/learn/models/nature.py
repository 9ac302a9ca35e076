"""The network of Mnih et al. (Nature, 2015), with a policy head and a value head."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn

from playout.batching.params import Params
from playout.learn.models import patches
from playout.learn.models.frames import (
    BRIGHTEST,
    CELL,
    FrameOptions,
    as_cells,
    as_planes,
    planes_shape,
)
from playout.learn.models.heads import Heads
from playout.learn.models.layers import convolution, linear, shrunk
from playout.learn.models.precision import computing_in
from playout.learn.models.stages import Staged

_WIDTH = 512
_LEAST_SIDE = 36
_CONVOLUTIONS = ((8, 4), (4, 2), (3, 1))  # Size and stride.
_LEAST_ROWS_TO_SHARE = 4


class NatureNet(Staged):
    @dataclass(frozen=True, kw_only=True)
    class Options(FrameOptions):
        """Three convolutions and a hidden layer of 512 units."""

        share_patches: bool = True
        """On a CPU, convolve each distinct patch of a batch once. Only the speed changes."""

    def __init__(self, params: Params, options: Options) -> None:
        super().__init__()
        planes, height, width = planes_shape(params, "nature", _LEAST_SIDE)
        first, second, third = _CONVOLUTIONS
        area = shrunk(height, *_CONVOLUTIONS) * shrunk(width, *_CONVOLUTIONS)
        self._shares_patches = options.share_patches
        self.convolutions = nn.ModuleList(
            [
                convolution(planes, 32, *first),
                convolution(32, 64, *second),
                convolution(64, 64, *third),
            ]
        )
        self.hidden = linear(64 * area, _WIDTH)
        self.heads = Heads(_WIDTH, params)
        self._precision = options.precision

    def encode(self, s: Tensor) -> Tensor:
        with computing_in(self._precision, s.device):
            maps, done = self._convolve_shared(as_planes(s))
            for layer in list(self.convolutions)[done:]:
                maps = layer(maps).relu_()
            hidden = self.hidden(maps.permute(0, 2, 3, 1).flatten(1)).relu_()
        return hidden.float()

    def _convolve_shared(self, planes: Tensor) -> tuple[Tensor, int]:
        """Return the maps after as many convolutions as gain from sharing, and that number."""
        tries = self._shares_patches and planes.is_cpu and len(planes) >= _LEAST_ROWS_TO_SHARE
        maps, done = patches.tiled(as_cells(planes)) if tries else None, 0
        if maps is not None:
            maps = maps._replace(table=maps.table.float().div_(BRIGHTEST))
            for kernel in self._kernels():
                outputs = patches.convolve(maps, *kernel)
                if outputs is None:
                    break
                maps, done = outputs._replace(table=outputs.table.relu_()), done + 1
        if maps is not None and done:
            return maps.planes(), done
        return planes.contiguous(memory_format=torch.channels_last).float().div_(BRIGHTEST), 0

    def _kernels(self) -> list[tuple[Tensor, Tensor | None, int]]:
        """Return each layer's weight, bias and stride; the first's, as they apply to cells."""
        first, *others = cast(Iterable[nn.Conv2d], self.convolutions)
        over_cells = (nn.functional.pixel_unshuffle(first.weight, CELL), first.bias, 1)
        return [over_cells, *((layer.weight, layer.bias, layer.stride[0]) for layer in others)]
