"""Any observation as one vector: amounts standardised, labels one-hot."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from playout.batching.alarms import require
from playout.games.layout import TUPLE_MARK, Observation

_LEAST_VARIANCE = 1e-4
_MOST_DEVIATIONS = 8.0


class Standardise(nn.Module):
    """Subtract the mean and divide by the spread, both over all the inputs trained on so far."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.ones(width))

    def forward(self, inputs: Tensor) -> Tensor:
        scale = (self.variance + _LEAST_VARIANCE).rsqrt()
        standard = torch.addcmul(-self.mean * scale, inputs, scale)
        return standard.clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)

    def update(self, inputs: Tensor) -> None:
        self.count += 1
        share, mean = 1 / self.count, inputs.mean(0)
        variance = (inputs - mean).square_().mean(0) + (1 - share) * (mean - self.mean).square()
        self.variance.lerp_(variance, share)
        self.mean.lerp_(mean, share)


class Vectors(nn.Module):
    def __init__(self, observation: Observation, skipped: Collection[str] = ()) -> None:
        super().__init__()
        sizes = {path: math.prod(one.shape) for path, one in layouts_in(observation).items()}
        self._labels = {path: (low, count) for path, low, count in observation.categories}
        self._amounts = [path for path in sizes if path not in (*self._labels, *skipped)]
        self.standardise = Standardise(sum(sizes[path] for path in self._amounts))
        one_hot_size = sum(sizes[path] * count for path, (_, count) in self._labels.items())
        self.size = len(self.standardise.mean) + one_hot_size

    def forward(self, s: Any) -> Tensor:
        arrays = arrays_in(s)
        parts = [self.standardise(self._joined(arrays))] if self._amounts else []
        for path, (low, count) in self._labels.items():
            labels = arrays[path].reshape(len(arrays[path]), -1).long() - low
            require(
                ((labels >= 0) & (labels < count)).all(),
                "An observation lies outside its Discrete space; see `playout check`.",
            )
            labels = labels.clamp(0, count - 1)  # That error may come later.
            parts.append(nn.functional.one_hot(labels, count).flatten(1).float())
        return parts[0] if len(parts) == 1 else torch.cat(parts, 1)

    def update(self, s: Any) -> None:
        if self._amounts:
            self.standardise.update(self._joined(arrays_in(s)))

    def _joined(self, arrays: Mapping[str, Tensor]) -> Tensor:
        parts = [arrays[path].reshape(len(arrays[path]), -1).float() for path in self._amounts]
        return parts[0] if len(parts) == 1 else torch.cat(parts, 1)


def arrays_in(s: Any, path: str = "") -> dict[str, Tensor]:
    """Return the tensors of an observation by path: "" for a bare one, "board/0" inside others."""
    if isinstance(s, Tensor):
        return {path.removeprefix("/"): s}
    parts = s.items() if isinstance(s, Mapping) else enumerate(s)
    return {at: one for key, part in parts for at, one in arrays_in(part, f"{path}/{key}").items()}


def layouts_in(observation: Observation) -> dict[str, np.dtype]:
    """Return the dtype, with its shape, of each of the arrays that `arrays_in` finds."""

    def walk(base: np.dtype, shape: tuple[int, ...], path: str) -> dict[str, np.dtype]:
        if base.names is None:
            return {path.removeprefix("/"): np.dtype((base, shape))}
        found: dict[str, np.dtype] = {}
        for name in base.names:
            inner = f"{path}/{name.removeprefix(TUPLE_MARK)}"
            found |= walk(base[name].base, shape + base[name].shape, inner)
        return found

    return walk(observation.dtype, observation.shape, "")
