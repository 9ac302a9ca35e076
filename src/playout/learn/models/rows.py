"""A network's work on the few rows of a table that are in use."""

import math

import torch
from torch import Tensor, nn

from playout.learn.models.heads import linear
from playout.learn.models.vectors import Standardise

_POOL_SHARE = 0.25  # What one row adds to its table's sum.


class Rows(nn.Module):
    """Embeds, and then scores, the rows of [N, slots, columns] whose first column is not 0."""

    def __init__(self, columns: int, width: int, context: int, scores: int) -> None:
        super().__init__()
        self.standardise = Standardise(columns)
        self.embed = linear(columns, width, 1.0)
        self.context = linear(context, width, 1.0)
        self.mix = linear(width, width, math.sqrt(2))
        self.score = linear(width, scores, 0.01)

    def forward(self, table: Tensor) -> tuple[Tensor, Tensor]:
        """Return where the M rows in use lie in the flattened table, and their [M, width]."""
        places, rows = _in_use(table)
        return places, self.embed(self.standardise(rows)).relu_()

    def pooled(self, table: Tensor, places: Tensor, embedded: Tensor) -> Tensor:
        """Return the [N, width] sums of each table's rows."""
        sums = embedded.new_zeros(len(table), embedded.shape[1])
        return sums.index_add(0, places // table.shape[1], embedded, alpha=_POOL_SHARE)

    def scores(self, table: Tensor, places: Tensor, embedded: Tensor, context: Tensor) -> Tensor:
        """Return [N, slots, scores], given a [N, context] for each table; 0 for unused rows."""
        shared = self.context(context).index_select(0, places // table.shape[1])
        found = self.score((self.mix(embedded) + shared).relu_())
        blank = found.new_zeros(table.shape[0] * table.shape[1], found.shape[1])
        return blank.index_copy(0, places, found).unflatten(0, table.shape[:2])

    def update(self, table: Tensor) -> None:
        _, rows = _in_use(table)
        if len(rows):
            self.standardise.update(rows)


def _in_use(table: Tensor) -> tuple[Tensor, Tensor]:
    rows = table.flatten(0, 1)
    places = torch.nonzero(rows[:, 0]).squeeze(1)
    return places, rows.index_select(0, places).float()
