"""Multi-step move prediction (Tian and Zhu, 2016), with a value from the records' results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from playout.common.options import Count, NonNegative, Options
from playout.learn.network import Network, minibatches


def judge_predictions(network: Network, rows: Mapping[str, Any]) -> dict[str, Tensor]:
    """Return [N] figures for each position. `loss_k` is the surprise at the k-th next move."""
    log_pi, value = network.predict_moves(rows["s"], rows["legal"])
    steps = min(log_pi.shape[1], rows["offline_a"].shape[1])
    recorded = log_pi[:, :steps].gather(-1, rows["offline_a"][:, :steps, None])
    # Ties count against the recorded move, so that an untrained network gets no credit.
    rank = (~(log_pi[:, 0] < recorded[:, 0])).sum(-1)
    return {f"loss_{k + 1}": -recorded[:, k, 0] for k in range(steps)} | {
        "top1": (rank <= 1).float(),
        "top5": (rank <= 5).float(),
        "value_loss": (value - rows["r"]).square() * (rows["r"] != 0),
    }


@dataclass(frozen=True, kw_only=True)
class Imitation(Options):
    """Predicting the moves of game records."""

    minibatch: Count = 64
    """The most rows in one optimiser step."""
    value_weight: NonNegative = 0.5
    """Weight of the squared value error, in records with a winner and about the game's komi."""
    multipred_no_backprop: bool = False
    """Measure the predictions without learning."""

    experience = "records"
    inputs = ("legal", "offline_a", "r")

    @property
    def learns(self) -> bool:
        return not self.multipred_no_backprop

    def losses(
        self, network: Network, batch: Mapping[str, Any], generator: torch.Generator
    ) -> Iterator[Mapping[str, Tensor]]:
        for rows in minibatches(batch, self.minibatch):
            terms = {name: one.mean() for name, one in judge_predictions(network, rows).items()}
            surprises = [term for name, term in terms.items() if name.startswith("loss_")]
            moves = sum(surprise / k for k, surprise in enumerate(surprises, 1))
            yield {"loss": moves + self.value_weight * terms["value_loss"]} | terms
