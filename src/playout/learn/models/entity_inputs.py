"""From the declaration of a set of objects to the layer that embeds it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from playout.common.errors import PlayoutError
from playout.games.entities import PRESENT, Amount, EntitySet, Grid, Label, Roster
from playout.learn.models.layers import RELU_GAIN, linear


def channel_count(declared: EntitySet) -> int:
    """A label has a channel for each value but its lowest, which a layer's bias stands for."""
    return sum(
        one.high - one.low if isinstance(one, Label) else 1 for _, one in declared.attributes
    )


def channels_of(declared: EntitySet, values: Mapping[str, Tensor]) -> Tensor:
    """Return [A, channels, B] from each attribute's [A, B]: labels one-hot, amounts 0 to 2.

    Amounts go by their root, so that one of few, such as the last meal, makes a large difference.
    """
    first = values[declared.attributes[0][0]]
    shape = (first.shape[0], channel_count(declared), first.shape[1])
    channels, filled = first.new_empty(shape, dtype=torch.float32), 0
    for key, limits in declared.attributes:
        value = values[key].float()
        _check_limits(f"{declared.name}.{key}", value, limits)
        if isinstance(limits, Label):
            labels = torch.arange(limits.low + 1.0, limits.high + 1.0, device=value.device)
            torch.eq(
                value[:, None], labels[:, None], out=channels[:, filled : filled + len(labels)]
            )
            filled += len(labels)
        else:
            shifted = value - limits.low if limits.low else value
            torch.sqrt(shifted * (4 / (limits.high - limits.low)), out=channels[:, filled])
            filled += 1
    return channels


def _check_limits(name: str, value: Tensor, limits: Amount) -> None:
    low, high = np.float32(limits.low), np.float32(limits.high)
    least, most = map(float, value.aminmax()) if value.numel() else (low, high)
    if not low <= least <= most <= high:
        wrong = most if low <= least else least
        raise PlayoutError(f"{name} holds {wrong:g}, but is declared as {limits}.")


class GridEmbedding(nn.Module):
    """A table with a vector for each cell and label, summed over the grid in one product.

    With 4 `turns`, the same table is also laid over the grid turned right, down and left.
    """

    focus: Tensor

    def __init__(self, grid: Grid, width: int, turns: int) -> None:
        super().__init__()
        self._grid, self._turns, self._width = grid, turns, width
        places = torch.cartesian_prod(*(torch.arange(size) - (size - 1) / 2 for size in grid.shape))
        self.register_buffer("focus", _focus(places), persistent=False)
        channels = channel_count(grid)
        self.table = nn.Parameter(torch.randn(width * channels, len(places)) / _GRID_GAIN)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, values: Mapping[str, Tensor]) -> Tensor:
        """Return [N, turns, width]."""
        flat = {key: value.flatten(1) for key, value in values.items()}
        table = (self.table @ self.focus).view(self._width, -1, *self._grid.shape)
        tables = torch.cat([table.rot90(-turn, (2, 3)) for turn in range(self._turns)])
        sums = channels_of(self._grid, flat).flatten(1) @ tables.flatten(1).T
        return (sums.unflatten(1, (self._turns, -1)) + self.bias).relu()


_GRID_GAIN = 6.0
_BLUR = 0.25  # Cells, for each cell of distance.


def _focus(places: Tensor) -> Tensor:
    """Return the [cells, cells] map from a table's weights to those that are used.

    Far cells are many and each matters little, so they count for less and share what they learn.
    """
    distance = places.norm(dim=1, keepdim=True)
    spread = (_BLUR * distance).clamp(min=1e-3)
    blur = (-0.5 * (torch.cdist(places, places) / spread).square()).softmax(1)
    nearness = 1 / (1 + distance)
    return blur * nearness * _GRID_GAIN / nearness.norm()


class Objects(NamedTuple):
    """The M objects that the N rosters of a batch hold. Empty rows cost nothing."""

    vectors: Tensor
    """[M, width]"""
    observers: Tensor
    """[M]: whose roster each is in."""
    rows: Tensor
    """[M]: where in it."""


def has_offsets(roster: Roster) -> bool:
    return {"row", "column"} <= dict(roster.attributes).keys()


def by_direction(values: Mapping[str, Tensor], objects: Objects) -> Tensor:
    """Return [N, 4, width]: the objects that lie up, right, down and left, the nearer the more."""
    vectors, observers, rows = objects
    down, right = (values[key][observers, rows].float() for key in ("row", "column"))
    ahead = torch.stack([-down, right, down, -right], 1).relu()
    weights = ahead / (down.square() + right.square()).clamp(min=1)[:, None]
    sums = vectors.new_zeros(len(values[PRESENT]), weights.shape[1], vectors.shape[1])
    return sums.index_add(0, observers, weights[:, :, None] * vectors[:, None])


class RosterEmbedding(nn.Module):
    """A vector for each object; for the observer, that of row 0 beside the mean of the others."""

    def __init__(self, roster: Roster, width: int) -> None:
        super().__init__()
        self._roster = roster
        self.first = linear(channel_count(roster), 2 * width, 2 * RELU_GAIN)
        self.any = linear(channel_count(roster), width)
        self.size = 3 * width

    def forward(self, values: Mapping[str, Tensor]) -> tuple[Tensor, Objects]:
        """Return the [N, size] summary, and the objects."""
        present = values[PRESENT]
        observers, rows = present.nonzero(as_tuple=True)
        places = observers * present.shape[1] + rows
        packed = {
            key: value.flatten().index_select(0, places)[None] for key, value in values.items()
        }
        channels = channels_of(self._roster, packed)[0].T
        objects = Objects(self.any(channels).relu(), observers, rows)
        is_first = rows == 0
        firsts = is_first.nonzero()[:, 0]
        own = self.first(channels.index_select(0, firsts)).relu()
        own = own.new_zeros(len(present), own.shape[1]).index_copy(0, observers[firsts], own)
        others = present[:, 1:].count_nonzero(1).clamp(min=1)
        shares = ~is_first / others.index_select(0, observers)
        mean = own.new_zeros(len(present), objects.vectors.shape[1])
        mean = mean.index_add(0, observers, objects.vectors * shares[:, None])
        return torch.cat([own, mean], 1), objects
