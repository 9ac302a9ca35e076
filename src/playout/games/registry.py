"""Games by name."""

import inspect
import json
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium

from playout.common import plugins
from playout.common.annotations import has_annotations
from playout.common.errors import PlayoutError, unknown
from playout.common.options import create, json_object, option_types, values_of
from playout.games.contract import Game
from playout.games.outside.game import PythonGame, python_game
from playout.games.players import format_players

GAMES = {
    "minirts": "playout.games.rts.mini.game:MiniRTS",
    "capture_flag": "playout.games.rts.flag.game:CaptureFlag",
    "tower_defense": "playout.games.rts.tower.game:TowerDefense",
    "cartpole": "playout.games.cartpole:CartPole",
    "connect_four": "playout.games.connect_four:ConnectFour",
    "go": "playout.games.go.game:Go",
    "mmo": "playout.games.mmo.game:MMO",
}
FAMILIES = {
    "gym": "playout.games.outside.game:gymnasium_game",
    "atari": "playout.games.atari.game:atari_game",
}
"""For a name such as gym:CartPole-v1, the function that makes a game class from what follows."""

AnyGame = str | Game | Callable[..., Any] | Sequence[Callable[..., Any]]
"""A name, a game, a Simulator subclass, a function that makes an environment, or one for each."""


def class_of(game: AnyGame) -> type[Game]:
    if isinstance(game, Game):
        return type(game)
    found: Any = game
    if isinstance(game, str):
        family, colon, member = game.partition(":")
        if game in gymnasium.registry:
            raise PlayoutError(f"Unknown game {game!r}. For Gymnasium's, write gym:{game}.")
        if not colon and game not in GAMES:
            raise unknown(
                "game", game, [*GAMES, *(f"{name}:ID" for name in FAMILIES), "file.py:Name"]
            )
        if family in FAMILIES:
            return plugins.find("game", family, FAMILIES)(member)
        found = plugins.find("game", game, GAMES)
    if not (isinstance(found, type) and issubclass(found, Game)):
        return python_game(found)
    if inspect.isabstract(found):
        raise PlayoutError(f"The game {found.__name__} needs a method `describe`.")
    if has_annotations(found) and "__dataclass_fields__" not in vars(found):
        raise PlayoutError(f"{found.__name__} needs @dataclass(frozen=True, kw_only=True).")
    return found


def make(game: AnyGame, /, **options: Any) -> Game:
    """Return a game with its options set. A name may also be `module:Name` or `file.py:Name`.

    Options that a Python game does not have itself go to its environment.
    """
    if isinstance(game, Game) and not options:
        return game
    cls, given = class_of(game), values_of(game) if isinstance(game, Game) else {}
    own = {key: value for key, value in options.items() if key in option_types(cls)}
    if issubclass(cls, PythonGame) and len(own) < len(options):
        earlier = json_object("env_kwargs", (given | own).get("env_kwargs", {}))
        options = own | {"env_kwargs": earlier | {k: options[k] for k in options if k not in own}}
    return create(cls, given | options, name_of(cls))


def name_of(cls: type[Game]) -> str:
    """Return the name that `make` takes for this game."""
    return cls.name or plugins.name_of(cls, GAMES)


def options_of(game: Game) -> dict[str, Any]:
    """Return the options that `make` takes for this game, as values that JSON can hold."""
    options = values_of(game) | {"players": format_players(game.lineup())}
    try:
        if isinstance(game, PythonGame):
            options["env_kwargs"] = json.dumps(game.keywords)
        return json.loads(json.dumps(options))
    except TypeError as error:
        raise PlayoutError(f"The options of {game.title} cannot be stored: {error}.") from error
