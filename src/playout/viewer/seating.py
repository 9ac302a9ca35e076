"""Who a person plays against, and in which seat."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated

from playout.common.errors import PlayoutError
from playout.common.options import Options, Range
from playout.games.contract import CompiledGame, Game
from playout.games.players import AI_MCTS, AI_NN, AI_RANDOM, Player, parse_players
from playout.games.rts.game import RTSGame
from playout.viewer.controls import Clicks, Controls, Orders

PERSON = "you"


@dataclass(frozen=True, kw_only=True)
class Sitting(Options):
    """Your place in the game."""

    seat: Annotated[int, Range(0)] = 0
    """Which seat is yours. In a game of turns, seat 0 moves first."""
    opponent: str | None = None
    """One player, as in type=AI_SIMPLE,fs=20. By default --load's network, a search or a script."""
    speed: Annotated[float, Range(1, 1000)] = 30.0
    """Ticks a second in an RTS game."""


def seated(game: Game, sitting: Sitting, load: str | None) -> CompiledGame:
    """Return the game with the person in one seat, and the opponent in every other."""
    facts = game.facts
    if not isinstance(game, CompiledGame) or facts.populations or not facts.needs_actions:
        raise PlayoutError(f"{game.title} cannot be played: that needs compiled rules and a seat.")
    if sitting.seat >= facts.seats:
        raise PlayoutError(
            f"{game.title} has the seats 0 to {facts.seats - 1}, not {sitting.seat}."
        )
    if facts.seats == 1 and (load or sitting.opponent):
        raise PlayoutError(f"{game.title} has one seat, so there is no opponent.")
    person = Player(AI_NN, name=PERSON)
    if isinstance(game, RTSGame):
        person = person.replace(fs=1, max_unit_cmd=int(game.vocabulary is not None))
    opponent = _opponent(game, sitting, load).replace(name="")
    players = [person if seat == sitting.seat else opponent for seat in range(facts.seats)]
    game = dataclasses.replace(game, players=players)
    controls_of(game, sitting.seat)
    return game


def controls_of(game: CompiledGame, seat: int) -> Controls:
    if isinstance(game, RTSGame) and game.vocabulary is not None:
        return Orders(game, game.vocabulary, seat)
    role = game.role_of(seat, game.lineup()[seat])
    return Clicks(role, is_real_time=isinstance(game, RTSGame))


def _opponent(game: CompiledGame, sitting: Sitting, load: str | None) -> Player:
    if sitting.opponent is None and load is None:
        return _usual_opponent(game, sitting.seat)
    given = parse_players(sitting.opponent or Player(AI_NN))
    if len(given) > 1:
        raise PlayoutError(f"opponent is one player, not {len(given)}.")
    player = given[0]
    if load is not None:
        leaves = {"leaves": "network"} if player.type == AI_MCTS else {}
        return player.replace(load=load, **leaves)
    if player.needs_network and not player.load:
        raise PlayoutError(f"The opponent '{player}' needs a trained network: give --load RUN.")
    return player


def _usual_opponent(game: CompiledGame, seat: int) -> Player:
    if game.facts.takes_turns and not game.facts.has_hidden_information:
        return Player(AI_MCTS)
    are_alike = len(game.seatings()) > 1
    others = (one for place, one in enumerate(game.lineup()) if are_alike or place != seat)
    return next(filter(game.is_script, others), Player(AI_RANDOM))
