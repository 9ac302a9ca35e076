"""Played games as SGF files."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from playout.common.errors import PlayoutError
from playout.common.files import write_atomically
from playout.games.contract import Game
from playout.games.go.board import BLACK, WHITE
from playout.games.go.game import Go
from playout.games.players import Player
from playout.records.goban import Goban
from playout.records.sgf import Event, GameRecord, write_game


def events_of(config: np.void, state: np.void) -> list[Event]:
    """Return the handicap stones and the moves of a game in a pool."""
    placed = config["handicap_actions"][: config["handicap"]].tolist()
    stones = [Event(action, BLACK, False) for action in placed]
    colours = itertools.cycle((WHITE, BLACK) if stones else (BLACK, WHITE))
    return stones + list(map(Event, state["moves"][: state["move_count"]].tolist(), colours))


def result_of(lead: float) -> str:
    return f"{'B' if lead > 0 else 'W'}+{abs(lead):g}" if lead else "0"


class SgfSaver:
    """A listener for the episodes of a context with `keep_states`. It overwrites nothing."""

    def __init__(self, game: Game, folder: str | Path, players: Sequence[Player]) -> None:
        if not isinstance(game, Go) or game.list_file:
            raise PlayoutError("save_sgf is for played games of Go.")
        self._game, self._goban, self._players = game, Goban(game), players
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        paths = (folder / f"game-{number:07d}.sgf" for number in itertools.count(1))
        self._unused = (path for path in paths if not path.exists())

    def __call__(self, episodes: np.ndarray) -> None:
        for black, white in episodes.reshape(-1, 2):  # Both seats of a game end together.
            state, game = black["state"], self._game
            events, to_move = events_of(game.rules.config, state), int(state["mover"]) + 1
            if state["passes"] >= 2 or state["overflows"]:
                result = result_of(self._goban.position(events, to_move).lead)
            else:
                result = f"{'BW'[state['winner']]}+R"
            names = {one["seat"] + 1: str(self._players[one["player"]]) for one in (black, white)}
            record = GameRecord(game.size, events, to_move, game.komi, result, names)
            write_atomically(next(self._unused), write_game(record))
