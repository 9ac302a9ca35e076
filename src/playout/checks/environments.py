"""Checks of a game that is not compiled. They run in the caller, for whole tracebacks."""

import dataclasses
import time
from collections.abc import Iterator

import numpy as np

from playout.checks.findings import Broken, CheckOptions
from playout.games.contract import Game
from playout.games.outside.game import PythonGame
from playout.games.outside.spaces import field_at, leaves, subscripts
from playout.games.players import AI_NN
from playout.games.random_play import random_actions
from playout.games.records import differences
from playout.pools.board import Board
from playout.pools.pool import PoolOptions, open_pool

_ROUNDS_TO_AN_END = 30_000
_SECONDS_TO_AN_END = 30.0  # A slow game gets the benefit of the doubt.


def spaces_hold(game: PythonGame, options: CheckOptions) -> None:
    """the game runs, its observations stay inside their spaces, and its masks allow something"""
    for board in _random_play(game, options):
        for slot in np.flatnonzero(board.slots["asks"]):
            seat, number = divmod(int(slot), board.num_games)
            spaces, role = game.blueprint.seats[seat], game.blueprint.roles[seat]
            sheet, where = board.sheets[role], f"In game {number}, for {spaces.name},"
            for path, leaf in leaves(spaces.observation):
                value = field_at(sheet.s, path)[slot, ...]
                if not leaf.contains(value):
                    name = f"observation{subscripts(path)}"
                    raise Broken(f"{where} the {name} is {value}, outside {leaf}.")


def seed_decides(game: Game, options: CheckOptions) -> None:
    """the same seed and actions give the same games"""
    for one, other in zip(_random_play(game, options), _random_play(game, options), strict=True):
        pairs = [(one.slots, other.slots, "row")]
        pairs += [(sheet.s, other.sheets[role].s, "s") for role, sheet in one.sheets.items()]
        for change in (change for pair in pairs for change in differences(*pair)):
            raise Broken(
                f"Played twice, {change}. Draw only from self.np_random, after calling "
                "super().reset(seed=seed); in a Simulator, from self.rng."
            )


def episodes_end(game: Game, options: CheckOptions) -> None:
    """episodes end"""
    deadline = time.monotonic() + _SECONDS_TO_AN_END
    for board in _random_play(
        game, dataclasses.replace(options, num_games=2, rounds=_ROUNDS_TO_AN_END)
    ):
        if board.slots["game_counter"].any() or time.monotonic() > deadline:
            return
    raise Broken(
        f"No episode ended in {_ROUNDS_TO_AN_END:,} random decisions, so an evaluation might never "
        "finish. Give the game a time limit."
    )


def _random_play(game: Game, options: CheckOptions) -> Iterator[Board]:
    lineup = [game.recast(player, AI_NN) for player in game.lineup()]
    settings = PoolOptions(num_games=options.num_games, seed=options.seed, workers=0)
    pool = open_pool(dataclasses.replace(game, players=lineup), settings)
    games, rng = np.arange(options.num_games), np.random.default_rng(options.seed)
    try:
        for _ in range(options.rounds):
            pool.send(games)
            pool.receive()
            yield pool.board
            for role, sheet in pool.board.sheets.items():
                pool.put_actions(role, slice(None), random_actions(role.action, sheet.legal, rng))
    finally:
        pool.close()


SPACE_CHECKS = (spaces_hold,)
ENVIRONMENT_CHECKS = (seed_decides, episodes_end)
