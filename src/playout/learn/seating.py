"""Seat a stored network: with the settings that it trained with, in a game that it fits."""

import dataclasses
import json
from collections.abc import Container

from playout.common.errors import PlayoutError
from playout.common.options import defaults_of, json_object, option_types
from playout.games.contract import Game
from playout.games.go.game import Go
from playout.games.outside.game import PythonGame
from playout.games.players import Player, learner_in
from playout.learn.checkpoint import Checkpoint


def as_trained(
    game: Game, seat: int, player: Player, checkpoint: Checkpoint, given: Container[str] = ()
) -> Player:
    """Return `player` with the network's settings, such as its frame skip, or raise on a misfit.

    Args:
        given: the game options that the user has named.
    """
    checkpoint.check_game(game.title)
    check_held_out(game, checkpoint)
    _check_protocol(game, checkpoint, given)
    _check_keywords(game, checkpoint, given)
    stored, own = checkpoint.game_options, option_types(game.player_settings)
    # A setting that shares its name with an option of the game falls back on that option. A run
    # that is older than the option had its default.
    usual = defaults_of(game) | stored
    shared = {
        name: usual[name] for name in own if usual.get(name) not in (None, vars(game).get(name))
    }
    trained = shared | dict(learner_in(stored["players"]).with_only(own).settings)
    player = game.checked_player(player.replace(**trained | dict(player.settings)))
    for name in game.options_seen_by(player):
        if usual[name] != vars(game)[name]:
            raise PlayoutError(
                f"{checkpoint.path} was trained with {name}={usual[name]}, and would misread what "
                f"it sees with {name}={vars(game)[name]}."
            )
    checkpoint.check_role(game, game.role_of(seat, player))
    return player


def check_held_out(game: Game, checkpoint: Checkpoint) -> None:
    """A wider test split than a network's own would hold records that it has trained on."""
    if isinstance(game, Go) and game.held_out > (before := checkpoint.game_options["held_out"]):
        raise PlayoutError(
            f"{checkpoint.path} has held_out={before}, so held_out={game.held_out} would count "
            "records that it may have trained on as unseen. For a corpus that is new to it, "
            "give --split all to `playout eval`."
        )


def _check_protocol(game: Game, checkpoint: Checkpoint, given: Container[str]) -> None:
    """A network may be tried under other preprocessing than its own, but never by default."""
    for field in dataclasses.fields(game):
        name, default = field.name, field.default
        own, trained = getattr(game, name), checkpoint.game_options.get(name, default)
        if name in game.protocol and name not in given and own == default != trained:
            raise PlayoutError(
                f"{checkpoint.path} was trained with {name}={trained}, and this game has the "
                f"default, {default}. Give {name} as an option of the evaluation."
            )


def _check_keywords(game: Game, checkpoint: Checkpoint, given: Container[str]) -> None:
    """A network may be tried in another environment than its own, but never by default."""
    if not isinstance(game, PythonGame) or ("env_kwargs" in given and not game.keywords):
        return
    trained = json_object("env_kwargs", checkpoint.game_options.get("env_kwargs", {}))
    if missing := {key: trained[key] for key in trained if key not in game.keywords}:
        raise PlayoutError(
            f"{checkpoint.path} was trained with {json.dumps(missing)}, which env_kwargs leaves "
            "out. Give each a value, or give env_kwargs as {} for the environment's defaults."
        )
