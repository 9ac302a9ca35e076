"""The player protocol: how a Python object, such as a search or a person, takes a seat.

A seat is played in one of three ways. A script is a rule that runs inside the pool. AI_NN is
answered by a group's callback. Any other type names an agent, which is called with a `Turn`.
"""

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from playout.common import plugins
from playout.common.errors import PlayoutError
from playout.games.contract import Game
from playout.games.players import AI_NN, Player, Service
from playout.games.random import derive
from playout.pools.board import Indices
from playout.pools.pool import Pool

_AGENTS = 2**62  # No episode has this number, so agents share no key with a game's own chance.


@dataclass(frozen=True)
class Turn:
    """B decisions that are due from one agent."""

    games: Indices
    seats: Indices
    s: Any
    legal: np.ndarray
    rng: np.random.Generator
    """Derived from the seed and the decisions, so a run that draws from it repeats exactly."""
    pool: Pool
    """For an agent that plans on the true state: `pool.snapshot(games).states`."""

    @property
    def rows(self) -> np.ndarray:
        """The SLOT record of each decision."""
        return self.pool.board.slots[self.seats * self.pool.num_games + self.games]

    def episode_keys(self) -> Any:
        """Return a random uint64 for each decision's episode, whatever others are in the turn."""
        pool = self.pool
        stream = derive(derive(pool.seeds[self.games], pool.streams[self.games]), _AGENTS)
        return derive(stream, self.rows["game_counter"])


class Query(NamedTuple):
    """Rows for the group that gives `service`. They always have `id` and `seat`."""

    service: Service
    arrays: dict[str, np.ndarray]


Reply = Mapping[str, Any]
Thinking = Generator[Query, dict[str, np.ndarray], Reply]
"""Yields rows for a group to value, is sent that group's reply, and returns its own."""


class Agent(Protocol):
    """A method `close()`, if there is one, is called when the context closes.

    An agent in a game's `agents` can take keys of its own, which its `checked(game, player)` vets.
    """

    def __init__(self, game: Game, player: Player) -> None: ...

    def act(self, turn: Turn) -> Reply | Thinking:
        """Return a reply, as a group's callback does: `a`, and any keys to be stored with it.

        Where the key `resign` is true, the seat loses in place of playing `a`.
        """


def is_agent(game: Game, player: Player) -> bool:
    return player.type != AI_NN and not game.is_script(player)


def create_agent(game: Game, player: Player) -> Agent:
    cls = plugins.find("player type", player.type, game.agents)
    if not isinstance(cls, type) or not hasattr(cls, "act"):
        raise PlayoutError(f"The player type {player.type} must be a class with `act(turn)`.")
    return cls(game, player)
