"""A model in two stages, `encode` and `decide`. Memory and a forward model go between them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from playout.batching.keys import unpack
from playout.games.layout import Observation
from playout.learn.models.vectors import arrays_in

_STAGES = {"encode", "decide"}


class Staged(nn.Module):
    """Base of the models whose `heads` need nothing but the output of `encode`."""

    heads: nn.Module

    def forward(self, s: Any) -> tuple[Tensor, Tensor]:
        return self.decide(self.encode(s))

    def encode(self, s: Any) -> Tensor:
        """Return the [N, size] latent states."""
        raise NotImplementedError

    def decide(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        return self.heads(latent)


def has_stages(model: type) -> bool:
    """A subclass that replaces only `forward` has none: its stages would leave that change out."""
    latest = next(base for base in model.__mro__ if {"forward", *_STAGES} & vars(base).keys())
    return all(hasattr(model, name) for name in _STAGES) and bool(_STAGES & vars(latest).keys())


def has_own_memory(model: type) -> bool:
    return has_stages(model) and hasattr(model, "remember")


def blank_observations(observation: Observation, rows: int) -> Any:
    """Return valid observations with which to try a model out."""
    blank = unpack(np.zeros((rows, *observation.shape), observation.dtype), torch.from_numpy)
    for path, lowest, _ in observation.categories:
        arrays_in(blank)[path].fill_(lowest)
    for declared in observation.sets:
        for key, limits in declared.attributes:
            blank[declared.name][key].fill_(limits.low)
    return blank
