"""AI_MCTS: a search that takes a seat."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from playout.games.contract import CompiledGame, Game
from playout.games.layout import Role
from playout.games.players import Player
from playout.games.random import derive
from playout.pools.agents import Thinking, Turn
from playout.pools.compiled import CompiledPool
from playout.pools.pool import Pool
from playout.search import trace
from playout.search.actions import JointActions
from playout.search.forest import Forest, Positions
from playout.search.options import checked_searcher, options_of, resigns
from playout.search.simulation import in_turns

_PLAYED_OUT = 2**32  # What a key is derived for; no seat has this number.


class SearchPlayer:
    checked = staticmethod(checked_searcher)

    def __init__(self, game: Game, player: Player) -> None:
        self._game, self._player, self._options = game, player, options_of(player)
        self._forests: dict[Role, Forest] = {}
        self.resign = self._options.mcts_resign
        """The margin of mcts_resign, which self-play adapts."""

    def close(self) -> None:
        for forest in self._forests.values():
            forest.close()

    def act(self, turn: Turn) -> Thinking:
        pool = turn.pool
        assert isinstance(pool, CompiledPool)

        def positions(part: slice, seeds: np.ndarray) -> Positions:
            games, seats = turn.games[part], turn.seats[part]
            return Positions(games, seats, pool.states_of(games), pool.configs_of(games), seeds)

        return self._search(turn, self.forest_for(pool, turn.seats[0]), positions)

    def _search(
        self, turn: Turn, forest: Forest, positions_of: Callable[[slice, np.ndarray], Positions]
    ) -> Thinking:
        """`positions_of` takes a part of the turn, and the seeds of its searches."""
        slots = turn.seats * turn.pool.num_games + turn.games
        rows, episodes = turn.rows, turn.episode_keys()
        seeds = derive(derive(derive(episodes, rows["entity"]), rows["player"]), rows["seq"])
        luck = derive(episodes, _PLAYED_OUT) / 2.0**64
        kept = turn.games if in_turns(forest.game.rules) else slots
        parts = []
        at_once = 1 if self._options.mcts_seconds else forest.size
        for first in range(0, len(slots), at_once):
            part = slice(first, first + at_once)
            games, seats = turn.games[part], turn.seats[part]
            positions = positions_of(part, seeds[part])
            trees = kept[part] if self._options.mcts_persistent_tree else np.arange(len(games))
            began = time.perf_counter()
            parts.append((yield from forest.search(trees, positions, self._options.mcts_seconds)))
            labels = (
                f"game {game}, episode {row['game_counter']}, seat {seat}, decision {row['seq']}"
                for game, seat, row in zip(games, seats, rows[part], strict=True)
            )
            trace.report(forest, trees, labels, time.perf_counter() - began)
        reply = self._reply(np.concatenate(parts), forest.actions, luck)
        return reply if forest.version is None else reply | {"rv": forest.version}

    def _reply(
        self, verdicts: np.ndarray, actions: JointActions, luck: np.ndarray
    ) -> dict[str, Any]:
        plays_out = luck < self._options.mcts_never_resign
        return {
            "a": actions.as_reply(verdicts["action"]),
            "pi": actions.by_choice(verdicts["pi"]),
            "V": verdicts["value"],
            "search_policy": actions.by_choice(verdicts["policy"]),
            "visits": actions.by_choice(verdicts["visits"]),
            "plays_out": plays_out,
            "resign": resigns(verdicts["value"], self.resign) & ~plays_out,
        }

    def forest_for(self, pool: Pool, seat: int) -> Forest:
        assert isinstance(pool, CompiledPool) and isinstance(self._game, CompiledGame)
        role = self._game.role_of(seat, self._player)
        if role not in self._forests:
            self._forests[role] = Forest(
                self._game,
                self._player,
                seat,
                trees=pool.num_games * (1 if in_turns(self._game.rules) else pool.seats),
                workers=pool.options.worker_count,
                mode=pool.mode,
            )
        return self._forests[role]
