"""Convolutions that work out each distinct patch of a batch once.

Most of a video game's screen is background, and its sprites recur. Equal patches give equal
outputs, so a map can be a short table of values and, for each place, a row number. The result and
its gradient are those of the plain convolution, to rounding.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from playout.compiler.build import build
from playout.games.rule import rule

_MOST_DISTINCT = 0.7
"""With a greater share of distinct patches than this, the plain convolution is the faster."""
_EMPTY = -1
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Tiled(NamedTuple):
    """A batch of maps, in which the place (n, y, x) holds `table[places[n, y, x]]`."""

    table: Tensor
    """[U, ...] the distinct values."""
    places: Tensor
    """[N, H, W] int64."""

    def planes(self) -> Tensor:
        """Return the maps as [N, C, H, W], with channels last in memory."""
        return _gather(self.table, self.places).permute(0, 3, 1, 2)


def tiled(cells: Tensor) -> Tiled | None:
    """Return [N, H, W, C] bytes, with C a multiple of 8, tiled; None if too few of them recur."""
    found = _distinct(cells.view(torch.int64), size=1, stride=1)
    return found and Tiled(found.table.view(torch.uint8), found.places)


def convolve(maps: Tiled, weight: Tensor, bias: Tensor | None, stride: int) -> Tiled | None:
    """Convolve by a square [out, C, size, size] weight, unpadded; None if too few patches recur."""
    patches = _distinct(maps.places.unsqueeze(-1), weight.shape[-1], stride)
    if patches is None:
        return None
    inputs = _gather(maps.table, patches.table).flatten(1)
    outputs = torch.nn.functional.linear(inputs, weight.permute(0, 2, 3, 1).flatten(1), bias)
    return Tiled(outputs, patches.places)


def _gather(table: Tensor, rows: Tensor) -> Tensor:
    # In float32 whatever the precision: the background's gradient is a sum of thousands of terms.
    return table.float().index_select(0, rows.flatten()).unflatten(0, rows.shape)


def _distinct(grid: Tensor, size: int, stride: int) -> Tiled | None:
    """Return the distinct square patches of an int64 [N, H, W, C] grid, each flattened."""
    count, height, width, depth = grid.shape
    places = np.empty((count, *((side - size) // stride + 1 for side in (height, width))), np.int64)
    table = np.empty((int(_MOST_DISTINCT * places.size) + 1, size * size * depth), np.int64)
    buckets = np.full(2 ** places.size.bit_length(), _EMPTY, np.int32)
    rows = grid.contiguous().numpy().reshape(count, height, width * depth)
    found = _numberer()(rows, size, stride, depth, buckets, table, places)
    if found == len(table):
        return None
    return Tiled(torch.from_numpy(table[:found]), torch.from_numpy(places))


@rule
def number_patches(
    rows: np.ndarray,
    size: int,
    stride: int,
    depth: int,
    buckets: np.ndarray,
    table: np.ndarray,
    places: np.ndarray,
) -> int:
    """Fill `table` and `places`, and return the rows of `table` used. Give up when it is full."""
    found = 0
    for image in range(places.shape[0]):
        for y in range(places.shape[1]):
            for x in range(places.shape[2]):
                top, left = y * stride, x * stride * depth
                if image and is_unchanged(rows, image, top, left, size, size * depth):
                    places[image, y, x] = places[image - 1, y, x]
                    continue
                for line in range(size):
                    for word in range(size * depth):
                        table[found, line * size * depth + word] = rows[
                            image, top + line, left + word
                        ]
                places[image, y, x] = number = look_up(table, found, buckets)
                found += number == found
                if found == len(table):
                    return found
    return found


@rule(inline=True)
def is_unchanged(
    rows: np.ndarray, image: int, top: int, left: int, height: int, width: int
) -> bool:
    """Whether a patch equals that of the image before, as most do. This spares the hashing."""
    now, before, difference = np.uint64(image), np.uint64(image - 1), 0
    for line in range(np.uint64(top), np.uint64(top + height)):  # Unsigned, to spare sign tests.
        for word in range(np.uint64(left), np.uint64(left + width)):
            difference |= rows[now, line, word] ^ rows[before, line, word]
    return difference == 0


@rule(inline=True)
def look_up(table: np.ndarray, newest: int, buckets: np.ndarray) -> Any:
    """Return the first row of `table` that equals row `newest`, through an open hash table."""
    digest = np.uint64(0)
    for word in range(table.shape[1]):
        digest = (digest ^ (digest >> np.uint64(32)) ^ np.uint64(table[newest, word])) * _MIXER
    digest = (digest ^ (digest >> np.uint64(32))) * _MIXER
    bucket = np.int64(digest >> np.uint64(32)) & (len(buckets) - 1)
    while buckets[bucket] != _EMPTY:
        earlier, difference = np.int64(buckets[bucket]), 0
        for word in range(table.shape[1]):
            difference |= table[earlier, word] ^ table[newest, word]
        if difference == 0:
            return earlier
        bucket = (bucket + 1) & (len(buckets) - 1)
    buckets[bucket] = newest
    return newest


@functools.cache
def _numberer() -> Callable[..., int]:
    grid, table = np.zeros((1, 1, 1), np.int64), np.zeros((1, 1), np.int64)
    return build(number_patches, (grid, 1, 1, 1, np.zeros(1, np.int32), table, grid))
