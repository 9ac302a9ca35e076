"""The last layers, which every built-in model shares."""

import torch
from torch import Tensor, nn

from playout.batching.params import Params
from playout.games.layout import Continuous
from playout.learn.models.layers import linear


class Heads(nn.Module):
    """Linear policy and value. Continuous actions get a spread that is the same in every state."""

    value_unit: Tensor
    centre: Tensor
    radius: Tensor

    def __init__(self, width: int, params: Params) -> None:
        super().__init__()
        self.policy = linear(width, params.num_action, 0.01)  # Starts out nearly uniform.
        self.value = linear(width, 1, 1.0)
        self.register_buffer("value_unit", torch.ones(()))
        self.log_std = None
        if isinstance(params.action, Continuous):
            low, high = torch.tensor(params.action.low), torch.tensor(params.action.high)
            is_bounded = (high - low).isfinite() & (high > low)
            self.register_buffer("centre", torch.where(is_bounded, (low + high) / 2, 0.0))
            self.register_buffer("radius", torch.where(is_bounded, (high - low) / 2, 1.0))
            self.log_std = nn.Parameter(self.radius.log() - 0.5)

    def forward(self, hidden: Tensor, for_value: Tensor | None = None) -> tuple[Tensor, Tensor]:
        logits = self.policy(hidden)
        if self.log_std is not None:
            mean = self.centre + self.radius * logits
            logits = torch.cat([mean, self.log_std.expand_as(mean)], -1)
        return logits, self.value(hidden if for_value is None else for_value) * self.value_unit

    @torch.no_grad()
    def rescale_value(self, unit: Tensor) -> None:
        """Learn the value in a new unit, without changing it (van Hasselt et al., 2016).

        Were the values to grow with their unit, the returns that bootstrap from them would too.
        """
        for weights in self.value.parameters():
            weights.mul_(self.value_unit / unit)
        self.value_unit.copy_(unit)
