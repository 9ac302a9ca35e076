"""A batch as it travels: without its padding, its empty `final_s` and its repeated frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.batching.group import VALID, Batch
from playout.learn.network import each
from playout.pools.ray.history import Stacks


class Sparse:
    """An array that is zero outside the rows of a mask."""

    def __init__(self, array: np.ndarray, mask: np.ndarray) -> None:
        self._mask, self._rows = mask, array[mask]

    def whole(self) -> np.ndarray:
        array = np.zeros((*self._mask.shape, *self._rows.shape[1:]), self._rows.dtype)
        array[self._mask] = self._rows
        return array


class Film:
    """[T, B] stacks of frames."""

    def __init__(self, array: np.ndarray) -> None:
        self._first, self._later = array[0], list(map(Stacks.of, array[1:], array))

    def whole(self) -> np.ndarray:
        rows = [self._first]
        for stacks in self._later:
            rows.append(stacks.after(rows[-1]))
        return np.stack(rows)


def packed(batch: Batch, *, has_history: bool) -> Batch:
    """`has_history`: it holds windows, whose `s` are stacks of frames."""
    masks = dict.fromkeys(batch.keys() - {VALID}, batch[VALID]) if VALID in batch else {}
    if "final_s" in batch and {"terminal", "truncated"} <= batch.keys():
        masks["final_s"] = batch["terminal"] | batch["truncated"]
    arrays = dict(batch)
    for key, mask in masks.items():
        arrays[key] = each(batch[key], lambda array, mask=mask: Sparse(array, mask))  # type: ignore[misc]
    if has_history and "s" not in masks:
        arrays["s"] = Film(batch["s"])
    return Batch(batch.group, batch.size, arrays)


def unpacked(batch: Batch) -> Batch:
    arrays = each(batch, lambda one: one if isinstance(one, np.ndarray) else one.whole())
    return Batch(batch.group, batch.size, arrays)


def columns(batch: Batch, chosen: slice | np.ndarray, axis: int) -> Batch:
    """Return some of the windows or rows, which lie along `axis`."""
    arrays = each(batch, lambda array: array[(slice(None),) * axis + (chosen,)])
    return Batch(batch.group, len(np.arange(batch.size)[chosen]), arrays)


def joined(batches: Sequence[Batch], axis: int) -> Batch:
    """The result has memory of its own, as what Ray delivers is read-only."""

    def join(parts: Sequence[Any]) -> Any:
        if isinstance(parts[0], dict):
            return {key: join([part[key] for part in parts]) for key in parts[0]}
        if isinstance(parts[0], tuple):
            return tuple(map(join, zip(*parts, strict=True)))
        return np.concatenate(_padded(parts) if axis else parts, axis)

    return Batch(batches[0].group, sum(batch.size for batch in batches), join(batches))


def _padded(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Batches of lives are as long as their longest."""
    length = max(map(len, parts))
    return [
        part
        if len(part) == length
        else np.concatenate([part, np.zeros((length - len(part), *part.shape[1:]), part.dtype)])
        for part in parts
    ]


@dataclass
class Shipment:
    """All that a worker did in one call."""

    batches: list[Batch]
    episodes: list[np.ndarray]
    episodes_per_game: float
    """Since the run began, for the curricula of whoever comes next."""
    seconds: float
