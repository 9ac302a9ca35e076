"""The names under which Gymnasium finds the built-in games. Nothing is loaded until one is made."""

import gymnasium

from playout.games.registry import GAMES


def register_games() -> None:
    for name in GAMES:
        gymnasium.register(
            f"playout/{name}-v0",
            entry_point="playout.adapters.single:PlayoutEnv",
            vector_entry_point="playout.adapters.single:vector_entry_point",
            kwargs={"game": name},
        )
