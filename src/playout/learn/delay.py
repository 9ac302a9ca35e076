"""Playing from old observations, which is how a forward model is judged."""

from dataclasses import dataclass
from typing import Annotated, Any

import torch
from torch import Tensor

from playout.common.errors import PlayoutError
from playout.common.options import Options, Range
from playout.learn import distributions
from playout.learn.carried import Visit
from playout.learn.network import Network, Prediction, as_rows


@dataclass(frozen=True, kw_only=True)
class Delay(Options):
    """Late observations, for every AI_NN."""

    delay_T: Annotated[int, Range(0, 1000)] = 0
    """Play from the observation of this many decisions ago, rolled on by the forward model."""
    delay_baseline: bool = False
    """Do not roll it on, and so just act late. This needs no forward model."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delay_baseline and not self.delay_T:
            raise PlayoutError("delay_baseline needs delay_T.")


class DelayLine:
    """What a life has seen but may not use yet, the newest first. It starts full of the first view.

    The entries are latent states, which follow each action. In the baseline they are the model's
    outputs, which do not.
    """

    def __init__(self, network: Network, delay: Delay) -> None:
        network.refuse_memory("delay_T")
        self._network, self._length, self._rolls = network, delay.delay_T, not delay.delay_baseline
        if self._rolls:
            network.require_forward_model("delay_T without delay_baseline")
        outputs = distributions.logit_count(network.params.action) + 1
        self.width = self._length * (network.latent_size if self._rolls else outputs)

    def predict(self, s: Any, legal: Tensor, visit: Visit) -> tuple[Prediction, Tensor]:
        """Return what the oldest entry says under the present mask, and the other entries."""
        network, rows = self._network, as_rows(s, legal)
        if self._rolls:
            newest = network.model.encode(rows)[:, None]
        else:
            newest = torch.column_stack(network.model(rows)).float()[:, None]
        waiting = visit.values.unflatten(1, (self._length, -1))
        line = torch.cat([newest, torch.where(visit.is_first[:, None, None], newest, waiting)], 1)
        oldest = line[:, -1]
        outputs = network.model.decide(oldest) if self._rolls else (oldest[:, :-1], oldest[:, -1])
        return network.masked(outputs, legal), line[:, :-1]

    def follow(self, line: Tensor, action: Tensor) -> Tensor:
        """Return the [B, width] that a life carries to its next decision."""
        if self._rolls:
            actions = action.reshape(len(line), 1, -1).expand(-1, self._length, -1)
            line = self._network.imagine(line, actions)
        return line.flatten(1)
