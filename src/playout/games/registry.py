"""Games by name."""

import inspect
from typing import Any

from playout.common import plugins
from playout.common.errors import PlayoutError
from playout.common.options import create, values_of
from playout.games.contract import Game
from playout.games.players import format_players

GAMES = {
    "minirts": "playout.games.rts.mini.game:MiniRTS",
    "cartpole": "playout.games.cartpole:CartPole",
    "connect_four": "playout.games.connect_four:ConnectFour",
}


def game_class(name: str) -> type[Game]:
    cls = plugins.find("game", name, GAMES)
    if not (isinstance(cls, type) and issubclass(cls, Game)) or inspect.isabstract(cls):
        raise PlayoutError(f"{name} is not a subclass of playout.CompiledGame with `describe`.")
    return cls


def make(name: str, /, **options: Any) -> Game:
    """Return the game called `name`, `module:Name` or `file.py:Name`, with its options set."""
    return create(game_class(name), options, name)


def as_game(game: str | Game) -> Game:
    if not isinstance(game, str | Game):
        raise PlayoutError(f"Expected a game's name or the result of playout.make, not {game!r}.")
    return make(game) if isinstance(game, str) else game


def class_of(game: str | Game) -> type[Game]:
    return game_class(game) if isinstance(game, str) else type(as_game(game))


def name_of(cls: type[Game]) -> str:
    """Return the name that `make` takes for this game."""
    return plugins.name_of(cls, GAMES)


def options_of(game: Game) -> dict[str, Any]:
    """Return the options that `make` takes for this game, as values that JSON can hold."""
    return values_of(game) | {"players": format_players(game.lineup())}
