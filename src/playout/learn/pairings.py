"""Deal an evaluation's options out to the matches of a round robin."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from playout.common.errors import PlayoutError
from playout.common.options import option_types
from playout.games.contract import Game, SeatCountError
from playout.games.players import AI_NN, SEARCHERS, Player, parse_players
from playout.learn.checkpoint import Checkpoint
from playout.learn.delay import Delay
from playout.learn.match import Match
from playout.learn.round_robin import RoundRobin, named_apart, play_round_robin
from playout.learn.sampler import MaskedSampler
from playout.search.options import SearchOptions

_FLAGS_BY_TYPE = {
    SEARCHERS: option_types(SearchOptions),
    (AI_NN,): option_types(MaskedSampler) | option_types(Delay),
}


@dataclass(frozen=True)
class Pairings:
    game_class: type[Game]
    defaults: Mapping[str, Any]
    options: Mapping[str, Any]

    def are_needed(self) -> bool:
        """Whether there are players to spare. Only the game can say: its seats may follow them."""
        players = parse_players(self.options.get("players", [Player(AI_NN)]))
        if len(players) <= 2:
            return False
        try:
            self._game(*players)
        except SeatCountError as error:
            return error.seats == 2
        return False

    def play(self, evaluate: Callable[..., Any], checkpoint: Checkpoint | None) -> RoundRobin:
        players = self._players(checkpoint)
        types = {player.type for player in players}

        def play_pair(first: Player, second: Player, number: int, **changes: Any) -> Any:
            game = self._game(first, second)
            given = {**game.command_defaults, **self.options}
            _check(game)
            # A flag goes to the matches that have a player for it; if none has, the first says so.
            for kinds, flags in _FLAGS_BY_TYPE.items():
                if types & {*kinds} and not {first.type, second.type} & {*kinds}:
                    given = {name: given[name] for name in given if name not in flags}
            del given["players"]
            seed = Match(seed=given.get("seed", 0)).seed + number
            return evaluate(game, **given | {"seed": seed} | changes)

        for player in players[1:]:  # So that a misfit is not found after hours of matches.
            with contextlib.suppress(_Vetted):
                play_pair(players[0], player, 0, watch=_stop)
        return play_round_robin(players, play_pair)

    def _players(self, checkpoint: Checkpoint | None) -> list[Player]:
        if "players" not in self.options or "side" in self.options:
            raise PlayoutError("A round robin needs players, and takes no side.")
        players = named_apart(parse_players(self.options["players"]))
        game = self._game(*players[:2])
        players = [one.replace(type=game.checked_player(one).type) for one in players]
        if checkpoint is None:
            return players
        is_waiting = [one.needs_network and not one.load for one in players]
        if not any(is_waiting):
            raise PlayoutError(f"{checkpoint.path} was given to load, but no player needs it.")
        return [
            one.replace(load=checkpoint.path) if waits else one
            for one, waits in zip(players, is_waiting, strict=True)
        ]

    def _game(self, *players: Player) -> Game:
        given, cls = {**self.defaults, **self.options, "players": players}, self.game_class
        return cls(**{name: given[name] for name in option_types(cls) if name in given})


def _check(game: Game) -> None:
    if not game.facts.is_duel or len(game.seatings()) < 2:
        raise PlayoutError(
            f"A round robin needs a winner and two seats that are alike; {game.title} has not."
        )
    game.check_named_opponents("a round robin")


class _Vetted(Exception):
    pass


def _stop(*arguments: Any) -> NoReturn:
    raise _Vetted
