"""The forward model: from a latent state and an action to the next decision's latent state."""

import torch
from torch import Tensor, nn

from playout.batching.params import Params
from playout.games.layout import Discrete
from playout.learn.models.layers import linear

_NARROWEST, _WIDEST = 128, 1024
_SLOPE = 0.1


class Transition(nn.Module):
    """Three layers predict the change, so that an untrained model predicts almost none."""

    def __init__(self, latent_size: int, params: Params) -> None:
        super().__init__()
        self._action, width = params.action, min(max(latent_size, _NARROWEST), _WIDEST)
        self.layers = nn.Sequential(
            linear(latent_size + params.num_action, width),
            nn.LeakyReLU(_SLOPE, inplace=True),
            linear(width, width),
            nn.LeakyReLU(_SLOPE, inplace=True),
            linear(width, latent_size, 0.01),
        )

    def forward(self, latent: Tensor, action: Tensor) -> Tensor:
        """Step [..., size] latent states by actions with the same leading dimensions."""
        numbers = action.reshape(*latent.shape[:-1], -1)
        if isinstance(self._action, Discrete):
            choices = zip(numbers.unbind(-1), self._action.sizes, strict=True)
            numbers = torch.cat([nn.functional.one_hot(*choice) for choice in choices], -1)
        return latent + self.layers(torch.cat([latent, numbers.to(latent.dtype)], -1))
