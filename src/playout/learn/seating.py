"""Seat a stored network: with the settings that it trained with, in a game that it fits."""

import dataclasses
from collections.abc import Container

from playout.common.errors import PlayoutError
from playout.common.options import defaults_of, option_types
from playout.games.contract import Game
from playout.games.players import Player, learner_in
from playout.learn.checkpoint import Checkpoint
from playout.learn.prediction import check_held_out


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
    checkpoint.check_keywords(game, given)
    stored, own = checkpoint.config["options"]["game"], option_types(game.player_settings)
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


def _check_protocol(game: Game, checkpoint: Checkpoint, given: Container[str]) -> None:
    """A network may be tried under other preprocessing than its own, but never by default."""
    stored = checkpoint.config["options"]["game"]
    for field in dataclasses.fields(game):
        name, is_default = field.name, getattr(game, field.name) == field.default
        if (
            name in game.protocol
            and name not in given
            and is_default
            and stored[name] != field.default
        ):
            raise PlayoutError(
                f"{checkpoint.path} was trained with {name}={stored[name]}, and this game has the "
                f"default, {field.default}. Give {name} as an option of the evaluation."
            )
