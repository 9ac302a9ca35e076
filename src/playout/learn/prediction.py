"""How well a network predicts the moves of held-out records."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import torch

from playout.batching.context import GameContext
from playout.batching.group import Batch, Group
from playout.games.go.game import Go
from playout.learn.intervals import Z, clustered_error
from playout.learn.machine import Machine
from playout.learn.match import Match
from playout.learn.methods.imitation import Imitation, judge_predictions
from playout.learn.network import Network
from playout.learn.results import Figures
from playout.learn.threads import torch_threads

_BATCH = 256


@dataclass(frozen=True)
class Prediction(Figures):
    positions: int
    records: int
    split: str
    top1: float
    interval: tuple[float, float] | None
    """The 95% interval of `top1`, which allows for positions that share a record."""
    top5: float
    losses: list[float]
    """The mean surprise, in nats, at the next move, the one after it, and so on."""
    value_loss: float | None
    """The mean squared error of the value, in records whose result is a label."""

    def __str__(self) -> str:
        spread = " (95% interval {:.1%} to {:.1%})".format(*self.interval) if self.interval else ""
        return (
            f"{self.positions:,} positions of {self.records:,} records (split {self.split})\n"
            f"top-1 {self.top1:.1%}{spread}, top-5 {self.top5:.1%}\n"
            f"loss by move ahead: {', '.join(f'{loss:.3f}' for loss in self.losses)}"
        )


def predict(game: Go, network: Network, match: Match, machine: Machine) -> Prediction:
    """Judge `num_eval` random positions, by default of the test split."""
    game = dataclasses.replace(game, split="test" if game.split == "auto" else game.split)
    slots, parts = min(match.num_eval, _BATCH), []

    @torch.no_grad()
    def judge(batch: Batch) -> None:
        rows = {key: values[batch["valid"]] for key, values in batch.items()}
        about = {key: rows[key] for key in ("game_record_idx", "r")}
        parts.append(judge_predictions(network.eval(), rows) | about)

    group = Group(batchsize=slots, input=["s", *Imitation.inputs, "game_record_idx", "valid"])
    context = GameContext(
        game,
        {"test": group},
        num_games=slots,
        seed=match.seed,
        max_episodes=match.quotas(slots),
        **machine.for_context,
    )
    with context, torch_threads(machine.torch_threads):
        context.reg_callback("test", judge)
        while context.run():
            pass
        context.flush()
    found = {key: torch.cat([part[key] for part in parts]).numpy(force=True) for key in parts[0]}
    return _summary(found, game.split)


def _summary(found: dict[str, np.ndarray], split: str) -> Prediction:
    hits, top1 = found["top1"], float(found["top1"].mean(dtype=float))
    records, labelled = found["game_record_idx"], found["r"] != 0
    margin = Z * (clustered_error(hits.astype(float), records) or 0.0)
    return Prediction(
        positions=len(hits),
        records=len(np.unique(records)),
        split=split,
        top1=top1,
        interval=(max(top1 - margin, 0.0), min(top1 + margin, 1.0)) if margin else None,
        top5=float(found["top5"].mean(dtype=float)),
        losses=[float(found[key].mean()) for key in found if key.startswith("loss_")],
        value_loss=float(found["value_loss"][labelled].mean()) if labelled.any() else None,
    )
