"""AI_REDUCED_MCTS: the same search, with a learned model in place of the game.

The trees grow in a stand-in game that has the searcher's actions and nothing else: no rewards, no
end and no opponent. Each new node gets a latent state from its parent's, and is valued by that.
"""

import functools
from collections.abc import Generator, Mapping
from dataclasses import dataclass

import numpy as np

from playout.games.contract import CompiledGame
from playout.games.facts import Rules
from playout.games.layout import Discrete, Observation, Role
from playout.games.players import AI_MCTS, Player, Service
from playout.games.records import record
from playout.games.rule import Record, rule
from playout.games.seats import ask
from playout.pools.agents import Query, Thinking, Turn
from playout.pools.board import Indices
from playout.pools.pool import Pool
from playout.search.actions import JointActions
from playout.search.forest import Forest, Positions, Searching
from playout.search.options import search_keys
from playout.search.player import SearchPlayer
from playout.search.tree import ROOT


@rule
def imagine_step(state: Record) -> None:
    state.legal[:] = True  # Only the real position's mask is known.
    ask(state, 0)


@rule
def copy_mask(state: Record, seat: int, mask: np.ndarray) -> None:
    for column in range(len(mask)):
        mask[column] = state.legal[column]


@rule
def show_nothing(state: Record, seat: int, out: np.ndarray) -> None:
    return


@dataclass(frozen=True, kw_only=True)
class LatentGame(CompiledGame):
    sizes: tuple[int, ...]
    has_winner: bool

    @property
    def title(self) -> str:
        return "a learned model"

    def describe(self) -> Rules:
        return Rules(
            state=record(legal=("?", (sum(self.sizes),))),
            start=imagine_step,
            step=imagine_step,
            role=Role(Observation((1,)), Discrete(*self.sizes), show_nothing, copy_mask),
            has_winner=self.has_winner,
        )


@dataclass(frozen=True)
class LatentPositions(Positions):
    latents: np.ndarray
    real_seats: Indices


class LatentForest(Forest):
    def __init__(self, pool: Pool, player: Player, seat: int, latents: np.ndarray) -> None:
        """`latents` shows the shape and type of a batch of latent states."""
        real = pool.game
        actions = JointActions.of(real.role_of(seat, player).action, real.title)
        super().__init__(
            LatentGame(sizes=actions.action.sizes, has_winner=real.facts.has_winner),
            Player(AI_MCTS, **search_keys(player) | {"leaves": "network"}),
            seat=0,
            trees=pool.num_games * pool.seats,
            workers=pool.options.worker_count,
            mode="plain" if pool.options.debug else "fast",
            node_extra=latents[0].nbytes,
        )
        self.actions = actions  # With the real game's names.
        self._latents = np.zeros((*self.tables.nodes.shape, *latents.shape[1:]), latents.dtype)
        self._real_seats = np.zeros(self.size, np.int64)

    def positions(
        self, turn: Turn, latents: np.ndarray, part: slice, seeds: np.ndarray
    ) -> Positions:
        games, seats = turn.games[part], turn.seats[part]
        states = np.zeros(len(games), self.tables.roots.dtype)
        states["legal"], states["time"] = turn.legal[part], turn.rows["seq"][part]
        states["seats"]["alive"] = True
        configs = np.zeros(len(games), self.tables.configs.dtype)
        return LatentPositions(games, 0 * seats, states, configs, seeds, latents[part], seats)

    def search(self, trees: Indices, positions: Positions, seconds: float = 0.0) -> Searching:
        assert isinstance(positions, LatentPositions)
        self._latents[trees, ROOT], self._real_seats[trees] = (
            positions.latents,
            positions.real_seats,
        )
        return super().search(trees, positions, seconds)

    def _ask(
        self, rows: Indices, owners: dict[str, Indices]
    ) -> Generator[Query, Mapping[str, np.ndarray], Mapping[str, np.ndarray]]:
        tables = self.tables
        trees, leaves = rows // tables.leaves.shape[1], tables.leaves.reshape(-1)[rows]
        owners = owners | {"seat": self._real_seats[trees]}
        if (below := leaves != ROOT).any():
            grown, new = trees[below], leaves[below]
            edges = tables.edges[grown, tables.nodes["parent_edge"][grown, new]]
            asked = {key: column[below] for key, column in owners.items()}
            asked["reduced_s"] = self._latents[grown, edges["parent"]]
            asked["a"] = self.actions.as_reply(edges["action"])
            self._latents[grown, new] = (yield Query(Service.FORWARD, asked))["reduced_next_s"]
        asked = {"reduced_s": self._latents[trees, leaves], "legal": tables.legal[rows]}
        reply = yield Query(Service.PREDICT, asked | owners)
        tables.pi[rows], tables.values[rows] = reply["pi"], reply["V"]
        return reply


class LatentSearchPlayer(SearchPlayer):
    def act(self, turn: Turn) -> Thinking:
        projected = yield Query(Service.PROJECT, {"id": turn.games, "seat": turn.seats})
        latents, seat = projected["reduced_s"], turn.seats[0]
        role = self._game.role_of(seat, self._player)
        if role not in self._forests:
            self._forests[role] = LatentForest(turn.pool, self._player, seat, latents)
        forest = self._forests[role]
        assert isinstance(forest, LatentForest)
        positions = functools.partial(forest.positions, turn, latents)
        return (yield from self._search(turn, forest, positions))
