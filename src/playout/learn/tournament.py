"""Populations from different runs and scripts in one world, compared by how long they live."""

import contextlib
import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from playout.batching.context import GameContext
from playout.batching.life_log import Actor, LifeLog
from playout.common.errors import PlayoutError
from playout.games.registry import AnyGame
from playout.learn.evaluation import evaluate
from playout.learn.intervals import clustered_error
from playout.learn.match import NoLives
from playout.learn.populations import notes_of


@dataclass(frozen=True)
class Standing:
    """One player's figures, over all of its lives. The means are None if it had none."""

    player: str
    lives: int
    survivors: int
    """Lives that their world's end cut short. They count at their age."""
    mean_length: float | None
    standard_error: float | None
    """Of `mean_length`, with the worlds of each seed as one piece of evidence; None with one."""
    median_length: float | None
    mean_return: float | None
    mean_value: float | None
    """Of the lives' mean predicted values; None for a script."""
    notes: dict[str, float]
    """The means of what the game notes of each life."""

    def __str__(self) -> str:
        if self.mean_length is None:
            return f"{'no lives':>17}  {self.player}"
        error = "" if self.standard_error is None else f"± {self.standard_error:.1f}"
        notes = "".join(f", {name} {mean:.1f}" for name, mean in self.notes.items())
        return f"{self.mean_length:9.1f} {error:<7}  {self.player}: {self.lives:,} lives{notes}"


@dataclass(frozen=True)
class Tournament:
    standings: list[Standing]
    """In the order of the players."""
    worlds: int
    time_unit: str
    lives: np.ndarray = field(repr=False, compare=False)
    """The log of each life: the fields of `on_episodes`, the game's notes and `mean_value`."""

    def to_json(self) -> dict[str, Any]:
        standings = [dataclasses.asdict(one) for one in self.standings]
        return {"worlds": self.worlds, "time_unit": self.time_unit, "standings": standings}

    def __str__(self) -> str:
        ranked = sorted(self.standings, key=lambda one: -(one.mean_length or 0))
        title = (
            f"Mean lifetime in {self.time_unit}, and its standard error, in {self.worlds:,} worlds"
        )
        return "\n".join([title, *map(str, ranked)])


def tournament(game: AnyGame, load: str | Path | None = None, **options: Any) -> Tournament:
    """Let `players` share `num_eval` worlds, and return how each did. Options are `evaluate`'s."""
    watched: list[tuple[GameContext, LifeLog]] = []

    def watch(context: GameContext, actors: Mapping[str, Actor]) -> Mapping[str, Actor]:
        if not context.game.facts.populations:
            raise PlayoutError(
                f"A tournament needs agents that are born and die; for {context.game.title}, use "
                "eval."
            )
        watched.append((context, log := LifeLog(context)))
        return {name: log.watching(actor) for name, actor in actors.items()}

    with contextlib.suppress(NoLives):
        evaluate(game, load, watch=watch, **options)
    ((context, log),) = watched
    lives, notes = log.take(), notes_of(context.game)
    # Games of one stream meet the same chance, with the players rotated.
    maps = np.stack([context.pool.streams[lives["id"]], lives["game_counter"]])
    maps = np.unique(maps, axis=1, return_inverse=True)[1].ravel()
    standings = []
    for number, player in enumerate(context.players):
        own = lives["player"] == number
        standings.append(_standing(str(player), lives[own], maps[own], notes))
    return Tournament(standings, context.stats.episodes, context.game.facts.time_unit, lives)


def _standing(player: str, lives: np.ndarray, maps: np.ndarray, notes: tuple[str, ...]) -> Standing:
    if len(lives) == 0:
        return Standing(player, 0, 0, None, None, None, None, None, {})
    values = lives["mean_value"][np.isfinite(lives["mean_value"])]
    return Standing(
        player=player,
        lives=len(lives),
        survivors=int(lives["truncated"].sum()),
        mean_length=float(lives["length"].mean()),
        standard_error=clustered_error(lives["length"], maps),
        median_length=float(np.median(lives["length"])),
        mean_return=float(lives["score"].mean()),
        mean_value=float(values.mean()) if len(values) else None,
        notes={name: float(lives[name].mean()) for name in notes},
    )
