"""Choose where games run, when their batches go to a GPU."""

import dataclasses
import gc
import math
import sys
import time
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from playout.batching.context import GameContext
from playout.batching.group import Group
from playout.common.errors import MissingExtra
from playout.compiler.cuda.binary import NotCompiled
from playout.games.contract import Game
from playout.games.layout import Action, Continuous, Discrete
from playout.games.players import AI_NN
from playout.pools.agents import is_agent

Place = Literal["cpu", "cuda"]

_SECONDS = 0.5
_WARM_UP_BATCHES = 8
_chosen: dict[tuple[Any, ...], Place] = {}


def fits_lockstep(game: Game) -> bool:
    """Whether each game has one seat that asks, and always the same."""
    outsiders = [player.type for player in game.lineup() if not game.is_script(player)]
    has_one = outsiders == [AI_NN] and len(game.lineup()) == game.facts.seats
    return has_one and not game.facts.populations and not game.facts.shuffles_seats


def faster_place(game: Game, *, lockstep: bool, **keywords: Any) -> Place:
    """Time both places once, and say which is taken. `keywords` are those of a GameContext."""
    key = (type(game), repr(_without_checkpoints(game)), lockstep, *keywords.items())
    if key not in _chosen:
        _chosen[key], reason = _compare(game, lockstep, keywords)
        gc.collect()  # The games that were timed would hold on to the GPU's memory.
        where = "GPU" if _chosen[key] == "cuda" else "CPU"
        print(f"The games run on the {where}: {reason}", file=sys.stderr, flush=True)
    return _chosen[key]


def _compare(game: Game, lockstep: bool, keywords: dict[str, Any]) -> tuple[Place, str]:
    if not game.gpu_pool or not game.facts.needs_actions:
        return "cpu", "only compiled games can run on a GPU."
    if any(is_agent(game, player) for player in game.lineup()):
        return "cpu", "a search or an agent reads them there."
    if all(map(game.is_script, game.lineup())):
        return "cpu", "no network plays. --games_on cuda moves them."
    try:
        on_gpu = decisions_per_second(game, games_on="cuda", lockstep=lockstep, **keywords)
    except (MissingExtra, NotCompiled, MemoryError) as error:
        return "cpu", str(error)
    on_cpu = decisions_per_second(game, **keywords)
    reason = f"{on_gpu:,.0f} decisions/s on the GPU, {on_cpu:,.0f} on the CPU. See --games_on."
    return "cuda" if on_gpu > on_cpu else "cpu", reason


def decisions_per_second(
    game: Game, *, num_games: int, seconds: float | None = None, **keywords: Any
) -> float:
    """Return the rate at which random legal replies are made on the device and played."""
    game = _without_checkpoints(game)
    lineup = game.lineup()
    streams = num_games * game.facts.seats // len(lineup)
    size = streams if keywords.get("games_on") == "cuda" else math.ceil(streams / 2)
    names = [player.name for player in lineup if player.type == AI_NN]
    groups = {name: Group(batchsize=size, reply=["a"], player=name) for name in names}
    with GameContext(game, groups, num_games=num_games, **keywords) as context:
        generator = torch.Generator(keywords.get("device", "cpu")).manual_seed(0)

        def play(batches: int) -> None:
            for _ in range(batches):
                batch = context.wait()
                action = context.params_of(batch.group).action
                context.steps(batch, {"a": random_tensor(action, batch["legal"], generator)})
            context.flush()  # Waits for the games that are under way.

        play(_WARM_UP_BATCHES)
        before, began, batches = context.stats.decisions, time.perf_counter(), 2
        while (elapsed := time.perf_counter() - began) < (seconds or _SECONDS) or batches == 2:
            play(batches := min(2 * batches, 64))
        return (context.stats.decisions - before) / elapsed


def _without_checkpoints(game: Game) -> Game:
    return dataclasses.replace(game, players=[one.replace(load="") for one in game.lineup()])


def random_tensor(action: Action, legal: Tensor, generator: torch.Generator) -> Tensor:
    """Return a random legal action for each row of `legal`; of real numbers, one within range."""
    if isinstance(action, Continuous):
        inside = np.clip(0, action.low, action.high).tolist()
        return torch.stack([legal.new_full((len(legal),), x, dtype=torch.float) for x in inside], 1)
    assert isinstance(action, Discrete)
    scores = (1 - torch.rand(legal.shape, generator=generator, device=legal.device)) * legal
    choices = [part.argmax(1) for part in scores.split(action.sizes, 1)]
    return torch.stack(choices, 1).reshape(len(legal), *action.shape)
