"""Defaults that work, by game, method and model. Every recipe that matches applies, in order."""

from collections.abc import Mapping
from typing import Any

from playout.common.errors import PlayoutError
from playout.games.contract import Game
from playout.games.layout import Continuous, Unchecked
from playout.learn.models.cnn import is_image
from playout.learn.models.vectors import layouts_in
from playout.learn.recipes import atari, board, general, gpu, mmo, rts

RECIPES = [
    *rts.RECIPES,
    *general.RECIPES,
    *atari.RECIPES,
    *board.RECIPES,
    *mmo.RECIPES,
    *gpu.RECIPES,
]
DECIDING_OPTIONS = ("list_file", "mcts_selection", "max_unit_cmd", "observation")
"""Those that `option_traits` reads."""


def option_traits(options: Mapping[str, Any]) -> dict[str, str]:
    """Return what recipes can ask about the options that are known before any recipe applies."""
    return {
        "records": "yes" if options.get("list_file") else "no",
        "mcts_selection": options.get("mcts_selection", "gumbel"),
        "commands": "no" if str(options.get("max_unit_cmd", 0)) == "0" else "yes",
        "observation": options.get("observation", "features"),
    }


def python_traits(game: Game) -> dict[str, str]:
    """Return what recipes can ask about a Python game."""
    role = game.role_of(0, game.lineup()[0])
    if isinstance(role.action, Unchecked):
        raise PlayoutError(f"{game.title} cannot be trained on: {Unchecked.ADVICE}")
    has_image = any(map(is_image, layouts_in(role.observation).values()))
    return {
        "kind": "python",
        "observation": "image" if has_image else "vector",
        "action": "continuous" if isinstance(role.action, Continuous) else "discrete",
    }


def recipe(choices: Mapping[str, str]) -> dict[str, Any]:
    """Return the defaults for a run. Those that none of its parts takes are ignored later."""
    defaults: dict[str, Any] = {}
    for conditions, options in RECIPES:
        if conditions.items() <= choices.items():
            defaults |= options
    return defaults
