"""A network that commands single RTS units: it scores each unit's verbs, and each target."""

from dataclasses import dataclass
from typing import Annotated, Any

import torch
from torch import Tensor, nn

from playout.batching.params import Params
from playout.common import options
from playout.common.errors import PlayoutError
from playout.common.options import Range
from playout.games.layout import Discrete
from playout.games.rts import commands, unit_rows
from playout.games.rts.world import SIZE
from playout.learn.models.layers import linear, perceptron
from playout.learn.models.rows import Rows
from playout.learn.models.vectors import Standardise

_OTHER_OUTPUTS = (1, SIZE, SIZE, 1)  # No command; x; y; and how much a cell near home is favoured.
_CELLS_PER_LOGIT = 2.0


class UnitsNet(nn.Module):
    lines: Tensor

    @dataclass(frozen=True, kw_only=True)
    class Options(options.Options):
        """A policy of several heads for max_unit_cmd."""

        width: Annotated[int, Range(1, 16_384)] = 128
        """Units in each of the two hidden layers over the whole game."""
        row_width: Annotated[int, Range(1, 4096)] = 32
        """Units in each of the two hidden layers over one unit or target."""

    def __init__(self, params: Params, options: Options) -> None:
        super().__init__()
        layout, action = params.observation.dtype, params.action
        if layout.names != ("world", "units", "targets") or not isinstance(action, Discrete):
            raise PlayoutError("The model units needs an RTS game with max_unit_cmd above 0.")
        (slots, columns), width, rows = layout["units"].shape, options.width, options.row_width
        self._commands, world = len(action.sizes) // commands.CHOICES, layout["world"].itemsize // 4
        verbs = (action.sizes[commands.WHAT] - 1) // slots
        self.standardise = Standardise(world)
        self.units = Rows(columns, rows, width, self._commands * verbs)
        self.targets = Rows(columns, rows, width, self._commands)
        self.trunk = perceptron(world + 2 * rows, width, depth=2)
        self.others = linear(width, self._commands * sum(_OTHER_OUTPUTS), 0.01)
        self.value = linear(width, 1, 1.0)
        self.register_buffer("lines", torch.arange(SIZE).float(), persistent=False)

    def forward(self, s: Any) -> tuple[Tensor, Tensor]:
        return self.decide(*self.encode(s))

    def encode(self, s: Any) -> tuple[Tensor, Any, Any, Tensor]:
        units, targets = s["units"], s["targets"]
        own, theirs = self.units(units), self.targets(targets)
        seen = (self.standardise(s["world"].flatten(1)), own.pooled(), theirs.pooled())
        return self.trunk(torch.cat(seen, 1)), own, theirs, units

    def decide(self, hidden: Tensor, own: Any, theirs: Any, units: Tensor) -> tuple[Tensor, Tensor]:
        count = self._commands
        verbs = self.units.scores(own, hidden).unflatten(2, (count, -1)).transpose(1, 2)
        aims = self.targets.scores(theirs, hidden).transpose(1, 2)
        nothing, x, y, pull = self.others(hidden).unflatten(1, (count, -1)).split(_OTHER_OUTPUTS, 2)
        home = SIZE * units[:, 0, unit_rows.X : unit_rows.Y + 1, None, None]
        from_home = (self.lines - home).abs() / _CELLS_PER_LOGIT
        x, y = x - pull * from_home[:, 0], y - pull * from_home[:, 1]
        return torch.cat([nothing, verbs.flatten(2), aims, x, y], 2).flatten(1), self.value(hidden)

    def after_update(self, s: Any) -> None:
        self.standardise.update(s["world"].flatten(1))
        self.units.update(s["units"])
        self.targets.update(s["targets"])
