"""Throughput of a game: alone in its pool, and through GameContext."""

import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from playout.batching.context import GameContext
from playout.batching.group import Batch, Group
from playout.batching.tensors import to_array
from playout.common.options import Count, NumGames, Options, Range, Seed, Workers
from playout.games.contract import Game
from playout.games.players import AI_NN, AI_RANDOM, Player
from playout.games.random_play import random_actions
from playout.pools.pool import PoolOptions, open_pool

_WARM_UP_SHARE = 0.2
_STOCK = 10_000  # Places at which a batch can begin, among actions that are drawn in advance.


@dataclass(frozen=True, kw_only=True)
class SpeedOptions(Options):
    """What is timed."""

    num_games: NumGames = 4096
    """Games played side by side."""
    batchsize: Count | None = None
    """Rows in a batch. By default, half the games."""
    seconds: Annotated[float, Range(0.001)] = 3.0
    """Time for each measurement, after a warm-up."""
    seed: Seed = 0
    """Decides the games and the random actions."""
    workers: Workers | None = None
    """Threads for the games; 0 runs them in the caller. By default, one for each core."""
    device: str = "cpu"
    """Where batches of tensors are placed."""


def engine_lineup(game: Game) -> list[Player]:
    """Return the players, with AI_RANDOM in the seats that scripts do not have."""
    return [one if game.is_script(one) else game.recast(one, AI_RANDOM) for one in game.lineup()]


def context_lineup(game: Game) -> list[Player]:
    """Return the players, with an AI_NN in the first seat if there is none."""
    lineup = list(game.lineup())
    if not any(player.type == AI_NN for player in lineup):
        lineup[0] = game.recast(lineup[0], AI_NN)
    return lineup


def engine_speed(game: Game, options: SpeedOptions) -> float:
    """Return ticks or steps per second, in games between the `engine_lineup`."""
    settings = PoolOptions(
        num_games=options.num_games, seed=options.seed, workers=options.workers, keep_final=False
    )
    pool = open_pool(dataclasses.replace(game, players=engine_lineup(game)), settings)
    halves = [half for half in np.array_split(np.arange(options.num_games), 2) if len(half)]

    def play_for(seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        for half in halves:
            pool.send(half)
        while time.perf_counter() < deadline:
            pool.send(pool.receive())
        for _ in halves:
            pool.receive()

    try:
        return _rates(play_for, lambda: [pool.time_played()], options.seconds)[0]
    finally:
        pool.close()


def context_speed(game: Game, options: SpeedOptions, *, use_numpy: bool) -> tuple[float, float]:
    """Return ticks or steps, and decisions, per second. A callback plays the AI_NN at random."""
    lineup = context_lineup(game)
    size = options.batchsize or max(options.num_games * game.facts.seats // len(lineup) // 2, 1)
    names = [player.name for player in lineup if player.type == AI_NN]
    context = GameContext(
        dataclasses.replace(game, players=lineup),
        {name: Group(batchsize=size, reply=["a"], player=name) for name in names},
        num_games=options.num_games,
        seed=options.seed,
        workers=options.workers,
        use_numpy=use_numpy,
        device="cpu" if use_numpy else options.device,
    )

    def play_for(seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            context.run()
        context.flush()  # Waits for the games that are under way.

    def counts() -> list[int]:
        return [context.pool.time_played(), context.stats.decisions]

    with context:
        for name in names:
            context.reg_callback(name, random_actor(context, name, options.seed))
        played, decisions = _rates(play_for, counts, options.seconds)
    return played, decisions


def random_actor(context: GameContext, group: str, seed: int) -> Callable[[Batch], dict[str, Any]]:
    """Return a callback that costs next to nothing where every action is legal."""
    action, rng = context.params_of(group).action, np.random.default_rng(seed)
    rows = context.num_games * context.game.facts.seats
    stock = random_actions(action, np.ones((rows + _STOCK, action.mask_width), np.bool_), rng)

    def act(batch: Batch) -> dict[str, Any]:
        legal, first = to_array(batch["legal"]), int(rng.random() * _STOCK)
        if np.count_nonzero(legal) == legal.size:
            return {"a": stock[first : first + batch.size]}
        return {"a": random_actions(action, legal, rng)}

    return act


def _rates(
    play_for: Callable[[float], None], counts: Callable[[], list[int]], seconds: float
) -> list[float]:
    play_for(_WARM_UP_SHARE * seconds)
    before, began = counts(), time.perf_counter()
    play_for(seconds)
    elapsed = time.perf_counter() - began
    return [(after - first) / elapsed for first, after in zip(before, counts(), strict=True)]
