"""The names under which Gymnasium finds the built-in games. Nothing is loaded until one is made."""

import gymnasium

from playout.games.registry import GAMES

MANY_AGENTS = {"mmo"}
"""No seat of these lasts a whole episode, so only PettingZoo can serve them."""


def register_games() -> None:
    for name in sorted(GAMES.keys() - MANY_AGENTS):
        gymnasium.register(
            f"playout/{name}-v0",
            entry_point="playout.adapters.single:PlayoutEnv",
            vector_entry_point="playout.adapters.single:vector_entry_point",
            kwargs={"game": name},
        )
