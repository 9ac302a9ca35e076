"""A change to any game's rules or observations changes users' results, so it must be meant.

If it is, say so in the changelog and put the new figures into the file.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from recording import WHEN

import playout
from playout.games.registry import GAMES

STORED = json.loads((Path(__file__).parents[1] / "stored" / "games.json").read_text())
OPTIONS = {"go": {"size": 9}, "mmo": {"populations": 2, "max_tick": 40}}


def weighted_sum(values):
    """It changes if any number changes, or changes its place in a row."""
    if isinstance(values, dict):
        return sum(place * weighted_sum(part) for place, part in enumerate(values.values(), 1))
    rows = values.reshape(len(values), -1).astype(float)
    return float((rows @ np.arange(1, rows.shape[1] + 1)).sum())


def figures_of(name):
    actor = playout.Group(batchsize=1024, input=["s", "legal", *WHEN], reply=["a"])
    seen, episodes, rng = {"s": 0.0, "legal": 0.0}, [], np.random.RandomState(0)

    def act(batch):
        seen.update({key: seen[key] + weighted_sum(batch[key]) for key in seen})
        action = context.params.action
        scores = np.split(
            rng.rand(*batch["legal"].shape) * batch["legal"], np.cumsum(action.sizes), 1
        )
        return {"a": np.stack([one.argmax(1) for one in scores[:-1]], 1).reshape(-1, *action.shape)}

    game = playout.make(name, **OPTIONS.get(name, {}))
    settings = {"num_games": 6, "max_episodes": 1, "cohorts": 1, "use_numpy": True}
    with playout.GameContext(game, {"actor": actor}, **settings) as context:
        context.reg_callback("actor", act)
        context.on_episodes(episodes.extend)
        while context.run():
            pass
    ended = np.sort(np.array(episodes), order=["id", "entity"])
    return seen | {key: weighted_sum(ended[key][None]) for key in ("length", "score", "outcome")}


@pytest.mark.parametrize("name", GAMES)
def test_each_game_plays_as_it_did_in_the_last_release(name):
    assert figures_of(name) == pytest.approx(STORED[name], rel=1e-7)
