"""The engine's search: a position in, an analysis out."""

import dataclasses

import numpy as np

from playout.adapters.analysis import Analysis, Evaluator, think
from playout.games.go.board import MAX_MOVES
from playout.games.go.game import Go
from playout.games.go.notation import vertex_of
from playout.games.players import Player
from playout.games.random import derive
from playout.games.records import as_table
from playout.records.goban import Position
from playout.search import trace
from playout.search.forest import Forest, Positions
from playout.search.tree import ROOT

_MOST_CANDIDATES = 40
_ONLY = np.zeros(1, np.int64)


class Thinker:
    """For one board size. Its tree is kept from move to move, if the options say so."""

    def __init__(self, game: Go, player: Player, network: Evaluator | None, seed: int) -> None:
        self.forest, self._network, self._size = Forest(game, player, 0), network, game.size
        self._seed, self._searches = seed, 0

    def search(self, game: Go, position: Position, seconds: float) -> Analysis:
        state = position.states[0]
        # A game at the board may go on past the usual limit. A new limit drops the tree.
        limit = (int(state["move_count"]) // game.size**2 + 2) * game.size**2
        config = dataclasses.replace(game, max_moves=min(limit, MAX_MOVES)).rules.config
        self._searches += 1
        seeds = derive(np.array([self._seed]), self._searches)
        configs = as_table(config)
        positions = Positions(_ONLY, _ONLY + state["mover"], position.states, configs, seeds)
        label = f"move {state['move_count'] + 1}"
        return think(self.forest, positions, self._network, seconds, label)

    def candidates(self, count: int = _MOST_CANDIDATES) -> list[tuple[str, int, float, float, str]]:
        """Return the latest search's best moves: vertex, visits, winning chance, prior, line."""
        found = []
        for edge in trace.visited_edges(self.forest, 0, ROOT)[:count]:
            line = [
                vertex_of(one, self._size) for one in trace.likeliest_line(self.forest, 0, edge)
            ]
            chance = (edge["total"] / edge["visits"] + 1) / 2
            found.append((line[0], int(edge["visits"]), chance, edge["prior"], " ".join(line)))
        return found

    def info_line(self) -> str:
        """Return the candidates in Leela Zero's form, where 10000 is certainty."""
        return " ".join(
            f"info move {vertex} visits {visits} winrate {round(10_000 * chance)} "
            f"prior {round(10_000 * prior)} order {order} pv {line}"
            for order, (vertex, visits, chance, prior, line) in enumerate(self.candidates())
        )
