"""A network for frames that learns on a CPU: a fifth of the Nature network's arithmetic."""

import torch
from torch import Tensor, nn

from playout.batching.params import Params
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
from playout.learn.models.precision import FastTrunk, computing_in
from playout.learn.models.stages import Staged
from playout.learn.models.vectors import Standardise

_WIDTH = 256
_ROWS_IN_CACHE = 32  # As floats, a whole minibatch of frames would go out to memory and back.
_ROWS_FOR_STATISTICS = 128


class SmallNet(Staged):
    """Each pixel is standardised, so that the background vanishes and what moves stands out."""

    Options = FrameOptions

    def __init__(self, params: Params, options: FrameOptions) -> None:
        super().__init__()
        planes, height, width = planes_shape(params, "small", least_side=4 * CELL)
        self._grid = (height // CELL, width // CELL, planes * CELL**2)
        rows, columns, depth = self._grid
        self.standardise = Standardise(rows * columns * depth)
        self.cell, self._precision = linear(depth, 16), options.precision
        self.trunk = FastTrunk(
            convolution(16, 32, 4, 2),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            linear(32 * shrunk(rows, (4, 2)) * shrunk(columns, (4, 2)), _WIDTH),
            nn.ReLU(inplace=True),
            precision=options.precision,
        )
        self.heads = Heads(_WIDTH, params)

    def encode(self, s: Tensor) -> Tensor:
        pieces = s.split(_ROWS_IN_CACHE) if s.is_cpu else [s]
        with computing_in(self._precision, s.device):
            codes = torch.cat([self._cell_codes(piece) for piece in pieces])
        return self.trunk(codes.permute(0, 3, 1, 2))

    def after_update(self, s: Tensor) -> None:
        # An odd stride meets every game, as their number is usually even.
        self.standardise.update(self._pixels(s[:: len(s) // _ROWS_FOR_STATISTICS | 1]))

    def _cell_codes(self, s: Tensor) -> Tensor:
        return self.cell(self.standardise(self._pixels(s)).unflatten(1, self._grid)).relu()

    def _pixels(self, s: Tensor) -> Tensor:
        return as_cells(as_planes(s)).flatten(1).float().div_(BRIGHTEST)
