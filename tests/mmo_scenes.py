"""Survival worlds for tests. They share one layout, so that few kernels are compiled."""

import numpy as np

import playout
from playout.compiler.plain import run_plainly
from playout.games.mmo import sight
from playout.games.mmo.world import FIRST, IN_VIEW, LAST, Tile
from playout.pools.compiled import CompiledPool
from playout.pools.pool import PoolOptions

CAP, POPULATIONS = 128, 2
NORTH, SOUTH, EAST, WEST = range(4)
MELEE, RANGED, MAGE = range(3)
ONLY = np.arange(1)


def world(**options):
    return playout.make("mmo", **{"cap": CAP, "populations": POPULATIONS} | options)


def play_out(worlds, seed=0, **options):
    """Let scripts play one episode in each world. Return the lives and the final states."""
    pool = CompiledPool(world(**options), PoolOptions(num_games=worlds, workers=0, seed=seed))
    pool.max_episodes[:] = 1
    games, lives = np.arange(worlds), []
    while not pool.finished_episodes().all():
        pool.send(games)
        lives.append(pool.episodes(pool.receive()))
    return np.concatenate(lives), pool.states_of(games)


class Scene:
    """A meadow with the agents that a test places, advanced by the compiled kernel."""

    def __init__(self, *places, ruleset="classic", seed=0, immune=False):
        game = world(ruleset=ruleset, spawn_rate=len(places), populations=POPULATIONS)
        self.pool = pool = CompiledPool(game, PoolOptions(num_games=1, workers=0, seed=seed))
        pool.send(ONLY)
        pool.receive()
        pool.tables.configs["spawn_rate"] = 0
        self.state = state = pool.tables.states.view(np.recarray)[0]
        self.seats = state.living[: state.head_count].tolist()
        assert len(self.seats) == len(places)
        state.tiles[FIRST : LAST + 1, FIRST : LAST + 1] = Tile.GRASS
        for agent, (row, column) in enumerate(places):
            self.set(agent, row=row, column=column, **{} if immune else {"immunity": 0})
        run_plainly(sight.survey)(state, pool.workspace["scratch"][0])
        pool.observe_all(ONLY)
        self.sheet = pool.board.sheets[pool.roles[0]]
        self.ended = []

    def set(self, agent, **values):
        for name, value in values.items():
            self.state.bodies[name][self.seats[agent]] = value

    def get(self, agent, *names):
        return tuple(int(self.state.bodies[name][self.seats[agent]]) for name in names)

    def training(self, agent):
        return self.state.training[self.seats[agent]]

    def wall_in(self, *agents):
        """Put stone to the north of these, so that the default move leaves them in place."""
        for agent in agents:
            row, column = self.get(agent, "row", "column")
            self.state.tiles[row - 1, column] = Tile.STONE

    def step(self, moves=None, attacks=None):
        """`moves` maps agents to directions, and `attacks` to (style, row of its list)."""
        actions = self.sheet.replies["a"]
        actions[:] = 0
        for agent, direction in (moves or {}).items():
            actions[self.seats[agent], 0] = direction
        for agent, (style, row) in (attacks or {}).items():
            actions[self.seats[agent], 1] = style * IN_VIEW + row
        self.pool.send(ONLY)
        self.ended += list(self.pool.episodes(self.pool.receive()))

    def is_alive(self, agent):
        return bool(self.state.seats["alive"][self.seats[agent]])
