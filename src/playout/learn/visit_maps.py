"""Where the populations of a survival world go: how much they explore, and whether they part."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from playout.batching.context import GameContext
from playout.batching.life_log import Actor
from playout.common.errors import PlayoutError
from playout.games.canvas import Canvas
from playout.games.mmo.game import MMO
from playout.games.mmo.picture import draw_visits
from playout.games.mmo.world import Tile
from playout.games.registry import AnyGame, class_of
from playout.learn.evaluation import evaluate
from playout.learn.match import NoLives
from playout.pools.compiled import CompiledPool

FIXED: dict[str, Any] = {"num_eval": 1, "num_games": 1}
"""A map is of one world."""


@dataclass(frozen=True)
class VisitMap:
    tiles: np.ndarray
    """[rows, columns] the terrain at the world's end."""
    visits: np.ndarray
    """[populations, rows, columns] how often an agent was born or ended a tick there."""

    @property
    def coverage(self) -> float:
        """The share of the grass, scrub and forest that anyone has stood on."""
        is_land = np.isin(self.tiles, [Tile.GRASS, Tile.SCRUB, Tile.FOREST])
        return float((self.visits.sum(0) > 0)[is_land].mean())

    @property
    def separation(self) -> float | None:
        """How much of a visitor's population its tile tells: 0 if all mix, 1 if none shares one.

        It is their mutual information over the entropy of the population. A few long lives that
        keep to one place raise it too, so compare with populations that share a policy.
        """
        shares = self.visits / self.visits.sum()
        of_population, of_tile = _entropy(shares.sum((1, 2))), _entropy(shares.sum(0))
        if np.count_nonzero(shares.any((1, 2))) < 2:
            return None
        return (of_population + of_tile - _entropy(shares)) / of_population

    def picture(self, *, by_population: bool) -> Canvas:
        """Return the niche map, or with all populations as one, the exploration map."""
        visits = self.visits if by_population else self.visits.sum(0, keepdims=True)
        draw_visits(self.tiles, visits, canvas := Canvas())
        return canvas


def visit_map(game: AnyGame, load: str | Path | None = None, **options: Any) -> VisitMap:
    """Play one world to its end, and return where its agents went. Options are `evaluate`'s."""
    check_mappable(game)
    if fixed := FIXED.keys() & options.keys():
        raise PlayoutError(f"A map is of one world, so it takes no {min(fixed)}.")
    contexts: list[GameContext] = []

    def watch(context: GameContext, actors: Mapping[str, Actor]) -> Mapping[str, Actor]:
        contexts.append(context)
        return actors

    with contextlib.suppress(NoLives):
        evaluate(game, load, watch=watch, **options, **FIXED)
    pool = contexts[0].pool
    assert isinstance(pool, CompiledPool)
    (state,) = pool.states_of(np.arange(1))
    return VisitMap(state["tiles"], state["visits"].astype(np.int64))


def check_mappable(game: AnyGame) -> None:
    if not issubclass(class_of(game), MMO):
        raise PlayoutError("Only mmo counts the visits to its tiles.")


def _entropy(shares: np.ndarray) -> float:
    held = shares[shares > 0]
    return float(-(held * np.log(held)).sum())
