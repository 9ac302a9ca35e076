"""A network for a game with a row for each action, such as Tower Defense: it scores each row."""

from dataclasses import dataclass
from typing import Annotated, Any

from torch import Tensor, nn

from playout.batching.params import Params
from playout.common import options
from playout.common.errors import PlayoutError
from playout.common.options import Range
from playout.learn.models.layers import linear, perceptron
from playout.learn.models.rows import Rows
from playout.learn.models.vectors import Standardise

_HEAD_START = 4.0  # Of a row in use over the many that are not, in logits.


class SitesNet(nn.Module):
    @dataclass(frozen=True, kw_only=True)
    class Options(options.Options):
        """One small network, shared by all the places that can be built on."""

        width: Annotated[int, Range(1, 16_384)] = 64
        """Units in each of the two hidden layers over the whole game."""
        row_width: Annotated[int, Range(1, 4096)] = 32
        """Units in each of the two hidden layers over one site."""

    def __init__(self, params: Params, options: Options) -> None:
        super().__init__()
        layout = params.observation.dtype
        if layout.names != ("world", "sites") or layout["sites"].shape[0] != params.num_action:
            raise PlayoutError(
                "The model sites needs the defender of tower_defense, with observation=features. "
                "For another player, give --model mlp."
            )
        world, width = layout["world"].shape[0], options.width
        self.standardise = Standardise(world)
        self.sites = Rows(layout["sites"].shape[1], options.row_width, width, 1)
        self.trunk = perceptron(world, width, depth=2)
        self.value = linear(width, 1, 1.0)
        nn.init.constant_(self.sites.score.bias, _HEAD_START)  # type: ignore[arg-type]

    def forward(self, s: Any) -> tuple[Tensor, Tensor]:
        return self.decide(*self.encode(s))

    def encode(self, s: Any) -> tuple[Tensor, Tensor]:
        return self.trunk(self.standardise(s["world"])), s["sites"]

    def decide(self, hidden: Tensor, sites: Tensor) -> tuple[Tensor, Tensor]:
        return self.sites.scores(self.sites(sites), hidden).squeeze(2), self.value(hidden)

    def after_update(self, s: Any) -> None:
        self.standardise.update(s["world"])
        self.sites.update(s["sites"])
