"""A network's work on the few rows of a table that are in use."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from playout.learn.models.layers import linear
from playout.learn.models.vectors import Standardise

_POOL_SHARE = 0.25  # What one row adds to its table's sum.


class Embedded(NamedTuple):
    """The M rows in use of N tables."""

    shape: torch.Size  # [N, slots]
    places: Tensor  # [M] in the flattened tables
    values: Tensor  # [M, width]

    @property
    def tables(self) -> Tensor:
        return self.places // self.shape[1]

    def pooled(self) -> Tensor:
        """Return the [N, width] sums of each table's rows."""
        sums = self.values.new_zeros(self.shape[0], self.values.shape[1])
        return sums.index_add_(0, self.tables, self.values, alpha=_POOL_SHARE)


class Rows(nn.Module):
    """Embeds, and then scores, the rows of [N, slots, columns] whose first column is not 0."""

    def __init__(self, columns: int, width: int, context: int, scores: int) -> None:
        super().__init__()
        self.standardise = Standardise(columns)
        self.embed = linear(columns, width, 1.0)
        self.context = linear(context, width, 1.0)
        self.mix = linear(width, width)
        self.score = linear(width, scores, 0.01)

    def forward(self, table: Tensor) -> Embedded:
        places, rows = _in_use(table)
        return Embedded(table.shape[:2], places, self.embed(self.standardise(rows)).relu_())

    def scores(self, rows: Embedded, context: Tensor) -> Tensor:
        """Return [N, slots, scores], given a [N, context] for each table; 0 for unused rows."""
        shared = self.context(context).index_select(0, rows.tables)
        found = self.score((self.mix(rows.values) + shared).relu_())
        blank = found.new_zeros(rows.shape.numel(), found.shape[1])
        return blank.index_copy_(0, rows.places, found).unflatten(0, rows.shape)

    def update(self, table: Tensor) -> None:
        _, rows = _in_use(table)
        if len(rows):
            self.standardise.update(rows)


def _in_use(table: Tensor) -> tuple[Tensor, Tensor]:
    rows = table.flatten(0, 1)
    places = torch.nonzero(rows[:, 0]).squeeze(1)
    return places, rows.index_select(0, places).float()
