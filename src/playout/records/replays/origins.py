"""From a pool's game to an Origin, and back. An origin names no agent, network or file to run."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

from playout.common.errors import PlayoutError
from playout.common.options import create
from playout.games import registry
from playout.games.contract import Game
from playout.games.layout import Role
from playout.games.players import AI_NN, Player, format_players, parse_players
from playout.games.registry import FAMILIES, GAMES, AnyGame
from playout.records.replays.replay import Origin


def stand_in(game: Game, player: Player) -> Player:
    """Return a script as it is, and for any other player an AI_NN that the game treats alike."""
    return player if game.is_script(player) else game.recast(player, AI_NN)


def stored_options(game: Game) -> dict[str, Any] | None:
    with contextlib.suppress(PlayoutError):
        players = format_players([stand_in(game, player) for player in game.lineup()])
        return registry.options_of(game) | {"players": players}
    return None


def is_built_in(name: str, options: Any) -> bool:
    """Whether a stored game leads to no code but Playout's own and Gymnasium's registry.

    An environment's keywords can name files, so one that has any does not count.
    """
    family, colon, member = name.partition(":")
    has_keywords = isinstance(options, dict) and options.get("env_kwargs", "{}") != "{}"
    return not has_keywords and (
        family in FAMILIES and ":" not in member if colon else name in GAMES
    )


def check_built_in(name: str, options: Any, holder: str) -> None:
    if not is_built_in(name, options):
        keywords = f" with {options['env_kwargs']}" if is_built_in(name, {}) else ""
        raise PlayoutError(
            f"This {holder} is of {name!r}{keywords}, and a stored file never decides what code "
            "runs. If you trust that, name it yourself with --game."
        )


def game_of(origin: Origin, given: AnyGame | None) -> Game:
    """Return the game to play again: `given` as it is if it is a Game, else with stored options."""
    if isinstance(given, Game):
        return given
    if given is None:
        check_built_in(origin.game, origin.options, "replay")
    if not isinstance(origin.options, dict):
        raise PlayoutError("This replay's options could not be stored: give the game as an object.")
    cls = registry.class_of(origin.game if given is None else given)
    options = {key: value for key, value in origin.options.items() if key not in cls.locations}
    _plain_players(options.get("players"))
    if options.get("list_file"):
        raise PlayoutError("This replay names records to read, which no played game does.")
    return create(cls, options, origin.game)


def seated_players(game: Game, origin: Origin, roles: Sequence[Role]) -> dict[int, Player]:
    """Return an origin's players by number, once it is certain that they fit the game."""
    numbers = sorted(set(origin.seated))
    if len(origin.seated) != game.facts.seats or len(numbers) != len(origin.players):
        raise PlayoutError(f"The replay's players do not fit the seats of {game.title}.")
    players = {}
    for number, text in zip(numbers, origin.players, strict=True):
        player = players[number] = game.checked_player(_plain_players(text)[0])
        if game.role_of(origin.seated.index(number), player) not in roles:
            raise PlayoutError(f"The replay's player '{player}' has no role in {game.title}.")
    return players


def _plain_players(text: Any) -> tuple[Player, ...]:
    if not isinstance(text, str):
        raise PlayoutError("This replay's players are not text.")
    return _parsed(text)


@functools.lru_cache(maxsize=256)
def _parsed(text: str) -> tuple[Player, ...]:
    players = parse_players(text)
    if any(player.load or player.outside_names for player in players):
        raise PlayoutError(f"A replay's players name no code or file, but these do: {text}.")
    return players
