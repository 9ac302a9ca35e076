"""A check of any game through GameContext: what the windows hold is what was really played."""

import collections
import dataclasses
import math
from typing import Any

import numpy as np

from playout.batching.context import GameContext
from playout.batching.group import Batch, Group
from playout.batching.tensors import to_array
from playout.checks.findings import Broken, CheckOptions
from playout.games.contract import Game
from playout.games.players import AI_NN
from playout.games.random_play import random_actions

_LIFE = ("id", "seat", "game_counter", "entity")


def batches_are_consistent(game: Game, options: CheckOptions) -> None:
    """through GameContext, each life's rows arrive once and in order, with all of its reward"""
    lineup = game.lineup()
    lineup = (game.recast(lineup[0], AI_NN), *lineup[1:])
    names = [player.name for player in lineup if player.type == AI_NN]
    inputs = [*_LIFE, "seq", "a", "r", "terminal", "truncated"]
    groups = {
        name: Group(input=[*_LIFE, "seq", "legal"], reply=["a"], player=name) for name in names
    }
    groups |= {f"{name}'s rows": Group(input=inputs, player=name) for name in names}
    rng = np.random.default_rng(options.seed)
    sent: dict[Any, collections.deque] = collections.defaultdict(collections.deque)
    earned: dict[Any, float] = collections.defaultdict(float)
    scores: dict[Any, float] = {}

    def act(batch: Batch) -> dict[str, np.ndarray]:
        batch = _as_arrays(batch)
        actions = random_actions(context.params_of(batch.group).action, batch["legal"], rng)
        for life, seq, action in zip(_lives(batch), batch["seq"], actions, strict=True):
            sent[life].append((seq, action.tolist()))
        return {"a": actions}

    def compare(batch: Batch) -> None:
        batch = _as_arrays(batch)
        for row, life in enumerate(_lives(batch)):
            stored = (batch["seq"][row], batch["a"][row].tolist())
            if not sent[life] or sent[life].popleft() != stored:
                raise Broken(f"{_named(life)} has a row that was not played: (seq, a) = {stored}.")
            earned[life] += float(batch["r"][row])
            if batch["terminal"][row] or batch["truncated"][row]:
                total, score = earned.pop(life), scores.pop(life, None)
                if sent.pop(life):
                    raise Broken(f"{_named(life)} was asked to act after its end.")
                if score is None or game.facts.has_raw_scores:
                    continue
                if not math.isclose(total, score, rel_tol=1e-4, abs_tol=1e-3):
                    raise Broken(f"{_named(life)} scored {score}, but its rows add up to {total}.")

    with GameContext(
        dataclasses.replace(game, players=lineup),
        groups,
        num_games=options.num_games,
        seed=options.seed,
        workers=options.workers,
        use_numpy=options.device == "cpu",
        device=options.device,
    ) as context:
        for name, group in groups.items():
            context.reg_callback(name, act if group.reply else compare)
        context.on_episodes(
            lambda ended: scores.update(zip(_lives(ended), ended["score"], strict=True))
        )
        while context.stats.decisions < options.rounds * options.num_games:
            context.run()


def _as_arrays(batch: Batch) -> Batch:
    return Batch(batch.group, batch.size, {key: to_array(value) for key, value in batch.items()})


def _lives(rows: Any) -> list[tuple[int, ...]]:
    return list(zip(*(rows[key].tolist() for key in _LIFE), strict=True))


def _named(life: tuple[int, ...]) -> str:
    return "The life with " + ", ".join(
        f"{key}={value}" for key, value in zip(_LIFE, life, strict=True)
    )
